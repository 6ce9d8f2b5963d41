import { usageFailure } from '../core/errors.ts';
import { isJsonObject } from '../core/json.ts';
import { didYouMean } from '../core/suggest.ts';
import { listed, quoted } from '../core/text.ts';
import { ecdsaP256, ed25519 } from '../signing/key-pairs.ts';
import type { Piece } from '../signing/message.ts';
import { PLACEHOLDERS } from '../signing/message.ts';
import type { Place } from '../signing/place.ts';
import { isSamePlace, parsePlace } from '../signing/place.ts';
import type { HashName } from '../signing/recipe.ts';
import { DIGEST_BYTES, KEY_FORMS } from '../signing/recipe.ts';
import type { SchemeSpec } from '../signing/recipe-scheme.ts';
import { TIME_UNITS } from '../signing/time-unit.ts';
import { ASSUMED_TOLERANCE_SECONDS } from './assumptions.ts';
import type { ProviderRecipe } from './recipe.ts';

export const ALGORITHMS = [
  ...(Object.keys(DIGEST_BYTES) as HashName[]),
  'token',
  'ed25519',
  'ecdsa-p256',
] as const;
export const ENCODINGS = ['hex', 'base64', 'base64url'] as const;
const KEYS: readonly (keyof ProviderRecipe)[] = [
  'signature',
  'message',
  'bodyUnsigned',
  'algorithm',
  'key',
  'encoding',
  'split',
  'timestamp',
  'unit',
  'tolerance',
  'id',
  'type',
];
const A_PLACE = 'A place is "Header", "Header: prefix{}", "Header-*" or "$.json.path".';

export interface ReadRecipe extends SchemeSpec {
  readonly toleranceSeconds?: number;
  readonly type: readonly Place[];
}

type Refuse = (key: string, problem: string, hint?: string) => never;

function readMessage(text: unknown, refuse: Refuse): Piece[] {
  if (typeof text !== 'string') return refuse('message', 'is not text', 'In YAML, put quotes around it.');
  return text
    .split(/(\{[^{}]*\})/)
    .filter(Boolean)
    .map((token): Piece => {
      const inner = /^\{([^{}]*)\}$/.exec(token)?.[1];
      if (inner === undefined)
        return /[{}]/.test(token) ? refuse('message', 'has a brace without its partner') : { text: token };
      const place = inner.startsWith('$.')
        ? parsePlace(inner)
        : /^header:[^:*$]+$/.test(inner) && parsePlace(inner.slice('header:'.length).trim());
      const known = PLACEHOLDERS.find((name) => name === inner) ?? (place && { place });
      const all = [...PLACEHOLDERS, 'header:Name', '$.json.path'].map((name) => `{${name}}`);
      return (
        known ||
        refuse(
          'message',
          `has the unknown placeholder ${quoted(token)}`,
          `${didYouMean(token, all)}There are ${listed(all, 'and')}.`,
        )
      );
    });
}

/** Checks a recipe that may have come from anywhere. `nameKey` says where one of its keys stands, for an error. */
export function readRecipe(given: unknown, nameKey: (key: string) => string): ReadRecipe {
  const refuse: Refuse = (key, problem, hint = '') => {
    throw usageFailure('invalid_recipe', `${nameKey(key)} ${problem}.`, hint);
  };
  const recipe = isJsonObject(given) ? given : {};
  for (const key of Object.keys(recipe)) {
    if (!KEYS.some((known) => known === key))
      refuse(
        key,
        'is not a key of a recipe',
        didYouMean(key, KEYS).trim() || `The keys are: ${KEYS.join(', ')}.`,
      );
  }
  function choice<Choice extends string>(key: string, choices: readonly Choice[], usual: Choice): Choice {
    const value = recipe[key] ?? usual;
    return (
      choices.find((each) => each === value) ??
      refuse(
        key,
        'has a wrong value',
        `${didYouMean(String(value), choices)}It takes ${listed(choices, 'or')}.`,
      )
    );
  }
  const places = (key: string): Place[] =>
    [recipe[key] ?? []]
      .flat()
      .map(
        (text) => (typeof text === 'string' && parsePlace(text)) || refuse(key, 'is not a place', A_PLACE),
      );

  const [first = refuse('signature', 'is missing', A_PLACE), ...others] = places('signature');
  const [algorithm, key, encoding] = [
    choice('algorithm', ALGORITHMS, 'sha256'),
    choice('key', KEY_FORMS, 'text'),
    choice('encoding', ENCODINGS, 'hex'),
  ];
  const { split, tolerance, bodyUnsigned = false } = recipe;
  const timestamp = places('timestamp');
  const isInBody = (place: Place): boolean => 'path' in place;
  if (algorithm === 'token' && recipe.message !== undefined)
    refuse('message', 'is of no use, since a token signs nothing');
  if (algorithm === 'token' && [first, ...others].some(isInBody))
    refuse('signature', 'must be a header, since a token in the body could not be masked');
  const message = algorithm === 'token' ? [] : readMessage(recipe.message ?? '{body}', refuse);
  const signsBody = message.includes('body');
  if (typeof bodyUnsigned !== 'boolean') refuse('bodyUnsigned', 'takes true or false');
  if (algorithm !== 'token' && !signsBody && !bodyUnsigned)
    refuse(
      'message',
      'leaves the body out, so anyone who has seen one request could send any body',
      'Add {body}, or say "bodyUnsigned: true".',
    );
  if (signsBody && isInBody(first)) refuse('signature', 'stands in the body, which it then cannot sign');
  if (message.includes('timestamp') && timestamp.length === 0)
    refuse('timestamp', 'is missing, and the message has {timestamp}', A_PLACE);
  if (split !== undefined && (typeof split !== 'string' || !/^[ -~]+$/.test(split)))
    return refuse('split', 'takes text, such as ","');
  if (
    split !== undefined &&
    [first, ...others, ...timestamp].some((place) => 'prefix' in place && place.prefix.includes(split))
  )
    refuse('split', 'stands inside a prefix, which it would cut in two');
  const isAt =
    (one: Place) =>
    (other: Place): boolean =>
      isSamePlace(one, other);
  if (split === undefined && timestamp.some(isAt(first)))
    refuse('split', 'is missing, and one header holds both the timestamp and the signature');

  const signedPlaces = message.flatMap((piece) =>
    typeof piece === 'object' && 'place' in piece ? [piece.place] : [],
  );
  const isTimestampSigned =
    message.includes('timestamp') ||
    timestamp.some((place) => (signsBody && isInBody(place)) || signedPlaces.some(isAt(place)));
  if (
    tolerance !== undefined &&
    tolerance !== 'none' &&
    !(Number.isInteger(tolerance) && Number(tolerance) > 0)
  )
    refuse('tolerance', 'takes a number of seconds, or "none"');
  if (typeof tolerance === 'number' && !isTimestampSigned)
    refuse('tolerance', 'would guard nothing, since no timestamp is signed');
  // An id such as "order:1" must stay whole, so only labelled items and the signature's own headers are split.
  const withSplit = (place: Place): Place =>
    'prefix' in place && (place.prefix !== '' || [first, ...others].some(isAt(place)))
      ? { ...place, split }
      : place;
  const id = places('id').map(withSplit);
  const isWholeHeader = (place: Place): boolean => !('path' in place) && place.prefix + place.suffix === '';
  const isId = (piece: Piece): boolean =>
    typeof piece === 'object' && 'place' in piece && id.every(isWholeHeader) && id.some(isAt(piece.place));
  if (signedPlaces.some(isAt(first))) refuse('message', 'holds the signature, which cannot sign itself');
  return {
    signature: [withSplit(first), ...others.map(withSplit)],
    algorithm:
      algorithm === 'ed25519'
        ? ed25519(key === 'base64' || (key !== 'hex' && encoding !== 'hex') ? 'base64' : 'hex')
        : algorithm === 'ecdsa-p256'
          ? ecdsaP256
          : algorithm,
    message: message.map((piece) => (isId(piece) ? 'id' : piece)),
    key,
    encoding,
    split,
    timestamp: timestamp.map(withSplit),
    isTimestampSigned,
    unit: choice('unit', TIME_UNITS, 's'),
    toleranceSeconds:
      isTimestampSigned && tolerance !== 'none' ? Number(tolerance ?? ASSUMED_TOLERANCE_SECONDS) : undefined,
    id,
    type: places('type').map(withSplit),
  };
}
