import { parseJson } from '../core/json.ts';
import {
  COMPACT,
  indented,
  type JsonLayout,
  type JsonMember,
  type JsonNode,
  type JsonScalar,
  keyOf,
  parseJsonTree,
  writeJsonTree,
} from '../core/json-tree.ts';
import { listed, utf8OrUndefined } from '../core/text.ts';
import { KB, MB } from '../core/units.ts';
import { type BodyChange, bodyChange } from './body-change.ts';
import { DIALECTS, type Dialect } from './json-dialects.ts';

// Indenting multiplies size by depth, and one step of the search cannot be interrupted.
const MAX_BYTES = 8 * MB;
const MAX_DEPTH = 32;
const MAX_VALUES = 400_000;
const MAX_FLOAT_GUESSES = 8;

const FIX =
  'Parsing and writing JSON changes its bytes. Sign and verify the raw body, before any parser, logger or pretty-printer has touched it.';

const LAYOUTS: readonly [words: string, layout: JsonLayout][] = [
  ['without spaces', COMPACT],
  ['with a space after each colon and comma', { colon: ': ', comma: ', ' }],
  ['indented by 2 spaces', indented('  ')],
  ['indented by 4 spaces', indented('    ')],
  ['indented by tabs', indented('\t')],
  ["laid out by Jackson's pretty printer", { colon: ' : ', comma: ',', indent: '  ', inlineArrays: true }],
];

/** No library's default, so tried only with the values spelt as they are. */
const RARE_LAYOUTS: typeof LAYOUTS = [
  ['with a space after each colon', { colon: ': ', comma: ',' }],
  ['with a space after each comma', { colon: ':', comma: ', ' }],
  ...[0, 1, 3, 8].map((width): [string, JsonLayout] => [`indented by ${width}`, indented(' '.repeat(width))]),
];

function scalarsOf(root: JsonNode): { scalars: JsonScalar[]; depth: number } {
  const found = { scalars: [] as JsonScalar[], depth: 0 };
  function visit(node: JsonNode, depth: number): void {
    found.depth = Math.max(found.depth, depth);
    if (node.kind === 'scalar') found.scalars.push(node);
    else
      for (const child of node.kind === 'array'
        ? node.items
        : node.members.flatMap(({ key, value }) => [key, value]))
        visit(child, depth + 1);
  }
  visit(root, 0);
  return found;
}

function respell(source: string, dialect: Dialect): string {
  if (source.startsWith('"'))
    return /^"[\w .:-]*"$/.test(source) && !dialect.layouts ? source : dialect.text(JSON.parse(source));
  return /^[-\d]/.test(source) ? dialect.number(source) : (dialect.literals?.[source] ?? source);
}

function arrange(members: JsonMember[], dialect: Dialect | undefined, isSorted: boolean): JsonMember[] {
  const kept = dialect?.dropsNulls
    ? members.filter(({ value }) => value.kind !== 'scalar' || value.source !== 'null')
    : members;
  if (!isSorted && !dialect?.integerKeysFirst) return kept;
  const keyed = kept.map((member): [string, JsonMember] => [keyOf(member), member]);
  if (isSorted)
    return keyed
      .sort(([left], [right]) => (left < right ? -1 : Number(left > right)))
      .map(([, member]) => member);
  return Object.values(Object.fromEntries(keyed));
}

/** `sortLevels` is how many levels of objects, from the top, get their keys sorted. */
function translate(node: JsonNode, dialect: Dialect | undefined, sortLevels: number): JsonNode {
  if (node.kind === 'scalar') return dialect ? { ...node, source: respell(node.source, dialect) } : node;
  if (node.kind === 'array')
    return { kind: 'array', items: node.items.map((item) => translate(item, dialect, sortLevels)) };
  if (node.members.length === 0 && dialect?.emptyObjectAsArray) return { kind: 'array', items: [] };
  const members = arrange(node.members, dialect, sortLevels > 0).map(({ key, value }) => ({
    key: translate(key, dialect, 0) as JsonScalar,
    value: translate(value, dialect, sortLevels - 1),
  }));
  return { kind: 'object', members };
}

function respellInPlace(text: string, scalars: readonly JsonScalar[], dialect: Dialect): string {
  let end = 0;
  const pieces = scalars.map(({ source, offset }) => {
    const gap = text.slice(end, offset);
    end = offset + source.length;
    return gap + respell(source, dialect);
  });
  return pieces.join('') + text.slice(end);
}

function rewrite(
  traits: (string | false | undefined)[],
  write: () => string | undefined,
  dialect?: Dialect,
): BodyChange {
  const words = listed(
    traits.filter((trait) => typeof trait === 'string'),
    'and',
  );
  if (dialect?.layouts)
    return bodyChange('turned-into-text', `the parsed body, as ${dialect.name} prints it`, FIX, write, {
      isFinal: true,
    });
  return bodyChange('json-rewritten', `the same JSON, but ${words}`, FIX, write);
}

function* rewritesOf(text: string, root: JsonNode, scalars: readonly JsonScalar[]): Iterable<BodyChange> {
  const seen = new Set<string>();
  for (const dialect of [undefined, ...DIALECTS]) {
    const spelling = dialect && `spelt the way of ${dialect.name}`;
    const ownLayouts = dialect?.layouts?.map((layout): [string, JsonLayout] => ['', layout]);
    for (const sortLevels of ownLayouts ? [0] : dialect ? [0, MAX_DEPTH] : [0, MAX_DEPTH, 1]) {
      const tree = translate(root, dialect, sortLevels);
      const compact = writeJsonTree(tree);
      if (seen.has(compact) && !ownLayouts) {
        // Still a step, so that the search can stop here.
        yield rewrite([], () => undefined);
        continue;
      }
      seen.add(compact);
      const order =
        sortLevels > 0 && (sortLevels === 1 ? 'with its top-level keys sorted' : 'with its keys sorted');
      const inPlace = dialect && !ownLayouts && !order ? respellInPlace(text, scalars, dialect) : undefined;
      if (inPlace) yield rewrite([spelling], () => inPlace);
      for (const [words, layout] of ownLayouts ?? (dialect ? LAYOUTS : [...LAYOUTS, ...RARE_LAYOUTS])) {
        const written = layout === COMPACT ? compact : writeJsonTree(tree, layout);
        if (written !== inPlace) yield rewrite([words, order, spelling], () => written, dialect);
      }
    }
  }
}

/** Every usual way to write this body's JSON, nearest to the original first; `undefined` past our limits. */
export function jsonRewrites(body: Buffer): Iterable<BodyChange> | undefined {
  if (body.length > MAX_BYTES) return undefined;
  const text = utf8OrUndefined(body);
  if (text === undefined || !/^\s*[[{]/.test(text)) return [];
  if (text.length > MAX_VALUES && text.split(/[,[{]/, MAX_VALUES + 1).length > MAX_VALUES) return undefined;
  const root = parseJsonTree(text);
  if (!root) return parseJson(text) === undefined ? [] : undefined;
  const { scalars, depth } = scalarsOf(root);
  return depth > MAX_DEPTH ? undefined : rewritesOf(text, root, scalars);
}

/** Once `1.0` has become `1`, nothing marks which number it was; so try the first few, and then all. */
export function floatGuesses(body: Buffer): BodyChange[] {
  const guess = (what: string, isChosen: (index: number) => boolean): BodyChange =>
    bodyChange(
      'json-rewritten',
      `the same JSON, but with ".0" after ${what}`,
      FIX,
      (json) => {
        let index = 0;
        const edited = json
          .toString('latin1')
          .replace(/"(?:[^"\\]|\\.)*"|[-\d][\d.eE+-]*/g, (token) =>
            /^-?\d+$/.test(token) && isChosen(index++) ? `${token}.0` : token,
          );
        return Buffer.from(edited, 'latin1');
      },
      body.length <= 2 * KB ? { followsJson: true } : {},
    );
  if (body.length > 64 * KB) return [];
  const singles = Array.from({ length: MAX_FLOAT_GUESSES }, (_, chosen) =>
    guess(`whole number ${chosen + 1}`, (index) => index === chosen),
  );
  return [...singles, guess('every whole number', () => true)];
}
