import type { Clock } from '../core/clock.ts';
import type { ClaimResult, Store } from '../receive/store.ts';

interface Entry {
  /** Absent once committed. */
  readonly owner?: string;
  readonly expiresAtMs: number;
}

/** For one process, until it ends. */
export class MemoryStore implements Store {
  readonly #entries = new Map<string, Entry>();
  #sweep = this.#entries.entries();

  constructor(private readonly clock: Clock) {}

  async claim(key: string, owner: string, lifeMs: number): Promise<ClaimResult> {
    const nowMs = this.clock.now();
    this.#dropSomeExpired(nowMs);
    const entry = this.#entries.get(key);
    if (entry && entry.expiresAtMs > nowMs) return entry.owner === undefined ? 'committed' : 'held';
    this.#entries.set(key, { owner, expiresAtMs: nowMs + lifeMs });
    return 'won';
  }

  async commit(key: string, lifeMs: number): Promise<void> {
    this.#entries.set(key, { expiresAtMs: this.clock.now() + lifeMs });
  }

  async release(key: string, owner: string): Promise<void> {
    if (this.#entries.get(key)?.owner === owner) this.#entries.delete(key);
  }

  durably<Result>(work: () => Promise<Result>): Promise<Result> {
    return work();
  }

  async close(): Promise<void> {
    this.#entries.clear();
  }

  /** Looks at two entries for each one added, so the sweep keeps ahead without ever pausing a request. */
  #dropSomeExpired(nowMs: number): void {
    for (let step = 0; step < 2; step += 1) {
      const next = this.#sweep.next();
      if (next.done) this.#sweep = this.#entries.entries();
      else if (next.value[1].expiresAtMs <= nowMs) this.#entries.delete(next.value[0]);
    }
  }
}
