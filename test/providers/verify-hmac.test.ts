import { createHmac } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Secret } from '../../src/core/secret.ts';
import { hmacVerifier } from '../../src/signing/verify-hmac.ts';

test("agrees with Node's HMAC, for keys and messages on both sides of every limit", () => {
  const sized = (...lengths) =>
    fc
      .tuple(fc.constantFrom(...lengths), fc.uint8Array({ minLength: 1 }))
      .map(([length, fill]) => Buffer.alloc(length, fill));
  const verifies = hmacVerifier('sha256', 'hex');
  fc.assert(
    fc.property(
      sized(1, 32, 63, 64, 65, 200),
      fc.array(sized(0, 1, 55, 64, 8192, 8193), { maxLength: 3 }),
      (key, message) => {
        const digest = createHmac('sha256', key).update(Buffer.concat(message)).digest();
        const secret = new Secret(key.toString('hex'));
        expect([
          verifies(secret, message, [digest]),
          verifies(secret, [...message, Buffer.alloc(1)], [digest]),
        ]).toEqual([true, false]);
      },
    ),
  );
});
