import { deliveryId, type Outcome, type RecordedDelivery, sequenceOf } from '../history/delivery.ts';
import { type Database, databaseFailure } from './database.ts';
import { DELIVERY_COLUMNS, fromRow } from './delivery-row.ts';

export interface HistoryFilter {
  readonly outcomes?: readonly Outcome[];
  /** Names, or patterns with `*`. */
  readonly types?: readonly string[];
  readonly sinceMs?: number;
  readonly untilMs?: number;
}

const MATCHES_FILTER = `received_at BETWEEN ?1 AND ?2
  AND (?3 IS NULL OR CAST(outcome AS TEXT) IN (SELECT value FROM json_each(CAST(?3 AS TEXT))))
  AND (?4 IS NULL OR EXISTS (SELECT 1 FROM json_each(CAST(?4 AS TEXT)) WHERE CAST(event_type AS TEXT) GLOB value))`;

function parametersOf({
  outcomes = [],
  types = [],
  sinceMs = 0,
  untilMs = Number.MAX_SAFE_INTEGER,
}: HistoryFilter): (number | string | undefined)[] {
  const globs = types.map((pattern) => pattern.replace(/[?[]/g, '[$&]'));
  return [
    sinceMs,
    untilMs,
    ...[outcomes, globs].map((values) => (values.length > 0 ? JSON.stringify(values) : undefined)),
  ];
}

/** What `listen` received. All of this works while a listener is writing. */
export class History {
  constructor(private readonly database: Database) {}

  /** Takes an id or "latest". */
  find(id: string): RecordedDelivery | undefined {
    const sql = `SELECT sequence, ${DELIVERY_COLUMNS} FROM deliveries WHERE sequence = coalesce(?, (SELECT max(sequence) FROM deliveries))`;
    return this.#guarded(
      () => this.database.all(sql, [id === 'latest' ? undefined : (sequenceOf(id) ?? 0)]).map(fromRow)[0],
    );
  }

  /** Newest first, and without bodies. */
  list(limit: number, filter: HistoryFilter = {}): RecordedDelivery[] {
    const sql = `SELECT sequence, ${DELIVERY_COLUMNS.replace('body', "x'' AS body")} FROM deliveries WHERE ${MATCHES_FILTER} ORDER BY sequence DESC LIMIT ?5`;
    return this.#guarded(() => this.database.all(sql, [...parametersOf(filter), limit]).map(fromRow));
  }

  /** Returns a function that gives the deliveries recorded since it was last called, oldest first and without bodies. */
  follow(): () => RecordedDelivery[] {
    const sql = `SELECT sequence, ${DELIVERY_COLUMNS.replace('body', "x'' AS body")} FROM deliveries WHERE sequence > ? ORDER BY sequence`;
    let last = this.database.get('SELECT max(last_sequence) AS last FROM shelves')?.number('last') ?? 0;
    return () => {
      const rows = this.#guarded(() => this.database.all(sql, [last]));
      last = rows.at(-1)?.number('sequence') ?? last;
      return rows.map(fromRow);
    };
  }

  count(filter: HistoryFilter): number {
    const sql = `SELECT count(*) AS count FROM deliveries WHERE ${MATCHES_FILTER}`;
    return this.#guarded(() => this.database.get(sql, parametersOf(filter))?.number('count') ?? 0);
  }

  /** For each event that failed and has not succeeded since, its latest attempt; the event that failed first comes first. */
  unrecovered(filter: HistoryFilter): string[] {
    const sql = `
      SELECT last_failure FROM (
        SELECT min(sequence) AS first_seen,
               max(sequence) FILTER (WHERE outcome = ?5 AND ${MATCHES_FILTER}) AS last_failure,
               max(sequence) FILTER (WHERE outcome != ?5 OR recovered) AS last_success
        FROM deliveries WHERE outcome IN (?5, ?6, ?7) GROUP BY provider, coalesce(event_id, body))
      WHERE last_failure > coalesce(last_success, 0) ORDER BY first_seen`;
    const parameters = [...parametersOf(filter), 'failed', 'accepted', 'duplicate'];
    return this.#guarded(() =>
      this.database.all(sql, parameters).map((row) => deliveryId(row.number('last_failure'))),
    );
  }

  /** Notes that a failed event has reached its app by another way than the listener. */
  markRecovered({ id, provider, eventId }: RecordedDelivery): void {
    const sql =
      'UPDATE deliveries SET recovered = 1 WHERE sequence >= ?1 AND (sequence = ?1 OR (provider = ?2 AND event_id = ?3))';
    this.#guarded(() => this.database.run(sql, [sequenceOf(id), provider, eventId]));
  }

  /** Nonces and event ids stay, or clearing would let old requests be replayed. */
  clear(): number {
    const { database } = this;
    return this.#guarded(() => {
      database.exec('PRAGMA secure_delete = ON');
      const changes = database.transaction(() => {
        database.run('UPDATE shelves SET count = 0, bytes = 0');
        return database.run('DELETE FROM deliveries');
      });
      database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
      return changes;
    });
  }

  #guarded<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      throw databaseFailure(this.database.path, error);
    }
  }
}
