import { usageFailure } from '../core/errors.ts';
import type { WireRequest } from '../core/request.ts';
import { withoutHeaders } from '../core/request.ts';
import { equalCredentials, type Secret } from '../core/secret.ts';
import { describeDigest } from './hmac-scheme.ts';
import type { KeyPairAlgorithm } from './key-pairs.ts';
import type { Piece } from './message.ts';
import { layoutFor } from './message.ts';
import type { Place } from './place.ts';
import { linesAt, nameOf, readPlaces, writePlace } from './place.ts';
import type { Fields, HashName, KeyForm, Recipe } from './recipe.ts';
import { DIGEST_BYTES, decodeExactly, digestOf, keyOf, keyProblem, messagePieces } from './recipe.ts';
import type { Scheme } from './scheme.ts';
import { MISMATCH, notExactlyOnce } from './scheme.ts';
import type { TimeUnit } from './time-unit.ts';
import { writeTimestamp } from './time-unit.ts';
import { hmacVerifier } from './verify-hmac.ts';

/** A provider's recipe, checked and parsed. */
export interface SchemeSpec {
  readonly signature: readonly [Place, ...Place[]];
  readonly message: readonly Piece[];
  readonly algorithm: HashName | 'token' | KeyPairAlgorithm;
  readonly key: KeyForm;
  readonly encoding: Recipe['encoding'];
  readonly split?: string;
  readonly timestamp: readonly Place[];
  readonly unit: TimeUnit;
  readonly isTimestampSigned: boolean;
}

/** A sender gives one signature for each of its keys. With a key pair each costs a pass over the body. */
const MAX_SIGNATURES = 8;

/** What differs between an HMAC, a key pair and a plain token. */
interface Method extends Partial<Scheme> {
  readonly form: string;
  make(request: WireRequest, secret: string): string;
  /** `undefined` if none of these has the form of a signature. */
  matcher(request: WireRequest, signatures: readonly string[]): ((secret: Secret) => boolean) | undefined;
}

function timestampsIn({ timestamp, split }: SchemeSpec, request: WireRequest): string[] {
  // The same time may stand in several places, but only once in each.
  const [first = [], ...others] = timestamp
    .map((place) => readPlaces([place], request, split))
    .filter((values) => values.length > 0);
  return [...first, ...others.flat().filter((value) => value !== first[0])];
}

function fieldsIn(spec: SchemeSpec, request: WireRequest): Fields {
  return { timestamp: timestampsIn(spec, request)[0] ?? '', id: '', url: request.url, body: request.body };
}

const messageOf = (spec: SchemeSpec, request: WireRequest): Buffer[] =>
  messagePieces(layoutFor(spec.message, request), fieldsIn(spec, request));

function decodeAll(texts: readonly string[], encoding: Recipe['encoding'], length?: number): Buffer[] {
  const padless = (text: string): string => (encoding === 'base64url' ? text.replace(/={1,2}$/, '') : text);
  return texts.flatMap(
    (text) =>
      (text && decodeExactly(padless(text), encoding, length ?? Buffer.from(text, encoding).length)) || [],
  );
}

function hmac(spec: SchemeSpec, hash: HashName): Method {
  const {
    key,
    encoding,
    signature: [first],
  } = spec;
  const verifies = hmacVerifier(hash, key);
  const prefix = 'path' in first ? '' : first.prefix;
  return {
    form: describeDigest({ hash, encoding, prefix }),
    make: (request, secret) =>
      digestOf(hash, keyOf(secret, key), messageOf(spec, request)).toString(encoding),
    matcher(request, signatures) {
      const digests = decodeAll(signatures, encoding, DIGEST_BYTES[hash]);
      if (digests.length === 0) return undefined;
      const message = messageOf(spec, request);
      return (secret) => verifies(secret, message, digests);
    },
    evidence(request) {
      const found = readPlaces(spec.signature, request, spec.split).map((text) => prefix + text);
      const signatures = found.length > 0 ? found : linesAt(first, request);
      return {
        recipe: { ...layoutFor(spec.message, request), hash, key, encoding, prefix },
        fields: fieldsIn(spec, request),
        signatures,
      };
    },
    secretProblem: (text) => keyProblem(text, key),
  };
}

function keyPair(spec: SchemeSpec, { read, keyForm }: KeyPairAlgorithm): Method {
  const problem = (text: string): string | undefined => (read(text) ? undefined : `is not ${keyForm}`);
  return {
    form: `a signature in ${spec.encoding}`,
    make(request, secret) {
      const signature = read(secret)?.sign?.(Buffer.concat(messageOf(spec, request)));
      if (signature) return signature.toString(spec.encoding);
      throw usageFailure(
        'invalid_secret',
        'A public key cannot sign.',
        '"rolchat secret generate" makes a pair for tests.',
      );
    },
    matcher(request, texts) {
      const signatures = decodeAll(texts, spec.encoding).slice(0, MAX_SIGNATURES);
      if (signatures.length === 0) return undefined;
      const message = Buffer.concat(messageOf(spec, request));
      return (secret) => signatures.some((signature) => read(secret.reveal())?.verify(message, signature));
    },
    secretProblem: problem,
    publicKeyProblem: problem,
    verifiesOnly: (text) => !read(text)?.sign,
    publicKeyOf: (secret) => read(secret)?.publicText ?? '',
  };
}

function token({ signature, split }: SchemeSpec): Method {
  return {
    form: 'a token',
    sendsSecret: true,
    signedBytes: undefined,
    make: (_request, secret) => secret,
    matcher: (_request, tokens) =>
      tokens.length === 0
        ? undefined
        : (secret) =>
            tokens.slice(0, MAX_SIGNATURES).some((given) => equalCredentials(secret.reveal(), given)),
    credentialIn: (request) => readPlaces(signature, request, split)[0],
    secretProblem: (text) =>
      /^[!-~]([ -~]*[!-~])?$/.test(text)
        ? undefined
        : 'travels in a header, so it must be ASCII with no space around it',
  };
}

export function recipeScheme(spec: SchemeSpec): Scheme {
  const {
    algorithm,
    signature,
    timestamp: [timePlace],
    split,
    message,
  } = spec;
  const { form, make, matcher, ...particular } =
    algorithm === 'token'
      ? token(spec)
      : typeof algorithm === 'string'
        ? hmac(spec, algorithm)
        : keyPair(spec, algorithm);
  const [first] = signature;
  const name = nameOf(first);
  const sharesHeader = timePlace && nameOf(timePlace).toLowerCase() === name.toLowerCase();

  function problemWithHeaders(request: WireRequest): string | undefined {
    const lines = linesAt(first, request);
    if (
      'path' in first ||
      first.isNumbered ||
      (split !== undefined && lines.length > 1) ||
      (lines.length === 0 && signature.length > 1)
    )
      return readPlaces(signature, request, split).length === 0 ? `${name} is missing` : undefined;
    return notExactlyOnce(lines, name);
  }

  return {
    signatureHeaders: [name, ...signature.slice(1).map(nameOf)],
    signsUrl: message.includes('url') || message.includes('url-unescaped') || undefined,
    leavesBodyOut: !message.includes('body') || undefined,
    timestampUnit: spec.unit,
    timestamps: spec.isTimestampSigned ? (request) => timestampsIn(spec, request) : undefined,
    signedBytes: (request) => Buffer.concat(messageOf(spec, request)),
    signatureIn: (request) => readPlaces(signature, request, split).at(-1),

    sign(request, secret, seconds) {
      const stale = request.headers.filter(([key, value]) =>
        signature.some((place) => linesAt(place, { ...request, headers: [[key, value]] }).length > 0),
      );
      const bare = withoutHeaders(
        request,
        stale.map(([key]) => key),
      );
      const stamped = timePlace ? writePlace(timePlace, bare, writeTimestamp(seconds, spec.unit)) : bare;
      return writePlace(first, stamped, make(stamped, secret.reveal()), sharesHeader ? split : undefined);
    },

    match(request, secrets) {
      const problem = problemWithHeaders(request);
      if (problem) return { problem };
      const matches = matcher(request, readPlaces(signature, request, split));
      if (!matches) return { problem: `${name} is not ${form}` };
      const secret = secrets.find(matches);
      return secret ? { secret } : MISMATCH;
    },
    ...particular,
  };
}
