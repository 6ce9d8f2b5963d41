import { createPrivateKey, createPublicKey, generateKeyPairSync, sign, verify } from 'node:crypto';
import { orUndefined } from '../core/errors.ts';
import { generateKeyPair, KEY_BYTES, signEd25519, verifyEd25519 } from './ed25519.ts';
import { decodeExactly } from './recipe.ts';

/** A signature algorithm whose keys are text. A secret is a whole pair, or only its public half. */
export interface KeyPairAlgorithm {
  readonly keyForm: string;
  generate(): string;
  /** `undefined` where the text is no key. */
  read(text: string):
    | {
        readonly publicText: string;
        verify(message: Buffer, signature: Buffer): boolean;
        sign?(message: Buffer): Buffer;
      }
    | undefined;
}

/** 32 bytes are taken as a public key and never as a seed, or whoever knew the public key could sign. */
export function ed25519(encoding: 'hex' | 'base64'): KeyPairAlgorithm {
  return {
    keyForm: `an Ed25519 key: 32 bytes in ${encoding}, or the 64 of a pair`,
    generate: () => Buffer.from(generateKeyPair(), 'base64').toString(encoding),
    read(text) {
      const bytes = decodeExactly(text, encoding, KEY_BYTES) ?? decodeExactly(text, encoding, 2 * KEY_BYTES);
      if (!bytes) return undefined;
      const publicKey = bytes.subarray(-KEY_BYTES);
      return {
        publicText: publicKey.toString(encoding),
        verify: (message, signature) => verifyEd25519(message, publicKey, signature),
        sign: bytes.length > KEY_BYTES ? (message) => signEd25519(message, bytes) : undefined,
      };
    },
  };
}

export const ecdsaP256: KeyPairAlgorithm = {
  keyForm: 'a P-256 key in PEM or base64: SPKI to verify, or PKCS #8 to sign too',
  generate: () =>
    generateKeyPairSync('ec', { namedCurve: 'P-256' })
      .privateKey.export({ format: 'der', type: 'pkcs8' })
      .toString('base64'),
  read(text) {
    const key = Buffer.from(text.replace(/-----[A-Z ]+-----/g, ''), 'base64');
    const privateKey = orUndefined(() => createPrivateKey({ key, format: 'der', type: 'pkcs8' }));
    const publicKey = orUndefined(() => createPublicKey(privateKey ?? { key, format: 'der', type: 'spki' }));
    if (publicKey?.asymmetricKeyDetails?.namedCurve !== 'prime256v1') return undefined;
    return {
      publicText: publicKey.export({ format: 'der', type: 'spki' }).toString('base64'),
      verify: (message, signature) => verify('sha256', message, publicKey, signature),
      sign: privateKey && ((message) => sign('sha256', message, privateKey)),
    };
  },
};
