import { hash as hashOnce } from 'node:crypto';
import { equalDigests, type Secret } from '../core/secret.ts';
import { DIGEST_BYTES, digestOf, type HashName, hmacPads, type KeyForm, keyOf } from './recipe.ts';

const MAX_COPIED_BYTES = 8192;

type Hmac = (message: readonly Buffer[]) => Buffer;

/**
 * RFC 2104 by its definition. For a small message, setting up Node's own HMAC costs more than the hashing,
 * and this makes a whole verification about a fifth faster.
 */
function hmacSha256(key: Buffer): Hmac {
  const [innerPad, outerPad] = hmacPads('sha256', key);
  const outer = Buffer.concat([outerPad], outerPad.length + DIGEST_BYTES.sha256);
  return (message) => {
    if (message.some((piece) => piece.length > MAX_COPIED_BYTES)) return digestOf('sha256', key, message);
    outer.write(
      hashOnce('sha256', Buffer.concat([innerPad, ...message]), 'binary'),
      outerPad.length,
      'binary',
    );
    return Buffer.from(hashOnce('sha256', outer, 'binary'), 'binary');
  };
}

/** Makes the test of whether a message's HMAC under a secret is one of some digests. */
export function hmacVerifier(
  hash: HashName,
  form: KeyForm,
): (secret: Secret, message: readonly Buffer[], digests: readonly Buffer[]) => boolean {
  const known = new WeakMap<Secret, Hmac>();
  return (secret, message, digests) => {
    let hmac = known.get(secret);
    if (!hmac) {
      const key = keyOf(secret.reveal(), form);
      // Anyone can sign with a secret that decodes to nothing.
      if (key.length === 0) return false;
      hmac = hash === 'sha256' ? hmacSha256(key) : (pieces) => digestOf(hash, key, pieces);
      known.set(secret, hmac);
    }
    const expected = hmac(message);
    return digests.some((digest) => equalDigests(digest, expected));
  };
}
