import { createHash } from 'node:crypto';
import { checkOf, isUnsigned, isWrongSecret } from '../core/checks.ts';
import type { Delivery, Journal, RecordedDelivery } from '../history/delivery.ts';
import { deliveryId, sequenceOf } from '../history/delivery.ts';
import type { Database, Parameter } from './database.ts';
import { LARGE_BODY_BYTES } from './database.ts';
import { toRow } from './delivery-row.ts';
import type { GroupCommit } from './group-commit.ts';
import { POOLS } from './state-file.ts';

const { noise, events, undelivered } = POOLS;

function sizeOf(row: Record<string, Parameter>): number {
  return Object.values(row).reduce<number>(
    (sum, value) => sum + (typeof value === 'number' ? 8 : (value?.length ?? 0)),
    0,
  );
}

function poolOf(delivery: Delivery): number {
  if (isUnsigned(delivery)) return noise;
  if (delivery.outcome === 'accepted' || delivery.outcome === 'queued') return events;
  if (delivery.outcome !== 'failed' && delivery.outcome !== 'pending') return noise;
  return isOwed(delivery) ? undelivered : events;
}

/** A rejection counts where a wrong or missing secret, or our own trouble, may have turned a genuine event away. */
function isOwed(delivery: Delivery): boolean {
  const { outcome, status } = delivery;
  if (outcome === 'failed' || outcome === 'pending') return checkOf(delivery, 'dedupe').code !== 'repeat';
  return (
    outcome === 'rejected' &&
    (isWrongSecret(delivery) || (status === 503 && checkOf(delivery, 'dedupe').code !== 'in_progress'))
  );
}

/** Without an id, only a verified request that is the same to the byte counts as the same event. */
function eventKeyOf(scope: string, delivery: Delivery, sequence: number): string {
  const { provider, dedupeId, request } = delivery;
  if (isUnsigned(delivery)) return String(sequence);
  const content = (): string =>
    createHash('sha256').update(`${request.method} ${request.url} `).update(request.body).digest('base64url');
  return `${scope} ${provider} ${dedupeId === undefined ? content() : `id ${dedupeId}`}`;
}

type NewRow = Record<string, Parameter> & { route_id: number; pool: number; size: number };

/** Writes deliveries, and keeps track of the events that an app is still owed. */
export class HistoryWriter {
  #unwritten: NewRow[] = [];
  #unwrittenOwed: { sequence: number; event_key: string }[] = [];
  #lastSequence: number | undefined;

  constructor(
    private readonly database: Database,
    private readonly group: GroupCommit,
  ) {
    group.buffers.push({ flush: () => this.#flush(), reset: () => this.#reset() });
  }

  journalFor(routeId: number, scope: string): Journal {
    return {
      record: (delivery) => this.#record(routeId, scope, delivery),
      amend: (delivery) => this.#amend(scope, delivery),
    };
  }

  /** The event of this delivery is no longer owed, unless `successor` now stands for it under the same key. */
  settle(id: string, successor?: string): Promise<void> {
    return this.group.write(() => {
      const [key, kept] = [id, successor].map((each) => this.#keyOf(sequenceOf(each ?? '')));
      if (key !== undefined && key !== kept) this.#settle(key);
    });
  }

  #record(routeId: number, scope: string, delivery: Delivery): Promise<string> {
    const row = toRow(delivery);
    return this.group.write(() => {
      // Read anew in each transaction, since another listener may share the file.
      this.#lastSequence ??=
        this.database.get('SELECT last_sequence FROM counters')?.number('last_sequence') ?? 0;
      const sequence = ++this.#lastSequence;
      this.#unwritten.push({
        sequence,
        route_id: routeId,
        pool: poolOf(delivery),
        size: sizeOf(row),
        ...row,
      });
      if (isOwed(delivery))
        this.#unwrittenOwed.push({ sequence, event_key: eventKeyOf(scope, delivery, sequence) });
      if (delivery.request.body.length > LARGE_BODY_BYTES) this.#flush();
      return deliveryId(sequence);
    });
  }

  #amend(scope: string, delivery: RecordedDelivery): Promise<void> {
    const { database } = this;
    const { outcome, details } = toRow(delivery);
    const sequence = sequenceOf(delivery.id) ?? 0;
    const pool = poolOf(delivery);
    return this.group.write(() => {
      database.run('UPDATE deliveries SET outcome = ?, details = ?, pool = ? WHERE sequence = ?', [
        outcome,
        details,
        pool,
        sequence,
      ]);
      const key = eventKeyOf(scope, delivery, sequence);
      if (outcome === 'accepted') this.#settle(key);
      // One failure is enough to keep an event. The earlier ones may now be trimmed.
      else if (pool === undelivered)
        database.run(
          `UPDATE deliveries SET pool = ${noise} WHERE +pool = ${undelivered} AND sequence IN (SELECT sequence FROM owed WHERE event_key = ? AND sequence < ?)`,
          [key, sequence],
        );
    });
  }

  #keyOf(sequence: number | undefined): string | undefined {
    return this.database.get('SELECT event_key FROM owed WHERE sequence = ?', [sequence])?.text('event_key');
  }

  #settle(key: string): void {
    const ofEvent = 'FROM owed WHERE event_key = ?';
    this.database.run(
      `UPDATE deliveries SET pool = ${events} WHERE +pool = ${undelivered} AND sequence IN (SELECT sequence ${ofEvent})`,
      [key],
    );
    this.database.run(`DELETE ${ofEvent}`, [key]);
  }

  #flush(): void {
    const { database } = this;
    if (this.#unwritten.length === 0) return;
    database.insert('deliveries', this.#unwritten);
    database.insert('owed', this.#unwrittenOwed);
    const added = JSON.stringify(this.#unwritten.map(({ route_id, pool, size }) => [route_id, pool, size]));
    database.run(
      `UPDATE pools SET count = count + added.more, bytes = bytes + added.size
       FROM (SELECT value ->> 0 AS route, value ->> 1 AS kind, count(*) AS more, sum(value ->> 2) AS size FROM json_each(CAST(? AS TEXT)) GROUP BY 1, 2) AS added
       WHERE route_id = added.route AND pool = added.kind`,
      [added],
    );
    database.run('UPDATE counters SET last_sequence = ?', [this.#lastSequence]);
    this.#unwritten = [];
    this.#unwrittenOwed = [];
  }

  #reset(): void {
    this.#unwritten = [];
    this.#unwrittenOwed = [];
    this.#lastSequence = undefined;
  }
}
