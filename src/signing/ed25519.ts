import { createPrivateKey, createPublicKey, type KeyObject, randomBytes, sign, verify } from 'node:crypto';

// A key pair is 64 bytes: the seed, then the public key.
export const KEY_BYTES = 32;
export const SIGNATURE_BYTES = 64;
const PKCS8_PREFIX = Buffer.from('302e020100300506032b657004220420', 'hex');

function privateKey(seed: Buffer): KeyObject {
  const key = Buffer.concat([PKCS8_PREFIX, seed.subarray(0, KEY_BYTES)]);
  return createPrivateKey({ key, format: 'der', type: 'pkcs8' });
}

export function publicKeyOfSeed(seed: Buffer): Buffer {
  return Buffer.from(createPublicKey(privateKey(seed)).export({ format: 'jwk' }).x ?? '', 'base64url');
}

export function generateKeyPair(): string {
  const seed = randomBytes(KEY_BYTES);
  return Buffer.concat([seed, publicKeyOfSeed(seed)]).toString('base64');
}

export function signEd25519(message: Buffer, seed: Buffer): Buffer {
  return sign(null, message, privateKey(seed));
}

export function verifyEd25519(message: Buffer, publicKey: Buffer, signature: Buffer): boolean {
  const key = { kty: 'OKP', crv: 'Ed25519', x: publicKey.toString('base64url') };
  return verify(null, message, { key, format: 'jwk' }, signature);
}
