import { type Clock, DAY } from '../core/clock.ts';
import { KB, MB } from '../core/units.ts';
import {
  type Delivery,
  deliveryId,
  type Journal,
  type RecordedDelivery,
  sequenceOf,
} from '../history/delivery.ts';
import type { Database, Parameter } from './database.ts';
import { DELIVERY_COLUMNS, toRow } from './delivery-row.ts';
import type { GroupCommit } from './group-commit.ts';

export interface HistoryLimits {
  readonly count: number;
  readonly bytes: number;
  readonly ageMs: number;
}

export const DEFAULT_HISTORY_LIMITS: HistoryLimits = { count: 100_000, bytes: KB * MB, ageMs: 30 * DAY };

// Events have a shelf to themselves. What anyone can send in any amount (rejections, handshakes, copies
// of a captured request) shares a smaller one, and so can never push an event out.
const [NOISE, EVENTS] = [0, 1];
const NOISE_SHARE = 0.1;
const TRIM_STEP_ROWS = 256;
const TRIM_STEP_BYTES = 8 * MB;

function shelfOf({ outcome }: Delivery): number {
  return outcome === 'accepted' || outcome === 'failed' || outcome === 'filtered' ? EVENTS : NOISE;
}

function sizeOf(row: Record<string, Parameter>): number {
  return Object.values(row).reduce<number>(
    (sum, value) => sum + (typeof value === 'number' ? 8 : (value?.length ?? 0)),
    0,
  );
}

export class HistoryWriter implements Journal {
  #unwritten: { sequence: number; shelf: number; size: number }[] = [];
  #lastSequence: number | undefined;

  constructor(
    private readonly database: Database,
    private readonly group: GroupCommit,
    private readonly clock: Clock,
    private readonly limits: HistoryLimits,
  ) {
    group.buffers.push({ flush: () => this.#flush(), reset: () => this.#reset() });
  }

  record(delivery: Delivery): Promise<string> {
    const row = toRow(delivery);
    return this.group.write(() => {
      // Read anew in each transaction, since another listener may share the file.
      this.#lastSequence ??=
        this.database.get('SELECT max(last_sequence) AS last FROM shelves')?.number('last') ?? 0;
      this.#lastSequence += 1;
      this.#unwritten.push({
        sequence: this.#lastSequence,
        shelf: shelfOf(delivery),
        size: sizeOf(row),
        ...row,
      });
      return deliveryId(this.#lastSequence);
    });
  }

  async amend(delivery: RecordedDelivery): Promise<void> {
    const sql = `UPDATE deliveries SET (${DELIVERY_COLUMNS}) = (?, ?, ?, ?, ?, ?, ?) WHERE sequence = ?`;
    await this.group.write(() =>
      this.database.run(sql, [...Object.values(toRow(delivery)), sequenceOf(delivery.id)]),
    );
  }

  /** Drops a few of the oldest deliveries that are past a limit, and says whether more may be. */
  trim(): Promise<boolean> {
    return this.group.write(() =>
      [this.#trimShelf(NOISE, NOISE_SHARE), this.#trimShelf(EVENTS, 1)].includes(true),
    );
  }

  #trimShelf(shelf: number, share: number): boolean {
    const { database, limits } = this;
    const totals = database.get('SELECT count, bytes FROM shelves WHERE shelf = ?', [shelf]);
    const excessCount = (totals?.number('count') ?? 0) - Math.ceil(limits.count * share);
    const excessBytes = (totals?.number('bytes') ?? 0) - limits.bytes * share;
    const oldest = database.get(
      `SELECT count(*) AS count, total(size) AS bytes, max(sequence) AS last FROM (
         SELECT sequence, size, received_at, row_number() OVER so_far AS position, sum(size) OVER so_far - size AS before
         FROM (SELECT sequence, size, received_at FROM deliveries WHERE shelf = ?1 ORDER BY sequence LIMIT ?2)
         WINDOW so_far AS (ORDER BY sequence))
       WHERE (position <= ?3 OR before < ?4 OR received_at < ?5) AND before < ?6`,
      [shelf, TRIM_STEP_ROWS, excessCount, excessBytes, this.clock.now() - limits.ageMs, TRIM_STEP_BYTES],
    );
    if (!oldest?.number('count')) return false;
    const gone = 'FROM deliveries WHERE shelf = ?1 AND sequence <= ?2';
    const parameters = [shelf, oldest.number('last')];
    database.run(
      `UPDATE shelves SET (count, bytes) = (SELECT shelves.count - count(*), bytes - sum(size) ${gone}) WHERE shelf = ?1`,
      parameters,
    );
    database.run(`DELETE ${gone}`, parameters);
    return oldest.number('count') === TRIM_STEP_ROWS || oldest.number('bytes') >= TRIM_STEP_BYTES;
  }

  #flush(): void {
    this.database.insert('deliveries', this.#unwritten);
    for (const shelf of [NOISE, EVENTS]) {
      const added = this.#unwritten.filter((row) => row.shelf === shelf);
      if (added.length === 0) continue;
      const sql =
        'UPDATE shelves SET count = count + ?, bytes = bytes + ?, last_sequence = ? WHERE shelf = ?';
      this.database.run(sql, [
        added.length,
        added.reduce((sum, row) => sum + row.size, 0),
        this.#lastSequence,
        shelf,
      ]);
    }
  }

  #reset(): void {
    this.#unwritten = [];
    this.#lastSequence = undefined;
  }
}
