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
import { DIALECTS, type Dialect, type LayoutName } from './json-dialects.ts';

// Indenting multiplies size by depth, and one step of the search cannot be interrupted.
const MAX_BYTES = 8 * MB;
const MAX_DEPTH = 32;
const MAX_VALUES = 400_000;
const MAX_FLOAT_GUESSES = 8;

const FIX =
  'Parsing and writing JSON changes its bytes. Sign and verify the raw body, before any parser, logger, pretty-printer or `curl -d @file` has touched it.';

type Spacing = JsonLayout & { readonly opensEmptyObjects?: true };

interface Layout {
  readonly name?: LayoutName;
  readonly words: string;
  readonly spacing: Spacing;
}

const WITHOUT_SPACES: Layout = { name: 'compact', words: 'without spaces', spacing: COMPACT };

const LAYOUTS: readonly Layout[] = [
  WITHOUT_SPACES,
  { name: 'spaced', words: 'with a space after each colon and comma', spacing: { colon: ': ', comma: ', ' } },
  { name: 'two', words: 'indented by 2 spaces', spacing: indented('  ') },
  { name: 'four', words: 'indented by 4 spaces', spacing: indented('    ') },
  { name: 'tabs', words: 'indented by tabs', spacing: indented('\t') },
  {
    name: 'jackson',
    words: "laid out by Jackson's pretty printer",
    spacing: { colon: ' : ', comma: ',', indent: '  ', inlineArrays: true },
  },
];

const OLD_RUBY: Layout = {
  name: 'oldRuby',
  words: 'indented by 2 spaces with a line break in each empty object',
  spacing: { ...indented('  '), opensEmptyObjects: true },
};

/** No library's default, so tried only with the values spelt as they are. */
const RARE_LAYOUTS: readonly Layout[] = [
  { words: 'with a space after each colon', spacing: { colon: ': ', comma: ',' } },
  { words: 'with a space after each comma', spacing: { colon: ':', comma: ', ' } },
  ...[0, 1, 3, 8].map((width) => ({ words: `indented by ${width}`, spacing: indented(' '.repeat(width)) })),
];

/** `usual` leaves out a library's spelling in a layout or key order that is not that library's. */
export type Breadth = 'all' | 'usual';

/** Stands where a scalar will go. JSON cannot hold it unescaped. */
const HOLE = '\0';

function remembered<Key, Value>(make: (key: Key) => Value): (key: Key) => Value {
  const values = new Map<Key, Value>();
  return (key) => {
    if (!values.has(key)) values.set(key, make(key));
    return values.get(key) as Value;
  };
}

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

/** A document's structure apart from its spelling, which many dialects can therefore share. */
interface Skeleton {
  /** The scalars, in the order of their holes. */
  readonly sources: readonly string[];
  /** What stands before each scalar, and after the last. */
  gaps(spacing: Spacing): readonly string[];
}

/** `sortLevels` is how many levels of objects, from the top, get their keys sorted. */
function skeletonOf(root: JsonNode, dialect: Dialect | undefined, sortLevels: number): Skeleton {
  const sources: string[] = [];
  const hole: JsonScalar = { kind: 'scalar', source: HOLE, offset: 0 };
  function take({ source }: JsonScalar): JsonScalar {
    sources.push(source);
    return hole;
  }
  function hollow(node: JsonNode, levels: number): JsonNode {
    if (node.kind === 'scalar') return take(node);
    if (node.kind === 'array')
      return { kind: 'array', items: node.items.map((item) => hollow(item, levels)) };
    if (node.members.length === 0 && dialect?.emptyObjectAsArray) return { kind: 'array', items: [] };
    const members = arrange(node.members, dialect, levels > 0).map(({ key, value }) => ({
      key: take(key),
      value: hollow(value, levels - 1),
    }));
    return { kind: 'object', members };
  }
  const tree = hollow(root, sortLevels);
  function gaps(spacing: Spacing): string[] {
    const text = writeJsonTree(tree, spacing);
    return (spacing.opensEmptyObjects ? text.replace(/^( *)(\0: )?\{\}/gm, '$1$2{\n$1}') : text).split(HOLE);
  }
  return { sources, gaps: remembered(gaps) };
}

function gapsInPlace(text: string, scalars: readonly JsonScalar[]): string[] {
  let end = 0;
  const gaps = scalars.map(({ source, offset }) => {
    const gap = text.slice(end, offset);
    end = offset + source.length;
    return gap;
  });
  return [...gaps, text.slice(end)];
}

/** Takes and gives one character for each byte: such strings join and copy much faster. */
function fill(gaps: readonly string[], values: readonly string[]): string {
  let text = gaps[0] ?? '';
  for (let index = 0; index < values.length; index += 1) text += `${values[index]}${gaps[index + 1]}`;
  return text;
}

const asBytes = (text: string): string =>
  /[\x80-\uffff]/.test(text) ? Buffer.from(text).toString('latin1') : text;

function layoutsFor(dialect: Dialect | undefined, sortLevels: number, breadth: Breadth): readonly Layout[] {
  if (dialect?.layouts)
    return sortLevels > 0 ? [] : dialect.layouts.map((spacing) => ({ words: '', spacing }));
  if (!dialect)
    return breadth === 'all' || sortLevels === 0 ? [...LAYOUTS, ...RARE_LAYOUTS] : LAYOUTS.slice(0, 4);
  const layouts = dialect.usual?.includes('oldRuby') ? [...LAYOUTS, OLD_RUBY] : LAYOUTS;
  if (breadth === 'all') return layouts;
  if (sortLevels > 0 && !dialect.sortsKeys) return [];
  return dialect.usual
    ? layouts.filter(({ name }) => name && dialect.usual?.includes(name))
    : [WITHOUT_SPACES];
}

function rewrite(traits: (string | false | undefined)[], bytes: () => string, dialect?: Dialect): BodyChange {
  const write = (): Buffer => Buffer.from(bytes(), 'latin1');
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

/** Still a step, so that the search can stop here. */
const NOTHING_NEW = bodyChange('json-rewritten', 'the same JSON', FIX, () => undefined);

function* rewritesOf(
  text: string,
  root: JsonNode,
  scalars: readonly JsonScalar[],
  breadth: Breadth,
): Iterable<BodyChange> {
  const skeletons = new Map<string, Skeleton>();
  const ownGaps = gapsInPlace(text, scalars);
  const seenInPlace = new Set<string>();
  const layoutsSeenWith = remembered((_compact: string) => new Set<JsonLayout>());
  for (const dialect of [undefined, ...DIALECTS]) {
    const spelling = dialect && `spelt the way of ${dialect.name}`;
    const spell = remembered((source: string) => asBytes(dialect ? respell(source, dialect) : source));
    const inPlace = fill(
      ownGaps,
      scalars.map(({ source }) => spell(source)),
    );
    yield seenInPlace.has(inPlace) || !dialect || dialect.layouts
      ? NOTHING_NEW
      : rewrite([spelling], () => inPlace);
    seenInPlace.add(inPlace);

    for (const sortLevels of dialect ? [0, MAX_DEPTH] : [0, MAX_DEPTH, 1]) {
      const layouts = layoutsFor(dialect, sortLevels, breadth);
      if (layouts.length === 0) continue;
      const shape = [
        sortLevels,
        dialect?.dropsNulls,
        dialect?.integerKeysFirst,
        dialect?.emptyObjectAsArray,
      ].join();
      const skeleton = skeletons.get(shape) ?? skeletonOf(root, dialect, sortLevels);
      skeletons.set(shape, skeleton);
      const values = skeleton.sources.map(spell);
      const seen = layoutsSeenWith(fill(skeleton.gaps(COMPACT), values));
      const order =
        sortLevels > 0 && (sortLevels === 1 ? 'with its top-level keys sorted' : 'with its keys sorted');
      for (const { words, spacing } of layouts) {
        yield seen.has(spacing)
          ? NOTHING_NEW
          : rewrite([words, order, spelling], () => fill(skeleton.gaps(spacing), values), dialect);
        seen.add(spacing);
      }
    }
  }
}

/** The ways to write this body's JSON, nearest to the original first; `undefined` past our limits. */
export function jsonRewrites(body: Buffer, breadth: Breadth): Iterable<BodyChange> | undefined {
  if (body.length > MAX_BYTES) return undefined;
  const text = utf8OrUndefined(body);
  if (text === undefined || !/^\s*[[{]/.test(text)) return [];
  if (text.length > MAX_VALUES && text.split(/[,[{]/, MAX_VALUES + 1).length > MAX_VALUES) return undefined;
  const root = parseJsonTree(text);
  if (!root) return parseJson(text) === undefined ? [] : undefined;
  const { scalars, depth } = scalarsOf(root);
  return depth > MAX_DEPTH ? undefined : rewritesOf(text, root, scalars, breadth);
}

/** Where each whole number ends. It finds them one by one, as most guesses need only the first few. */
function* wholeNumberEnds(json: Buffer): Iterable<number> {
  for (const { 0: token, index } of json
    .toString('latin1')
    .matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|[-\d][\d.eE+-]*/g))
    if (/^-?\d+$/.test(token)) yield index + token.length;
}

/** Without `chosen`, after every whole number. */
function addFractions(json: Buffer, chosen?: number): Buffer {
  const text = json.toString('latin1');
  let edited = '';
  let start = 0;
  let index = 0;
  for (const end of wholeNumberEnds(json)) {
    if (chosen !== undefined && index++ < chosen) continue;
    edited += `${text.slice(start, end)}.0`;
    start = end;
    if (chosen !== undefined) break;
  }
  return Buffer.from(edited + text.slice(start), 'latin1');
}

/** Once `1.0` has become `1`, nothing marks which number it was; so try the first few, and then all. */
export function floatGuesses(body: Buffer): BodyChange[] {
  const guess = (what: string, chosen?: number): BodyChange =>
    bodyChange(
      'json-rewritten',
      `the same JSON, but with ".0" after ${what}`,
      FIX,
      (json) => addFractions(json, chosen),
      body.length <= 2 * KB ? { followsJson: true } : {},
    );
  if (body.length > 64 * KB) return [];
  const singles = Array.from({ length: MAX_FLOAT_GUESSES }, (_, chosen) =>
    guess(`whole number ${chosen + 1}`, chosen),
  );
  return [...singles, guess('every whole number')];
}
