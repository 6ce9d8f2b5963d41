import type { Clock } from '../core/clock.ts';
import type { ClaimResult, Store } from '../receive/store.ts';
import type { Database } from './database.ts';
import type { GroupCommit } from './group-commit.ts';

/** Survives a restart, and can be shared by the processes of one machine. */
export class SqliteStore implements Store {
  constructor(
    private readonly database: Database,
    private readonly group: GroupCommit,
    private readonly clock: Clock,
  ) {}

  claim(key: string, owner: string, lifeMs: number): Promise<ClaimResult> {
    return this.group.write(() => {
      const nowMs = this.clock.now();
      const { changes } = this.database.run(
        `INSERT INTO claims (key, owner, expires_at) VALUES (?1, ?2, ?3)
         ON CONFLICT DO UPDATE SET owner = ?2, expires_at = ?3 WHERE expires_at <= ?4`,
        [key, owner, nowMs + lifeMs, nowMs],
      );
      if (changes > 0) return 'won';
      return this.database.get('SELECT owner FROM claims WHERE key = ?', [key])?.isNull(0)
        ? 'committed'
        : 'held';
    });
  }

  async commit(key: string, lifeMs: number): Promise<void> {
    const sql = 'INSERT OR REPLACE INTO claims (key, owner, expires_at) VALUES (?, NULL, ?)';
    await this.group.write(() => this.database.run(sql, [key, this.clock.now() + lifeMs]));
  }

  async release(key: string, owner: string): Promise<void> {
    await this.group.write(() =>
      this.database.run('DELETE FROM claims WHERE key = ? AND owner = ?', [key, owner]),
    );
  }

  durably<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.group.durably(work);
  }

  /** Frees the space of up to `limit` expired claims, and says whether more may be left. */
  dropExpired(limit: number): Promise<boolean> {
    const sql = 'DELETE FROM claims WHERE key IN (SELECT key FROM claims WHERE expires_at <= ? LIMIT ?)';
    return this.group.write(() => this.database.run(sql, [this.clock.now(), limit]).changes === limit);
  }

  /** The database belongs to whoever opened it, so this only waits for the last writes. */
  async close(): Promise<void> {
    await this.group.durably(async () => undefined).catch(() => undefined);
  }
}
