import type { Clock } from '../core/clock.ts';
import type { ClaimResult, Store } from '../receive/store.ts';
import type { Database } from './database.ts';
import type { GroupCommit } from './group-commit.ts';

const SWEEP_STEP_KEYS = 1000;

interface Entry {
  /** Absent once committed. */
  readonly owner?: string;
  readonly expiresAtMs: number;
}

/**
 * Survives a restart, and can be shared by the processes of one machine. A claim reads and then
 * writes, which is safe only because its transaction has held the write lock since before the read.
 */
export class SqliteStore implements Store {
  /** An event that is claimed and committed in one transaction is written once. */
  readonly #unwritten = new Map<string, Entry>();
  /** What this transaction has read; `undefined` for a key that is not there. */
  readonly #stored = new Map<string, Entry | undefined>();
  readonly #wanted: string[] = [];
  #sweptUpTo: Buffer = Buffer.alloc(0);

  constructor(
    private readonly database: Database,
    private readonly group: GroupCommit,
    private readonly clock: Clock,
  ) {
    group.buffers.push({ flush: () => this.#flush(), reset: () => this.#reset() });
  }

  async claim(key: string, owner: string, lifeMs: number): Promise<ClaimResult> {
    // A moment for the other requests of this turn to name their keys, so that one query reads them all.
    this.#wanted.push(key);
    await Promise.resolve();
    try {
      return await this.group.write(() => this.#take(key, owner, lifeMs));
    } catch (error) {
      this.#wanted.length = 0;
      throw error;
    }
  }

  commit(key: string, lifeMs: number): Promise<void> {
    return this.group.write(() => void this.#unwritten.set(key, { expiresAtMs: this.clock.now() + lifeMs }));
  }

  release(key: string, owner: string): Promise<void> {
    return this.group.write(() => {
      if (this.#read(key)?.owner === owner) this.#unwritten.set(key, { owner, expiresAtMs: 0 });
    });
  }

  durably<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.group.durably(work);
  }

  /** Frees the expired claims among the next keys, and says whether there were enough to go on at once. */
  sweep(): Promise<boolean> {
    return this.group.write(() => {
      const from = this.#sweptUpTo;
      const next = this.database
        .get('SELECT key FROM claims WHERE key > ? ORDER BY key LIMIT 1 OFFSET ?', [from, SWEEP_STEP_KEYS])
        ?.bytes(0);
      this.#sweptUpTo = next ?? Buffer.alloc(0);
      // No UTF-8 text sorts after the byte FF.
      const range = [from, next ?? Buffer.from([0xff]), this.clock.now()];
      return (
        this.database.run('DELETE FROM claims WHERE key > ? AND key <= ? AND expires_at <= ?', range)
          .changes >
        SWEEP_STEP_KEYS / 10
      );
    });
  }

  /** The database belongs to whoever opened it, so this only waits for the last writes. */
  async close(): Promise<void> {
    await this.group.durably(async () => undefined).catch(() => undefined);
  }

  #take(key: string, owner: string, lifeMs: number): ClaimResult {
    const nowMs = this.clock.now();
    const entry = this.#read(key);
    if (entry && entry.expiresAtMs > nowMs) return entry.owner === undefined ? 'committed' : 'held';
    this.#unwritten.set(key, { owner, expiresAtMs: nowMs + lifeMs });
    return 'won';
  }

  #read(key: string): Entry | undefined {
    if (!this.#unwritten.has(key) && !this.#stored.has(key)) this.#load([key, ...this.#wanted.splice(0)]);
    return this.#unwritten.get(key) ?? this.#stored.get(key);
  }

  #load(keys: readonly string[]): void {
    for (const key of keys) this.#stored.set(key, undefined);
    const sql = `SELECT wanted.key, owner, expires_at
                 FROM json_each(CAST(? AS TEXT)) AS wanted CROSS JOIN claims ON claims.key = CAST(wanted.value AS BLOB)`;
    for (const row of this.database.all(sql, [JSON.stringify(keys.map((key) => key.toWellFormed()))])) {
      this.#stored.set(keys[row.number(0)] ?? '', {
        owner: row.isNull(1) ? undefined : row.text(1),
        expiresAtMs: row.number(2),
      });
    }
  }

  #flush(): void {
    const rows = Array.from(this.#unwritten, ([key, { owner, expiresAtMs }]) => [key, owner, expiresAtMs]);
    this.database.insertAll('INSERT OR REPLACE INTO claims VALUES', rows);
  }

  #reset(): void {
    this.#unwritten.clear();
    this.#stored.clear();
  }
}
