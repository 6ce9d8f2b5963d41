import { usageFailure } from '../core/errors.ts';
import { parseJson } from '../core/json.ts';
import type { Header, WireRequest } from '../core/request.ts';
import { FORM_TYPE, mediaType } from '../core/request.ts';
import { formatBytes, KB } from '../core/units.ts';
import type { Capture } from './capture.ts';
import { bytesOf, headOf, invalidCapture, pastedBody, unescaped } from './capture.ts';

const MAX_DUMP_BYTES = 64 * KB;
const QUOTED = String.raw`'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|\x60[^\x60]*\x60`;
/** What languages put between a name and the quote that opens its value. */
const LEAD_IN = String.raw`(?:\[\]string\{|\[|b|string\(\d+\)|array ?\(\d*\)?|\{(?=\s+\[0)|\[?0\]? ?=>|\s){0,40}`;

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
  /(?<=[{[]|, )([\w-]{1,100})=(?![>"'])\[?([^{[\n]{0,2000}?)\]?(?=, [\w-]{1,100}=|[}\]][\s}]{0,4}$)/g,
];

const PRINTED_OBJECT =
  'The body here is a parsed object as a language prints it, and not the bytes that came. Log the raw body.';
const PRINTED_IN_PART = 'Only the start of the body was printed. Log it whole, as text.';

export const isHeaderDump = (text: string): boolean =>
  /^([\w ]{0,30}: *(?=\{|map\[|Array))?([\w.@\\ ]{0,50}(\(\d+\) ?)?\s*[{([]|<\w+\()/.test(text);

/** Where the brackets that the text starts with are closed. */
function endOfHeaders(text: string): number {
  let depth = 0;
  const tokens = new RegExp(String.raw`(?<=[{[(,:=>] ?b?)(?:${QUOTED})|\w{1,20}\(\d+\)|[{[(]|[}\])]>?`, 'g');
  for (const { 0: token, index } of text.slice(0, MAX_DUMP_BYTES).matchAll(tokens)) {
    if (/^[{[(]/.test(token)) depth += 1;
    else if (/^[}\])]/.test(token) && --depth === 0) return index + token.length;
  }
  throw invalidCapture(
    text.length > MAX_DUMP_BYTES
      ? `its list of headers does not end within ${formatBytes(MAX_DUMP_BYTES)}`
      : 'it starts like a list of headers, whose brackets are never closed',
  );
}

const headerLike = (listed: readonly Header[]): number => listed.filter(([name]) => /[-_]/.test(name)).length;

const unquoted = (text: string): string =>
  /^(['"`]).*\1$/s.test(text) ? unescaped(text.slice(1, -1)) : text.trim();

function bodyOf(
  head: Omit<WireRequest, 'body'>,
  rest: string,
): Pick<Capture, 'otherBodies' | 'doubt'> & { body: Buffer } {
  const text = rest.replace(/^[;\s]*((raw ?)?(body|payload): *\s*)?/i, '');
  const trimmed = text.trimEnd();
  const [, hex, more] = /^<Buffer ([\da-f ]*)(\.\.\. \d+ more bytes?)?>$/.exec(trimmed) ?? [];
  if (hex !== undefined)
    return { body: Buffer.from(hex.replaceAll(' ', ''), 'hex'), doubt: more && PRINTED_IN_PART };
  if (/^\[\d{1,3}( \d{1,3}){4}/.test(trimmed))
    return { body: Buffer.from(trimmed.slice(1, -1).split(' ').map(Number)) };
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
function readHeaderDump(printed: string): Capture {
  const text = printed.replace(/^\[Object: null prototype\] /, '');
  const end = endOfHeaders(text);
  // Node.js breaks a long string at each of its line ends.
  const dump = text
    .slice(0, end)
    .replaceAll('\r', '')
    .replace(/(?<=\\n)' \+\n +'/g, '');
  const [listed = []] = STYLES.map((style) =>
    [...dump.matchAll(style)].map(([, name = '', value = '']): Header => [unquoted(name), unquoted(value)]),
  ).sort((left, right) => headerLike(right) - headerLike(left));
  const distinct = [...new Map(listed.map((entry) => [entry.join('\n'), entry])).values()];
  const isBody = ([name]: Header): boolean => /^(raw_?)?body$/i.test(name);
  const head = headOf(distinct.filter((entry) => !isBody(entry)));
  if (!head.headers.some(([name]) => name.includes('-')))
    throw usageFailure(
      'invalid_capture',
      'This is not an HTTP capture: it holds no headers.',
      'If it is a body, give it with --body, and the headers with -H.',
    );
  // A whole Lambda event or request may have been printed, with its body inside.
  const inside = text.slice(end).trim() === '' ? distinct.find(isBody)?.[1] : undefined;
  if (inside !== undefined)
    return {
      request: {
        ...head,
        body: /isBase64Encoded\W+true/i.test(dump) ? Buffer.from(inside, 'base64') : bytesOf(inside),
      },
      notes: [],
    };
  const { body, ...rest } = bodyOf(head, text.slice(end));
  return { request: { ...head, body }, ...rest, notes: [] };
}

/** In a log of several, each starts as the first does, up to the name of its first header. */
export function readHeaderDumps(text: string): Capture[] {
  const start = /^[^a-z]{0,10}(?:\w{0,10}\W{1,10})??(?:host|accept|content-|connection|user-agent|x-)/i.exec(
    text,
  )?.[0];
  const [first = text, ...others] = start ? text.split(`\n${start}`) : [];
  return [first, ...others.map((rest) => start + rest)].map(readHeaderDump);
}
