import { createHash, timingSafeEqual } from 'node:crypto';

/** The text is private, so that logging or serialising a secret shows its label and nothing else. */
export class Secret {
  readonly #text: string;
  #fingerprint: string | undefined;

  constructor(
    text: string,
    /** What a person reads when this one matches, such as "previous secret". */
    readonly label = 'current secret',
    readonly expiresAtMs = Number.POSITIVE_INFINITY,
  ) {
    this.#text = text;
  }

  reveal(): string {
    return this.#text;
  }

  /** Tells two secrets apart without showing either. */
  fingerprint(): string {
    this.#fingerprint ??= createHash('sha256').update(this.#text).digest('hex').slice(0, 12);
    return this.#fingerprint;
  }
}

/** It verifies, and is known to anyone, so it must never serve as an HMAC key. */
export class PublicKey extends Secret {
  readonly isPublic = true;

  constructor(text: string) {
    super(text, 'public key');
  }
}

/** The first signs; any verifies. */
export type Secrets = readonly [Secret, ...Secret[]];

/** For digests, whose length is public. */
export function equalDigests(left: Buffer, right: Buffer): boolean {
  return left.length === right.length && timingSafeEqual(left, right);
}

/** For passwords and tokens, whose length is not: hashing first hides it. */
export function equalCredentials(left: string | Buffer, right: string | Buffer): boolean {
  const digest = (value: string | Buffer): Buffer => createHash('sha256').update(value).digest();
  return timingSafeEqual(digest(left), digest(right));
}
