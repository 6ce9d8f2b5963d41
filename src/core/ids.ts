import { randomInt } from 'node:crypto';
import { ulid } from 'ulid';

// ulid's own source of randomness is Web Crypto, which is slow to load and to call.
const randomFraction = (): number => randomInt(32) / 32;

export function newId(prefix: string): string {
  return `${prefix}_${ulid(undefined, randomFraction)}`;
}
