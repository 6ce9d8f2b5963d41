import type { AttemptRecord, AuditEntry, Timeline } from '../api/sandbox-routes.ts';
import type { Clock } from '../core/clock.ts';
import type { Database } from '../storage/database.ts';

export type SandboxEvent =
  ({ readonly event: 'attempt' } & AttemptRecord) | ({ readonly event: 'audit' } & AuditEntry);

/** Attempts and audit entries: stored, and told to whoever is watching. */
export class Log {
  readonly #watchers = new Set<(event: SandboxEvent) => void>();

  constructor(
    private readonly database: Database,
    private readonly clock: Clock,
  ) {}

  watch(watcher: (event: SandboxEvent) => void): () => void {
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }

  attempt(jobId: string, record: AttemptRecord): void {
    this.database.run('INSERT INTO attempts VALUES (?, ?, ?, ?)', [
      record.atMs,
      jobId,
      record.endpointId,
      JSON.stringify(record),
    ]);
    for (const watcher of this.#watchers) watcher({ event: 'attempt', ...record });
  }

  audit(action: string, summary: string, notified?: string): void {
    const entry: AuditEntry = { atMs: this.clock.now(), action, summary, notified };
    this.database.run('INSERT INTO audit VALUES (?)', [JSON.stringify(entry)]);
    for (const watcher of this.#watchers) watcher({ event: 'audit', ...entry });
  }

  /** The latest, oldest first. */
  attempts({
    limit = -1,
    jobId,
    endpointId,
  }: {
    limit?: number;
    jobId?: string;
    endpointId?: string;
  }): AttemptRecord[] {
    const sql = `SELECT record FROM attempts WHERE (?1 IS NULL OR job_id = ?1) AND (?2 IS NULL OR endpoint_id = ?2)
                 ORDER BY rowid DESC LIMIT ?3`;
    return this.database
      .all(sql, [jobId, endpointId, limit])
      .map((row) => row.json<AttemptRecord>(0))
      .reverse();
  }

  auditEntries(): AuditEntry[] {
    return this.database.all('SELECT entry FROM audit ORDER BY rowid').map((row) => row.json<AuditEntry>(0));
  }

  dropAttemptsBefore(timeMs: number): void {
    this.database.run('DELETE FROM attempts WHERE at < ?', [timeMs]);
  }

  async timelineOf(work: () => Promise<unknown>): Promise<Timeline> {
    const attempts: AttemptRecord[] = [];
    const audit: AuditEntry[] = [];
    const stop = this.watch((event) =>
      event.event === 'attempt' ? attempts.push(event) : audit.push(event),
    );
    await work().finally(stop);
    return { nowMs: this.clock.now(), attempts, audit };
  }
}
