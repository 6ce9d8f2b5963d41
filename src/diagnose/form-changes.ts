import { unescape as percentDecode } from 'node:querystring';
import type { JsonNode } from '../core/json-tree.ts';
import { keyOf, parseJsonTree, writeJsonTree } from '../core/json-tree.ts';
import { asLatin1 } from '../core/latin1.ts';
import { KB } from '../core/units.ts';
import type { BodyChange, Traits } from './body-change.ts';
import { bodyChange, FINAL, onBytes, USE_RAW_BYTES } from './body-change.ts';

const MAX_PADDED_FIELDS = 30;
const MAX_BYTES = 256 * KB;

type Field = [name: string, value: string];

/** Beside letters, digits, "-", "_" and ".", what each family of encoders leaves as it is. */
const SAFE_CHARACTERS: Readonly<Record<string, string>> = {
  'Java, Ruby and URLSearchParams do': '*',
  'Python and Go do': '~',
  'PHP does': '',
  'encodeURIComponent does': "!~*'()",
  'some Ruby libraries do': '*~',
  '.NET does': '!*()',
  "Python's quote does": '~/',
};

export interface FormStyle {
  readonly words: string;
  write(fields: readonly Field[]): string;
}

export const FORM_STYLES: readonly FormStyle[] = Object.entries(SAFE_CHARACTERS).flatMap(([who, safe]) =>
  ['+', '%20'].flatMap((space) =>
    (who.startsWith('.NET') ? [false, true] : [false]).map((isLowerCase): FormStyle => {
      const encodeByte = (character: string): string => {
        const hex = character.charCodeAt(0).toString(16).padStart(2, '0');
        return character === ' '
          ? space
          : safe.includes(character)
            ? character
            : `%${isLowerCase ? hex : hex.toUpperCase()}`;
      };
      const encode = (text: string): string => asLatin1(text).replace(/[^\w.-]/g, encodeByte);
      return {
        words: `encoded as ${who}${space === '+' ? '' : ', with "%20" for a space'}`,
        write: (fields) => fields.map((field) => field.map(encode).join('=')).join('&'),
      };
    }),
  ),
);

export const byName = ([left]: Field, [right]: Field): number => (left < right ? -1 : Number(left > right));

const isForm = (body: Buffer): boolean =>
  body.length <= MAX_BYTES && /^[\w.%[\]-]+=/.test(body.toString('latin1', 0, 200));

const fieldsOf = (body: Buffer): Field[] => [...new URLSearchParams(body.toString())];

function ofForm(
  id: string,
  what: string,
  fix: string,
  write: (fields: Field[]) => string | undefined,
  traits: Traits = FINAL,
): BodyChange {
  return bodyChange(id, what, fix, (body) => (isForm(body) ? write(fieldsOf(body)) : undefined), traits);
}

const KEEP_VALUES =
  'Verify the values as they came. Middleware such as TrimStrings in Laravel changes them first.';

function editedValues(what: string, edit: (fields: Field[]) => Field[]): BodyChange {
  return ofForm('form-values', `these fields ${what}`, KEEP_VALUES, (fields) => {
    const edited = edit(fields);
    return JSON.stringify(edited) === JSON.stringify(fields)
      ? undefined
      : String(new URLSearchParams(edited));
  });
}

const trimmed = (fields: Field[]): Field[] => fields.map(([name, value]) => [name, value.trim()]);
const filled = (fields: Field[]): Field[] => fields.filter(([, value]) => value !== '');
const PAYLOAD = 'With the content type of a form, the whole form is signed: "payload=" and the encoded JSON.';

function changesOfForm(isSignedRaw: boolean): BodyChange[] {
  const values = [
    editedValues('with their values trimmed', trimmed),
    editedValues('without the empty ones', filled),
    editedValues('trimmed, and without the empty ones', (fields) => filled(trimmed(fields))),
    editedValues('with only the last value of a repeated name', (fields) => [...new Map(fields)]),
    editedValues('with only the first value of a repeated name', (fields) =>
      [...new Map(fields.toReversed())].reverse(),
    ),
    editedValues('with LF for each CR LF', (fields) =>
      fields.map(([name, value]) => [name, value.replaceAll('\r\n', '\n')]),
    ),
    ...Array.from({ length: MAX_PADDED_FIELDS }, (_, chosen) =>
      editedValues(`with a space at the end of field ${chosen + 1}, which has since been trimmed`, (fields) =>
        fields.map(([name, value], index) => [name, index === chosen ? `${value} ` : value]),
      ),
    ),
  ];
  const decoded = bodyChange(
    'form-encoding',
    'this body percent-decoded',
    USE_RAW_BYTES,
    (body) => (body.includes('%') ? percentDecode(body.toString()) : undefined),
    FINAL,
  );
  if (!isSignedRaw) return [...values, decoded];
  const spaces = [
    ['+', '%20'],
    ['%20', '+'],
  ].map(([from = '', to = '']) =>
    bodyChange(
      'form-encoding',
      `these form fields with "${to}" for each space`,
      USE_RAW_BYTES,
      onBytes((text) => text.replaceAll(from, to)),
      FINAL,
    ),
  );
  return [
    ...spaces,
    decoded,
    ...FORM_STYLES.map(({ words, write }) =>
      ofForm('form-encoding', `these form fields, ${words}`, USE_RAW_BYTES, write),
    ),
    ...FORM_STYLES.map(({ words, write }) =>
      ofForm('form-encoding', `these form fields, sorted and ${words}`, USE_RAW_BYTES, (fields) =>
        write(fields.sort(byName)),
      ),
    ),
    ...values,
    ofForm(
      'form-payload',
      'only the JSON in the field "payload"',
      PAYLOAD,
      (fields) => new Map(fields).get('payload'),
      { uncovers: true },
    ),
    ofForm(
      'form-as-json',
      'these form fields, turned into JSON',
      USE_RAW_BYTES,
      (fields) => JSON.stringify(Object.fromEntries(fields)),
      { uncovers: true },
    ),
  ];
}

/** For JSON that may have been a form when it was signed. */
function changesOfJson(root: JsonNode): BodyChange[] {
  const textOf = (node: JsonNode): string =>
    node.kind === 'scalar' && node.source.startsWith('"') ? JSON.parse(node.source) : writeJsonTree(node);
  /** A list as a repeated name, and an object as `a[b]`, which is how Express and PHP parse forms. */
  const flattened = (name: string, node: JsonNode): Field[] => {
    if (node.kind === 'array') return node.items.flatMap((item) => flattened(name, item));
    if (node.kind === 'scalar') return [[name, textOf(node)]];
    return node.members.flatMap((member) =>
      flattened(name ? `${name}[${keyOf(member)}]` : keyOf(member), member.value),
    );
  };
  const shallow =
    root.kind === 'object' ? root.members.map((member): Field => [keyOf(member), textOf(member.value)]) : [];
  const forms = [shallow, flattened('', root)];
  const compact = writeJsonTree(root);
  const payloads = [...new Set([compact, compact.replaceAll('/', '\\/')])];
  return FORM_STYLES.flatMap(({ words, write }) => [
    ...forms.map((fields) =>
      bodyChange(
        'form-as-json',
        `the form that this JSON was made from, ${words}`,
        USE_RAW_BYTES,
        () => write(fields),
        FINAL,
      ),
    ),
    ...payloads.map((json) =>
      bodyChange(
        'form-payload',
        `a form with this JSON in its field "payload", ${words}`,
        PAYLOAD,
        () => write([['payload', json]]),
        FINAL,
      ),
    ),
  ]);
}

/** Where a scheme signs the decoded fields, their encoding makes no difference. */
export function formChanges(body: Buffer, isSignedRaw: boolean, mayHaveBeenForm: boolean): BodyChange[] {
  if (isForm(body)) return changesOfForm(isSignedRaw);
  const root =
    body.length <= MAX_BYTES && isSignedRaw && mayHaveBeenForm ? parseJsonTree(body.toString()) : undefined;
  return root ? changesOfJson(root) : [];
}
