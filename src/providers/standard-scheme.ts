import type { WireRequest } from '../core/request.ts';
import { header, withHeaders } from '../core/request.ts';
import { PublicKey, type Secret } from '../core/secret.ts';
import {
  KEY_BYTES,
  publicKeyOfSeed,
  SIGNATURE_BYTES,
  signEd25519,
  verifyEd25519,
} from '../signing/ed25519.ts';
import { decodeExactly } from '../signing/recipe.ts';
import type { Match, Scheme } from '../signing/scheme.ts';
import { MAX_SIGNATURES, MISMATCH } from '../signing/scheme.ts';
import { schemeFromRecipe } from './from-recipe.ts';
import type { ProviderRecipe } from './recipe.ts';

/** The recipe under one or more spellings of its headers. */
export function standardRecipe(...spellings: ('webhook' | 'svix')[]): ProviderRecipe {
  const places = (field: string): string[] => spellings.map((spelling) => `${spelling}-${field}`);
  return {
    signature: places('signature: v1,{}'),
    timestamp: places('timestamp'),
    split: ' ',
    message: `{header:${places('id')[0]}}.{timestamp}.{body}`,
    key: 'base64',
    encoding: 'base64',
    tolerance: 300,
    id: places('id'),
    type: '$.type',
  };
}

const symmetric = schemeFromRecipe(standardRecipe('webhook', 'svix'));
const signedBytes = (request: WireRequest): Buffer => symmetric.signedBytes?.(request) as Buffer;

const ASYMMETRIC_PREFIX = 'v1a,';

const keyBytes = (text: string): Buffer => Buffer.from(text.replace(/^wh[ps]k_/, ''), 'base64');
const isSigningKey = (secret: Secret): boolean => secret.reveal().startsWith('whsk_');

function publicKeyIn(secret: Secret): Buffer | undefined {
  if (secret instanceof PublicKey) return keyBytes(secret.reveal());
  return isSigningKey(secret) ? publicKeyOfSeed(keyBytes(secret.reveal())) : undefined;
}

function matchAsymmetric(request: WireRequest, secrets: readonly Secret[]): Match {
  const signatures = (symmetric.evidence?.(request, []).signatures ?? [])
    .filter((item) => item.startsWith(ASYMMETRIC_PREFIX))
    .flatMap((item) => decodeExactly(item.slice(ASYMMETRIC_PREFIX.length), 'base64', SIGNATURE_BYTES) ?? [])
    .slice(0, MAX_SIGNATURES);
  if (signatures.length === 0)
    return { problem: 'webhook-signature has no "v1a" signature for a public key to verify' };
  const message = signedBytes(request);
  const secret = secrets.find((candidate) => {
    const key = publicKeyIn(candidate);
    return key && signatures.some((signature) => verifyEd25519(message, key, signature));
  });
  return secret ? { secret } : MISMATCH;
}

/** `v1` is an HMAC under a `whsec_` secret. `v1a` is Ed25519: `whsk_` signs, and `whpk_` verifies. */
export const standardScheme: Scheme = {
  ...symmetric,

  sign(request, secret, timestamp) {
    const signed = symmetric.sign(request, secret, timestamp);
    if (!isSigningKey(secret)) return signed;
    const signature = signEd25519(signedBytes(signed), keyBytes(secret.reveal())).toString('base64');
    const names = symmetric.signatureHeaders.filter((name) => header(signed, name) !== undefined);
    return withHeaders(
      signed,
      names.map((name) => [name, ASYMMETRIC_PREFIX + signature]),
    );
  },

  match(request, secrets) {
    const shared = secrets.filter((secret) => !(secret instanceof PublicKey || isSigningKey(secret)));
    const match = shared.length > 0 ? symmetric.match(request, shared) : MISMATCH;
    return 'secret' in match || shared.length === secrets.length ? match : matchAsymmetric(request, secrets);
  },

  secretProblem(text) {
    if (!text.startsWith('whsk_')) return symmetric.secretProblem?.(text);
    return [KEY_BYTES, 2 * KEY_BYTES].includes(keyBytes(text).length)
      ? undefined
      : 'is not an Ed25519 signing key';
  },

  publicKeyProblem: (text) =>
    decodeExactly(text.replace(/^whpk_/, ''), 'base64', KEY_BYTES)
      ? undefined
      : 'is not "whpk_" and 32 bytes in base64',
};
