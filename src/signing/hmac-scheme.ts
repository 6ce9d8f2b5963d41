import { type Header, header, headerValues, type WireRequest, withHeaders } from '../core/request.ts';
import type { Secret } from '../core/secret.ts';
import {
  computeDigest,
  DIGEST_BYTES,
  decodeExactly,
  type Fields,
  type KeyForm,
  keyProblem,
  messagePieces,
  type Recipe,
} from './recipe.ts';
import { type Evidence, type Match, MISMATCH, notExactlyOnce, type Scheme } from './scheme.ts';
import { hmacVerifier } from './verify-hmac.ts';

/** A header's name, followed by any other spelling that the provider uses for it. */
type Spellings = readonly [string, ...string[]];

export interface HmacSpec {
  readonly recipe: Recipe & { readonly key: KeyForm };
  readonly signatureHeader: Spellings;
  readonly timestampHeader?: Spellings;
  readonly idHeader?: Spellings;
  readonly prefixIsOptional?: true;
  /** For a header that lists several signatures, of which any may match. */
  readonly listSeparator?: string;
  /** For a list that holds the timestamp too, such as `t=`. */
  readonly timestampPrefix?: string;
}

function valuesOf(request: WireRequest, spellings: readonly string[] = []): string[] {
  for (const name of spellings) {
    const values = headerValues(request, name);
    if (values.length > 0) return values;
  }
  return [];
}

/** A request that is signed again keeps the spelling that it came with. */
function spelt(request: WireRequest, spellings: Spellings, value: string): Header[] {
  const used = spellings.filter((name) => header(request, name) !== undefined);
  return (used.length > 0 ? used : [spellings[0]]).map((name) => [name, value]);
}

export function describeDigest({
  hash,
  encoding,
  prefix,
}: Pick<Recipe, 'hash' | 'encoding' | 'prefix'>): string {
  const bytes = DIGEST_BYTES[hash];
  const digits = encoding === 'hex' ? `${bytes * 2} hex digits` : `${bytes} bytes in ${encoding}`;
  return prefix === '' ? digits : `"${prefix}" and ${digits}`;
}

export function hmacScheme(
  spec: HmacSpec,
): Scheme & { evidence(request: WireRequest): Evidence; signedBytes(request: WireRequest): Buffer } {
  const { recipe, signatureHeader, timestampHeader, listSeparator, timestampPrefix } = spec;
  const verifies = hmacVerifier(recipe.hash, recipe.key);
  const isTimestampItem = (item: string): boolean =>
    timestampPrefix !== undefined && item.startsWith(timestampPrefix);

  function itemsOf(values: string[]): string[] {
    return listSeparator === undefined || values.length === 0
      ? values
      : values.join(listSeparator).split(listSeparator);
  }

  function timestamps(request: WireRequest, known?: string[]): string[] {
    if (timestampPrefix === undefined) return valuesOf(request, timestampHeader);
    const items = known ?? itemsOf(valuesOf(request, signatureHeader));
    return items.filter(isTimestampItem).map((item) => item.slice(timestampPrefix.length));
  }

  function fieldsOf(request: WireRequest, timestamp = timestamps(request)[0] ?? ''): Fields {
    const id = valuesOf(request, spec.idHeader)[0];
    return {
      timestamp,
      id: id ? Buffer.from(id, 'latin1').toString() : '',
      url: request.url,
      body: request.body,
    };
  }

  function readDigest(item: string): Buffer | undefined {
    const hasPrefix = item.startsWith(recipe.prefix);
    if (!hasPrefix && !spec.prefixIsOptional) return undefined;
    return decodeExactly(
      hasPrefix ? item.slice(recipe.prefix.length) : item,
      recipe.encoding,
      DIGEST_BYTES[recipe.hash],
    );
  }

  function match(request: WireRequest, secrets: readonly Secret[]): Match {
    const values = valuesOf(request, signatureHeader);
    const problem = notExactlyOnce(values, signatureHeader[0]);
    if (problem) return { problem };
    const items = itemsOf(values);
    const digests = items.map(readDigest).filter((digest) => digest !== undefined);
    if (digests.length === 0) return { problem: `${signatureHeader[0]} is not ${describeDigest(recipe)}` };

    const message = messagePieces(recipe, fieldsOf(request, timestamps(request, items)[0] ?? ''));
    const secret = secrets.find((candidate) => verifies(candidate, message, digests));
    return secret ? { secret } : MISMATCH;
  }

  return {
    signatureHeaders: signatureHeader,
    timestamps: recipe.parts.includes('timestamp') ? timestamps : undefined,
    match,

    sign(request, secret, timestamp) {
      const signature =
        recipe.prefix +
        computeDigest(recipe, secret.reveal(), fieldsOf(request, timestamp)).toString(recipe.encoding);
      const value =
        timestampPrefix === undefined
          ? signature
          : `${timestampPrefix}${timestamp}${listSeparator}${signature}`;
      return withHeaders(request, [
        ...(timestampHeader ? spelt(request, timestampHeader, timestamp) : []),
        ...spelt(request, signatureHeader, value),
      ]);
    },

    signedBytes: (request) => Buffer.concat(messagePieces(recipe, fieldsOf(request))),

    evidence: (request) => ({
      recipe,
      fields: fieldsOf(request),
      signatures: itemsOf(valuesOf(request, signatureHeader)).filter((item) => !isTimestampItem(item)),
    }),

    secretProblem: (text) => keyProblem(text, recipe.key),
  };
}
