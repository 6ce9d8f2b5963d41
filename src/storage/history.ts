import { type Failure, unavailableFailure } from '../core/errors.ts';
import { MB } from '../core/units.ts';
import type { Outcome, RecordedDelivery } from '../history/delivery.ts';
import { deliveryId, sequenceOf } from '../history/delivery.ts';
import type { StoredRoute } from '../history/stored-route.ts';
import type { Parameter } from './database.ts';
import { type Database, databaseFailure, inList, type Row } from './database.ts';
import { fromRow, WITH_BODY, WITHOUT_BODY } from './delivery-row.ts';
import { NO_ROUTE, Routes } from './routes.ts';
import { hasEveryText, spellingsOf } from './text-search.ts';

export interface HistoryFilter {
  readonly outcomes?: readonly Outcome[];
  /** Names, or patterns with `*`. */
  readonly types?: readonly string[];
  readonly sinceMs?: number;
  readonly untilMs?: number;
  readonly eventIds?: readonly string[];
  readonly providers?: readonly string[];
  /** Paths of routes. */
  readonly routes?: readonly string[];
  /** Plain texts that must all occur: in the body, the headers, the path, the ids or the outcome. */
  readonly search?: readonly string[];
}

const PAGE_ROWS = 500;
const SCAN_ROWS = 200;
const SCAN_BYTES = MB / 2;

const among = (column: string, parameter: string): string =>
  `(${parameter} IS NULL OR CAST(${column} AS TEXT) ${inList(parameter)})`;
const OF_REQUEST = `received_at BETWEEN ?1 AND ?2 AND ${among('outcome', '?3')} AND ${among('provider', '?6')}
  AND +route_id ${inList('?7')}
  AND (?8 IS NULL OR ${hasEveryText('?8')})`;
const OF_EVENT = `${among('event_id', '?5')}
  AND (?4 IS NULL OR EXISTS (SELECT 1 FROM json_each(CAST(?4 AS TEXT)) WHERE CAST(event_type AS TEXT) GLOB value))`;
const MATCHES = `${OF_REQUEST} AND ${OF_EVENT}`;

function damagedDelivery(sequence: number, cause?: unknown): Failure {
  return unavailableFailure(
    'damaged_delivery',
    `${deliveryId(sequence)} is damaged, and cannot be read.`,
    '',
    cause,
  );
}

/** What `listen` received. All of this works while a listener is writing. */
export class History {
  readonly routes: Routes;

  constructor(
    private readonly database: Database,
    /** Only its deliveries are seen, and those with no project. Without it, all are. */
    private readonly project?: string,
  ) {
    this.routes = new Routes(database);
  }

  /** Takes an id of any project, or "latest". */
  find(id: string): RecordedDelivery | undefined {
    const [sequence] = id === 'latest' ? this.sequences({}, 'newest', 1) : [sequenceOf(id)];
    return sequence === undefined ? undefined : this.read(sequence);
  }

  /** `undefined` if it has been trimmed. Throws if it is damaged. */
  read(sequence: number, { withBody = true } = {}): RecordedDelivery | undefined {
    try {
      const row = this.database.get(
        `SELECT ${withBody ? WITH_BODY : WITHOUT_BODY} FROM deliveries WHERE sequence = ?`,
        [sequence],
      );
      return row && this.#fromRow(row);
    } catch (error) {
      throw damagedDelivery(sequence, error);
    }
  }

  /** The newest `limit` that match, a page at a time, so that no read stays open. Later ones are left out. */
  *sequences(
    filter: HistoryFilter,
    first: 'newest' | 'oldest',
    limit = Number.MAX_SAFE_INTEGER,
  ): Generator<number> {
    const parameters = this.#parametersOf(filter);
    const matching = `SELECT sequence FROM deliveries WHERE ${MATCHES} AND sequence BETWEEN ?9 AND ?10 ORDER BY sequence`;
    const query = (end: string, ...more: number[]): number[] =>
      this.#guarded(() => this.database.all(`${matching} ${end}`, [...parameters, ...more])).map((row) =>
        row.number('sequence'),
      );
    let [from, to] = [0, this.#lastSequence()];
    if (first === 'oldest' && limit < to)
      from = query('DESC LIMIT 1 OFFSET ?11', from, to, limit - 1)[0] ?? 0;
    for (let left = limit; left > 0; left -= PAGE_ROWS) {
      const page = query(
        `${first === 'newest' ? 'DESC' : ''} LIMIT ?11`,
        from,
        to,
        Math.min(left, PAGE_ROWS),
      );
      yield* page;
      if (page.length < PAGE_ROWS) return;
      if (first === 'newest') to = Math.min(...page) - 1;
      else from = Math.max(...page) + 1;
    }
  }

  /**
   * One small step of a search, newest first and without bodies, so that a listener can answer in between.
   * `next` is where to go on, until all above `after` has been seen.
   */
  scan(filter: HistoryFilter, before: number, after = 0): { deliveries: RecordedDelivery[]; next?: number } {
    return this.#guarded(() => {
      const sizes = this.database.all(
        `SELECT sequence, size FROM deliveries WHERE sequence > ? AND sequence < ? ORDER BY sequence DESC LIMIT ${SCAN_ROWS}`,
        [after, before],
      );
      let bytes = 0;
      const last =
        sizes.find((row) => {
          bytes += row.number('size');
          return bytes > SCAN_BYTES;
        }) ?? sizes.at(-1);
      if (!last) return { deliveries: [] };
      const next = last.number('sequence');
      const sql = `SELECT ${WITHOUT_BODY} FROM deliveries WHERE ${MATCHES} AND sequence >= ?9 AND sequence < ?10 ORDER BY sequence DESC`;
      return {
        deliveries: this.#readable(this.database.all(sql, [...this.#parametersOf(filter), next, before])),
        next,
      };
    });
  }

  /** How many deliveries this project sees, how many any project has, and how many have ever come. */
  totals(): { seen: number; kept: number; ever: number } {
    const kept = this.#guarded(
      () => this.database.get('SELECT total(count) AS count FROM pools')?.number('count') ?? 0,
    );
    return { seen: kept - this.countOthers(), kept, ever: this.#lastSequence() };
  }

  /** Returns a function that gives the deliveries that have ended since it was last called, without their bodies. */
  follow(filter: HistoryFilter = {}): () => RecordedDelivery[] {
    const select = `SELECT ${WITHOUT_BODY} FROM deliveries WHERE`;
    let last = this.#lastSequence();
    let pending: number[] = [];
    return () =>
      this.#guarded(() => {
        const upTo = this.#lastSequence();
        // An outcome is judged only once there is one.
        const parameters = [...this.#parametersOf({ ...filter, outcomes: [] }), last, upTo];
        const deliveries = this.#readable([
          ...this.database.all(`${select} sequence ${inList()}`, [JSON.stringify(pending)]),
          ...this.database.all(
            `${select} ${MATCHES} AND sequence > ?9 AND sequence <= ?10 ORDER BY sequence`,
            parameters,
          ),
        ]);
        last = upTo;
        pending = deliveries.flatMap(({ id, outcome }) =>
          outcome === 'pending' ? (sequenceOf(id) ?? []) : [],
        );
        return deliveries.filter(
          ({ outcome }) =>
            outcome !== 'pending' && (!filter.outcomes?.length || filter.outcomes.includes(outcome)),
        );
      });
  }

  /**
   * For each event that an app may be owed, its deliveries, newest first. The event that failed first comes first.
   * A rejected delivery has no type or id yet, so those filters let it through.
   */
  owed(filter: HistoryFilter): number[][] {
    const sql = `SELECT json_group_array(sequence) AS sequences FROM owed CROSS JOIN deliveries USING (sequence)
                 WHERE ${OF_REQUEST} AND (outcome = CAST('rejected' AS BLOB) OR ${OF_EVENT}) GROUP BY event_key ORDER BY min(sequence)`;
    return this.#grouped(sql, this.#parametersOf(filter));
  }

  /** As `owed`, for every event that matches. Replays are not events of their own. */
  events(filter: HistoryFilter, providersReusingIds: readonly string[]): number[][] {
    const hasOwnId = `event_id IS NOT NULL AND CAST(provider AS TEXT) NOT ${inList('?9')}`;
    const sql = `SELECT json_group_array(sequence) AS sequences FROM deliveries
                 WHERE ${MATCHES} AND NOT instr(details, CAST('"replayOf":"' AS BLOB))
                 GROUP BY (SELECT CAST(routes.details AS TEXT) ->> 'scope' FROM routes WHERE id = route_id), provider, iif(${hasOwnId}, event_id, sequence)
                 ORDER BY min(sequence)`;
    return this.#grouped(sql, [...this.#parametersOf(filter), JSON.stringify(providersReusingIds)]);
  }

  isOwed(sequence: number): boolean {
    return (
      this.#guarded(() => this.database.get('SELECT sequence FROM owed WHERE sequence = ?', [sequence])) !==
      undefined
    );
  }

  /** How many deliveries this project does not see. */
  countOthers(): number {
    const sql = `SELECT total(count) AS count FROM pools WHERE route_id NOT ${inList()}`;
    return this.#guarded(
      () => this.database.get(sql, [JSON.stringify(this.visibleRoutes())])?.number('count') ?? 0,
    );
  }

  visibleRoutes(paths: readonly string[] = []): number[] {
    const isVisible = ({ project, path }: StoredRoute): boolean =>
      (!this.project || !project || project === this.project) && (paths.length === 0 || paths.includes(path));
    const ids = [...this.#guarded(() => this.routes.all())].flatMap(([id, route]) =>
      isVisible(route) ? [id] : [],
    );
    return paths.length === 0 ? [NO_ROUTE, ...ids] : ids;
  }

  #parametersOf(filter: HistoryFilter): Parameter[] {
    const {
      outcomes = [],
      types = [],
      eventIds = [],
      providers = [],
      sinceMs = 0,
      untilMs = Number.MAX_SAFE_INTEGER,
    } = filter;
    const globs = types.map((pattern) => pattern.replace(/[?[]/g, '[$&]'));
    // What a killed listener left without an answer has not succeeded either.
    const wanted = outcomes.includes('failed') ? [...outcomes, 'pending'] : outcomes;
    const lists = [wanted, globs, eventIds, providers].map((values) =>
      values.length > 0 ? JSON.stringify(values) : undefined,
    );
    return [
      sinceMs,
      untilMs,
      ...lists,
      JSON.stringify(this.visibleRoutes(filter.routes)),
      filter.search?.length ? JSON.stringify(filter.search.map(spellingsOf)) : undefined,
    ];
  }

  #grouped(sql: string, parameters: readonly Parameter[]): number[][] {
    const rows = this.#guarded(() => this.database.all(sql, parameters));
    return rows.map((row) => row.json<number[]>('sequences').sort((left, right) => right - left));
  }

  #lastSequence(): number {
    return this.#guarded(
      () => this.database.get('SELECT last_sequence FROM counters')?.number('last_sequence') ?? 0,
    );
  }

  #fromRow(row: Row): RecordedDelivery {
    return fromRow(row, this.routes.find(row.number('route_id')));
  }

  #readable(rows: readonly Row[]): RecordedDelivery[] {
    return rows.flatMap((row) => {
      try {
        return [this.#fromRow(row)];
      } catch {
        return [];
      }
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
