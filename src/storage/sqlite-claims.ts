import type { Clock } from '../core/clock.ts';
import { DAY } from '../core/clock.ts';
import type { Provider } from '../providers/provider.ts';
import { eventKey } from '../receive/checks.ts';
import type { Store, StoreEntry } from '../receive/store.ts';
import { storeOver } from '../receive/store.ts';
import type { Database } from './database.ts';
import type { GroupCommit } from './group-commit.ts';

const SWEEP_STEP_KEYS = 1000;

/**
 * Nonces and event ids that survive a restart, and that the processes of one machine can share. A step reads
 * and then writes, which is safe only because its transaction has held the write lock since before the read.
 */
export class SqliteClaims {
  readonly store: Store;
  /** An event that is claimed and committed in one transaction is written once. */
  readonly #unwritten = new Map<string, StoreEntry>();
  /** What this transaction has read; `undefined` for a key that is not there. */
  readonly #stored = new Map<string, StoreEntry | undefined>();
  readonly #wanted = new Set<string>();
  #sweptUpTo: Buffer = Buffer.alloc(0);

  constructor(
    private readonly database: Database,
    private readonly group: GroupCommit,
    clock: Clock,
  ) {
    group.buffers.push({ flush: () => this.#flush(), reset: () => this.#reset() });
    const store = storeOver(clock, async (key, step) => {
      if (!this.#stored.has(key)) {
        // A moment for the other requests of this turn to name their keys, so that one query reads them all.
        this.#wanted.add(key);
        await Promise.resolve();
      }
      try {
        return await group.write(() => step(this.#read(key), (next) => this.#unwritten.set(key, next)));
      } finally {
        this.#wanted.delete(key);
      }
    });
    this.store = { ...store, durably: (work) => group.durably(work) };
  }

  /** Format 1 kept event ids without a scope. The first route of their provider takes them over. */
  adopt(provider: Provider, scope: string): Promise<number> {
    const [old, prefix] = [eventKey({ provider }, ''), eventKey({ provider, scope }, '')];
    // Format 1 kept them all for a week.
    const extraMs = Math.max((provider.eventId?.rememberMs ?? 0) - 7 * DAY, 0);
    const sql = `UPDATE OR REPLACE claims SET key = CAST(?1 || substr(key, length(?2) + 1) AS BLOB), expires_at = expires_at + iif(owner IS NULL, ?4, 0)
                 WHERE key >= ?2 AND key < ?3`;
    return this.group.write(() => this.database.run(sql, [prefix, old, `${old.slice(0, -1)};`, extraMs]));
  }

  /** Frees those of the next keys that had expired by `nowMs`, and says whether there were enough to go on at once. */
  sweep(nowMs: number): Promise<boolean> {
    return this.group.write(() => {
      const from = this.#sweptUpTo;
      const next = this.database
        .get('SELECT key FROM claims WHERE key > ? ORDER BY key LIMIT 1 OFFSET ?', [from, SWEEP_STEP_KEYS])
        ?.bytes('key');
      this.#sweptUpTo = next ?? Buffer.alloc(0);
      // No UTF-8 text sorts after the byte FF.
      const range = [from, next ?? Buffer.from([0xff]), nowMs];
      return (
        this.database.run('DELETE FROM claims WHERE key > ? AND key <= ? AND expires_at <= ?', range) >
        SWEEP_STEP_KEYS / 10
      );
    });
  }

  #read(key: string): StoreEntry | undefined {
    if (!this.#stored.has(key)) this.#load([...this.#wanted.add(key)]);
    return this.#unwritten.get(key) ?? this.#stored.get(key);
  }

  #load(keys: readonly string[]): void {
    this.#wanted.clear();
    for (const key of keys) this.#stored.set(key, undefined);
    const sql = `SELECT wanted.key AS position, owner, expires_at
                 FROM json_each(CAST(? AS TEXT)) AS wanted CROSS JOIN claims ON claims.key = CAST(wanted.value AS BLOB)`;
    for (const row of this.database.all(sql, [JSON.stringify(keys.map((key) => key.toWellFormed()))])) {
      const entry = { owner: row.optionalText('owner'), expiresAtMs: row.number('expires_at') };
      this.#stored.set(keys[row.number('position')] ?? '', entry);
    }
  }

  #flush(): void {
    const rows = Array.from(this.#unwritten, ([key, { owner, expiresAtMs }]) => ({
      key,
      owner,
      expires_at: expiresAtMs,
    }));
    this.database.insert('claims', rows, 'INSERT OR REPLACE');
  }

  #reset(): void {
    this.#unwritten.clear();
    this.#stored.clear();
  }
}
