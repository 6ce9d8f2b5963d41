import { randomBytes } from 'node:crypto';

/** `held` means that someone has claimed the key and not yet committed it. */
export type ClaimResult = 'won' | 'held' | 'committed';

/**
 * Remembers nonces and event ids. There is no `get`, so that a read-then-write race cannot be written.
 * Any method rejects when the store cannot be sure, and the delivery is then answered with 503.
 */
export interface Store {
  /** Atomically takes the key for `lifeMs`, unless it is taken already. */
  claim(key: string, owner: string, lifeMs: number): Promise<ClaimResult>;
  /** Marks the key as done for `lifeMs`. */
  commit(key: string, lifeMs: number): Promise<void>;
  /** Gives up a claim, unless it has lapsed and passed to another owner. */
  release(key: string, owner: string): Promise<void>;
  /** Runs `work`, and resolves once all that it wrote would survive a crash. */
  durably<Result>(work: () => Promise<Result>): Promise<Result>;
  close(): Promise<void>;
}

const THIS_PROCESS = randomBytes(6).toString('base64url');
let owners = 0;

/** Unique among the listeners that share a store, and short, since it is kept with every nonce. */
export function newOwner(): string {
  return THIS_PROCESS + (++owners).toString(36);
}
