import { usageFailure } from '../core/errors.ts';
import { parseJson } from '../core/json.ts';
import type { Header, WireRequest } from '../core/request.ts';
import { FORM_TYPE, mediaType } from '../core/request.ts';
import { formatBytes, KB } from '../core/units.ts';
import type { Capture } from './capture.ts';
import { bytesOf, headOf, invalidCapture, pastedBody, unescaped } from './capture.ts';

const MAX_DUMP_BYTES = 64 * KB;
const QUOTED = String.raw`'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"`;
/** What languages put between a name and the quote that opens its value. */
const LEAD_IN = String.raw`(?:\[\]string\{|\[|b|string\(\d+\)|array ?\(\d*\)? ?\{?|\[?0\]? ?=>|\s){0,40}`;

/** Ways to print a name with its value. The one that finds the most is taken. */
const STYLES: readonly RegExp[] = [
  // JavaScript, Python, Ruby, JSON, Spring, PHP's var_dump and var_export
  new RegExp(
    String.raw`(${QUOTED}|(?<![\w-])[\w-]{1,100})(?:\]? ?=>| ?[:=]|(?<=['"]),)${LEAD_IN}(${QUOTED}|\d+\b)`,
    'g',
  ),
  // PHP's print_r
  /^ *\[([A-Za-z][\w-]*)\] => (?:Array\s+\(\s+\[0\] => )?(.*)/gm,
  // Go
  /(?<=[[ ])([\w-]{1,100}):\[(?!["'])([^\]\n]*)\]/g,
  // Java's maps
  /(?<=\{|, )([\w-]{1,100})=(?![>"'])\[?(.*?)\]?(?=, [\w-]{1,100}=|\}\s*$)/g,
];

const PRINTED_OBJECT =
  'The body here is a parsed object as a language prints it, and not the bytes that came. Log the raw body.';
const PRINTED_IN_PART = 'Only the start of the body was printed. Log it whole, as text.';

export const isHeaderDump = (text: string): boolean =>
  /^([\w ]{0,30}: *(?=\{|map\[|Array))?([\w.\\ ]{0,40}(\(\d+\) ?)?\s*[{([]|<\w+\()/.test(text);

/** Where the brackets that the text starts with are closed. */
function endOfHeaders(text: string): number {
  let depth = 0;
  const tokens = new RegExp(
    String.raw`(?<=[{[(,:=>] ?b?)(?:${QUOTED})|(?:array|string)\(\d+\)|[{[(]|[}\])]>?`,
    'g',
  );
  for (const { 0: token, index } of text.slice(0, MAX_DUMP_BYTES).matchAll(tokens)) {
    if (/^[{[(]/.test(token)) depth += 1;
    else if (/^[}\])]/.test(token) && --depth === 0) return index + token.length;
  }
  throw invalidCapture(
    `it starts like a list of headers, which does not end within ${formatBytes(MAX_DUMP_BYTES)}`,
  );
}

const unquoted = (text: string): string =>
  /^(['"]).*\1$/s.test(text) ? unescaped(text.slice(1, -1)) : text.trim();

function bodyOf(
  head: Omit<WireRequest, 'body'>,
  rest: string,
): Pick<Capture, 'otherBodies' | 'doubt'> & { body: Buffer } {
  const text = rest.replace(/^[;\s]*((raw ?)?(body|payload): *\s*)?/i, '');
  const trimmed = text.trimEnd();
  const [, hex, more] = /^<Buffer ([\da-f ]*)(\.\.\. \d+ more bytes?)?>$/.exec(trimmed) ?? [];
  if (hex !== undefined)
    return { body: Buffer.from(hex.replaceAll(' ', ''), 'hex'), doubt: more && PRINTED_IN_PART };
  const [, dumped] = /^string\(\d+\) "(.*)"$/s.exec(trimmed) ?? [];
  if (dumped !== undefined) return pastedBody(dumped);
  if (/^b?(['"]).*\1$/s.test(trimmed))
    return { body: bytesOf(unquoted(trimmed.replace(/^b/, ''))), otherBodies: [bytesOf(trimmed)] };
  const pasted = pastedBody(text);
  const isObject =
    isHeaderDump(text) && (mediaType(head) === FORM_TYPE || parseJson(pasted.body) === undefined);
  return { ...pasted, doubt: isObject ? PRINTED_OBJECT : undefined };
}

/** Headers as some language printed them, and then the body. */
export function readHeaderDump(text: string): Capture {
  const end = endOfHeaders(text);
  const dump = text.slice(0, end).replaceAll('\r', '');
  const [listed = []] = STYLES.map((style) =>
    [...dump.matchAll(style)].map(([, name = '', value = '']): Header => [unquoted(name), unquoted(value)]),
  ).sort((left, right) => right.length - left.length);
  const head = headOf(listed);
  if (!head.headers.some(([name]) => name.includes('-')))
    throw usageFailure(
      'invalid_capture',
      'This is not an HTTP capture: it holds no headers.',
      'If it is a body, give it with --body, and the headers with -H.',
    );
  const { body, ...rest } = bodyOf(head, text.slice(end));
  return { request: { ...head, body }, ...rest, notes: [] };
}
