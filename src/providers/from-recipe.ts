import { randomBytes } from 'node:crypto';
import { isJsonObject, listAt, valueAt } from '../core/json.ts';
import type { Header } from '../core/request.ts';
import type { Place } from '../signing/place.ts';
import { nameOf, readPlaces } from '../signing/place.ts';
import { recipeScheme } from '../signing/recipe-scheme.ts';
import type { ProviderSpec } from './define.ts';
import { defineProvider } from './define.ts';
import type { Provider, Sample, SampleStamp, SecretFormat } from './provider.ts';
import type { ReadRecipe } from './read-recipe.ts';
import { readRecipe } from './read-recipe.ts';
import type { ProviderRecipe } from './recipe.ts';

/** What a built-in sender has beside its recipe. */
export interface BesideRecipe extends Partial<Omit<ProviderSpec, 'samples'>> {
  /** By type. The id and the type are put where the recipe reads them. */
  readonly samples?: Readonly<Record<string, Sample>>;
}

const ANY_EVENT: Record<string, Sample> = {
  'test.event': { description: 'An event with nothing in it', body: () => ({ data: {} }) },
};

function withValue(holder: unknown, [key, ...rest]: readonly string[], value: string): unknown {
  if (key === undefined) return holder ?? value;
  const copy = Array.isArray(holder ?? (/^\d+$/.test(key) && []))
    ? [...listAt(holder, [])]
    : { ...(isJsonObject(holder) ? holder : {}) };
  return Object.assign(copy, { [key]: withValue(valueAt(holder, [key]), rest, value) });
}

function secretFor({ algorithm, key }: ReadRecipe): SecretFormat {
  return {
    generate:
      typeof algorithm === 'object'
        ? algorithm.generate
        : () => randomBytes(32).toString(key === 'base64' ? 'base64' : 'hex'),
  };
}

/** The one way from a recipe to a provider, for the config, the library and the built-in senders. */
export function providerFromRecipe(
  id: string,
  recipe: ProviderRecipe,
  beside: BesideRecipe = {},
  nameKey = (key: string): string => `The recipe's "${key}"`,
): Provider {
  const read = readRecipe(recipe, nameKey);
  const scheme = recipeScheme(read);
  const pathIn = (places: readonly Place[]): readonly string[] | undefined =>
    places.flatMap((place) => ('path' in place ? [place.path] : []))[0];
  const headerIn = (places: readonly Place[]): string | undefined =>
    places.flatMap((place) => ('path' in place || place.prefix ? [] : nameOf(place)))[0];
  const [idPath, idHeader, typePath, typeHeader] = [
    pathIn(read.id),
    headerIn(read.id),
    pathIn(read.type),
    headerIn(read.type),
  ];
  const filled = (body: object, type: string, stamp: SampleStamp): object => {
    const withId = idPath ? withValue(body, idPath, stamp.id) : body;
    return (typePath ? withValue(withId, typePath, type) : withId) as object;
  };
  // Whatever else the message takes from a header is new in each request that we make.
  const signedHeaders = read.message.flatMap((piece) =>
    typeof piece === 'object' && 'place' in piece ? (headerIn([piece.place]) ?? []) : [],
  );
  const samples = Object.entries(beside.samples ?? ANY_EVENT).map(([type, sample]): [string, Sample] => [
    type,
    { ...sample, body: (stamp) => filled(sample.body(stamp), type, stamp) },
  ]);

  return defineProvider({
    id,
    recipe,
    scheme,
    secret: secretFor(read),
    toleranceSeconds: read.toleranceSeconds,
    recognises: (request) => readPlaces(read.signature, request, read.split).length > 0,
    eventType: (request) => readPlaces(read.type, request, read.split)[0],
    headers: ({ type }) => [
      ...signedHeaders
        .filter(
          (name) =>
            ![idHeader?.toLowerCase(), typeHeader?.toLowerCase(), 'content-type'].includes(
              name.toLowerCase(),
            ),
        )
        .map((name): Header => [name, randomBytes(8).toString('hex')]),
      ...(typeHeader && type !== undefined ? [[typeHeader, type] as const] : []),
    ],
    emptyEvent: typePath || typeHeader ? (type, stamp) => filled({}, type, stamp) : undefined,
    ...beside,
    eventId:
      read.id.length === 0
        ? undefined
        : {
            bodyPath: idPath,
            header: idHeader === undefined ? undefined : [idHeader],
            read: (request) => readPlaces(read.id, request, read.split)[0],
            ...beside.eventId,
          },
    samples: Object.fromEntries(samples),
  });
}
