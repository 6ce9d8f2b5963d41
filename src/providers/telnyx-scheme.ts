import { createPrivateKey, createPublicKey, type KeyObject, randomBytes, sign, verify } from 'node:crypto';
import { header, headerValues, type WireRequest, withHeaders } from '../core/request.ts';
import { decodeExactly } from '../signing/recipe.ts';
import { MISMATCH, notExactlyOnce, type Scheme } from '../signing/scheme.ts';

export const SIGNATURE_HEADER = 'Telnyx-Signature-Ed25519';
const TIMESTAMP_HEADER = 'Telnyx-Timestamp';

// A key pair is written as 64 bytes: the seed, then the public key. Of 32 bytes, verifying takes
// them as a public key and never as a seed, or whoever knew the public key could sign.
const KEY_BYTES = 32;
const PKCS8_PREFIX = Buffer.from('302e020100300506032b657004220420', 'hex');

function privateKey(seed: Buffer): KeyObject {
  return createPrivateKey({
    key: Buffer.concat([PKCS8_PREFIX, seed.subarray(0, KEY_BYTES)]),
    format: 'der',
    type: 'pkcs8',
  });
}

function publicHalf(text: string): Buffer {
  return Buffer.from(text, 'base64').subarray(-KEY_BYTES);
}

export function generateKeyPair(): string {
  const seed = randomBytes(KEY_BYTES);
  const { x = '' } = createPublicKey(privateKey(seed)).export({ format: 'jwk' });
  return Buffer.concat([seed, Buffer.from(x, 'base64url')]).toString('base64');
}

function signedBytes(request: WireRequest, timestamp = header(request, TIMESTAMP_HEADER) ?? ''): Buffer {
  return Buffer.concat([Buffer.from(`${timestamp}|`), request.body]);
}

export const telnyxScheme: Scheme = {
  signatureHeaders: [SIGNATURE_HEADER],
  timestamps: (request) => headerValues(request, TIMESTAMP_HEADER),
  signedBytes,
  publicKeyOf: (secret) => publicHalf(secret).toString('base64'),

  sign(request, secret, timestamp) {
    const signature = sign(
      null,
      signedBytes(request, timestamp),
      privateKey(Buffer.from(secret.reveal(), 'base64')),
    );
    return withHeaders(request, [
      [TIMESTAMP_HEADER, timestamp],
      [SIGNATURE_HEADER, signature.toString('base64')],
    ]);
  },

  match(request, secrets) {
    const values = headerValues(request, SIGNATURE_HEADER);
    const problem = notExactlyOnce(values, SIGNATURE_HEADER);
    if (problem) return { problem };
    const signature = decodeExactly(values[0] ?? '', 'base64', 64);
    if (!signature) return { problem: `${SIGNATURE_HEADER} is not 64 bytes in base64` };
    const secret = secrets.find((candidate) => {
      const x = publicHalf(candidate.reveal()).toString('base64url');
      return verify(
        null,
        signedBytes(request),
        { key: { kty: 'OKP', crv: 'Ed25519', x }, format: 'jwk' },
        signature,
      );
    });
    return secret ? { secret } : MISMATCH;
  },

  secretProblem: (text) =>
    [KEY_BYTES, 2 * KEY_BYTES].some((length) => decodeExactly(text, 'base64', length))
      ? undefined
      : 'is not an Ed25519 key: 32 bytes in base64, or the 64 of a pair',
};
