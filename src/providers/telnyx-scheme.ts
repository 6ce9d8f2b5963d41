import { header, headerValues, type WireRequest, withHeaders } from '../core/request.ts';
import { KEY_BYTES, SIGNATURE_BYTES, signEd25519, verifyEd25519 } from '../signing/ed25519.ts';
import { decodeExactly } from '../signing/recipe.ts';
import { MISMATCH, notExactlyOnce, type Scheme } from '../signing/scheme.ts';

export const SIGNATURE_HEADER = 'Telnyx-Signature-Ed25519';
const TIMESTAMP_HEADER = 'Telnyx-Timestamp';

/** 32 bytes are taken as a public key and never as a seed, or whoever knew the public key could sign. */
function publicHalf(text: string): Buffer {
  return Buffer.from(text, 'base64').subarray(-KEY_BYTES);
}

function keyProblem(text: string): string | undefined {
  return [KEY_BYTES, 2 * KEY_BYTES].some((length) => decodeExactly(text, 'base64', length))
    ? undefined
    : 'is not an Ed25519 key: 32 bytes in base64, or the 64 of a pair';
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
    const signature = signEd25519(signedBytes(request, timestamp), Buffer.from(secret.reveal(), 'base64'));
    return withHeaders(request, [
      [TIMESTAMP_HEADER, timestamp],
      [SIGNATURE_HEADER, signature.toString('base64')],
    ]);
  },

  match(request, secrets) {
    const values = headerValues(request, SIGNATURE_HEADER);
    const problem = notExactlyOnce(values, SIGNATURE_HEADER);
    if (problem) return { problem };
    const signature = decodeExactly(values[0] ?? '', 'base64', SIGNATURE_BYTES);
    if (!signature) return { problem: `${SIGNATURE_HEADER} is not 64 bytes in base64` };
    const secret = secrets.find((key) =>
      verifyEd25519(signedBytes(request), publicHalf(key.reveal()), signature),
    );
    return secret ? { secret } : MISMATCH;
  },

  verifiesOnly: (text) => Buffer.byteLength(text, 'base64') === KEY_BYTES,
  secretProblem: keyProblem,
  publicKeyProblem: keyProblem,
};
