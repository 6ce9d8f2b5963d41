import type { Clock } from '../core/clock.ts';
import { parseJson } from '../core/json.ts';
import type { WireRequest } from '../core/request.ts';
import { scopeOf } from '../history/stored-route.ts';
import type {
  Change,
  Job,
  JobState,
  Queue,
  QueuedEvent,
  QueueEngine,
  QueueEntry,
  QueueRoute,
  Retrying,
  Tally,
} from '../queue/job.ts';
import { JOB_STATES } from '../queue/job.ts';
import { LEASE_MS } from '../receive/checks.ts';
import { newOwner } from '../receive/store.ts';
import type { Parameter, Row } from './database.ts';
import { type Database, inList, LARGE_BODY_BYTES } from './database.ts';
import type { GroupCommit } from './group-commit.ts';
import type { Routes } from './routes.ts';

const PAGE_ROWS = 500;
const ID_PREFIX = 'job_';
const WAITING = JOB_STATES.indexOf('waiting');

type Details = Omit<QueuedEvent, 'request' | 'vouchedBy'> & { readonly request: Omit<WireRequest, 'body'> };

const numberOf = (id: string): number => Number(/^(?:job_)?(\d{1,15})$/.exec(id)?.[1] ?? -1);

function jobOf(row: Row): Job {
  const details = row.json<Details>('details');
  return {
    ...details,
    id: ID_PREFIX + row.number('id'),
    request: { ...details.request, body: row.bytes('body') },
    vouchedBy: row.optionalText('vouched_by'),
    queuedAtMs: row.number('queued_at'),
    attempts: row.number('attempts'),
  };
}

/** The queue in `state.db`. A job joins the transaction that records its delivery and marks its event. */
export class SqliteQueue implements QueueEngine {
  readonly #owner = newOwner();
  #unwritten: Record<string, Parameter>[] = [];
  #delivered: number[] = [];
  #storedCount: number | undefined;
  readonly #moved = new Map<string, string>();

  constructor(
    private readonly database: Database,
    private readonly group: GroupCommit,
    private readonly routes: Routes,
    private readonly clock: Clock,
  ) {
    group.buffers.push({ flush: () => this.#flush(), reset: () => this.#reset() });
  }

  async open({ scope }: QueueRoute, maxJobs: number): Promise<Queue> {
    const { database, group, clock } = this;
    const due = `SELECT id FROM jobs WHERE scope = ?1 AND state = ${WAITING} AND due_at <= ?2 ORDER BY due_at LIMIT ?3`;
    return {
      add: ({ request: { body, ...request }, vouchedBy, ...rest }) =>
        group.write(() => {
          this.#storedCount ??= database.get('SELECT jobs FROM counters')?.number('jobs') ?? 0;
          if (this.#storedCount + this.#unwritten.length >= maxJobs) return false;
          const details = JSON.stringify({ ...rest, request } satisfies Details);
          this.#unwritten.push({
            scope,
            due_at: rest.receivedAtMs,
            queued_at: rest.receivedAtMs,
            vouched_by: vouchedBy,
            details,
            body,
          });
          if (body.length > LARGE_BODY_BYTES) this.#flush();
          return true;
        }),

      take: async (most) => {
        // An idle listener only reads, and so never holds the others up.
        if (this.#unwritten.length === 0 && !database.get(due, [scope, clock.now(), 1])) return [];
        const rows = await this.#durably(() => {
          this.#flush();
          const sql = `UPDATE jobs SET owner = ?4, due_at = ?2 + ${LEASE_MS} WHERE id IN (${due}) RETURNING id, queued_at, attempts, vouched_by, details, body`;
          return database.all(sql, [scope, clock.now(), most, this.#owner]);
        });
        return rows.flatMap((row) => this.#readable(row));
      },

      renew: async (jobs) => {
        const ids = JSON.stringify(jobs.map(({ id }) => numberOf(id)));
        await this.#durably(() =>
          database.run(`UPDATE jobs SET due_at = ? WHERE owner = ? AND id ${inList()}`, [
            clock.now() + LEASE_MS,
            this.#owner,
            ids,
          ]),
        );
      },

      settle: async ({ id }, fate) => {
        await this.#durably(() => {
          if (fate.state === 'done') return this.#delivered.push(numberOf(id));
          const values = [
            JOB_STATES.indexOf(fate.state),
            'dueAtMs' in fate ? fate.dueAtMs : 0,
            fate.attempts,
            fate.problem,
          ];
          return database.run(
            'UPDATE jobs SET owner = NULL, state = ?, due_at = ?, attempts = ?, problem = ? WHERE id = ? AND owner = ?',
            [...values, numberOf(id), this.#owner],
          );
        });
      },
    };
  }

  async tallies(): Promise<Tally[]> {
    const routes = [...this.routes.all().values()];
    const rows = this.database.all(
      'SELECT scope, state, count(*) AS count, min(queued_at) AS oldest FROM jobs GROUP BY scope, state',
    );
    return rows.map((row) => ({
      route: routes.findLast(({ scope }) => scope === row.text('scope')) ?? {
        scope: row.text('scope'),
        path: '',
      },
      state: JOB_STATES[row.number('state')] ?? 'dead',
      count: row.number('count'),
      oldestAtMs: row.number('oldest'),
    }));
  }

  async *entries(route: QueueRoute, state: JobState): AsyncGenerator<QueueEntry> {
    const sql = `SELECT id, attempts, problem, details FROM jobs WHERE id > ? AND +scope = ? AND +state = ? ORDER BY id LIMIT ${PAGE_ROWS}`;
    for (let after = 0, rows: Row[] | undefined; rows?.length !== 0; ) {
      rows = this.database.all(sql, [after, route.scope, JOB_STATES.indexOf(state)]);
      for (const row of rows) {
        after = row.number('id');
        const {
          eventId,
          eventType,
          receivedAtMs = 0,
        } = (parseJson(row.bytes('details')) ?? {}) as Partial<Details>;
        yield {
          id: ID_PREFIX + after,
          route,
          state,
          eventId,
          eventType,
          receivedAtMs,
          attempts: row.number('attempts'),
          problem: row.optionalText('problem'),
        };
      }
    }
  }

  retry(id: string, { isTrusted, target }: Retrying): Promise<Change> {
    return this.#change(id, (scope) => {
      const sql = `UPDATE jobs SET state = ${WAITING}, owner = NULL, due_at = ?1, queued_at = ?1, scope = ?2, vouched_by = iif(?3, NULL, vouched_by) WHERE id = ?4`;
      this.database.run(sql, [
        this.clock.now(),
        target === undefined ? scope : this.#scopeFor(scope, target),
        Number(isTrusted),
        numberOf(id),
      ]);
    });
  }

  discard(id: string): Promise<Change> {
    return this.#change(id, () => this.#delivered.push(numberOf(id)));
  }

  async close(): Promise<void> {
    await this.group.idle();
  }

  #scopeFor(scope: string, target: string): string {
    const known = this.#moved.get(`${scope} ${target}`);
    const from = known
      ? undefined
      : [...this.routes.all().values()].findLast((route) => route.scope === scope);
    if (!from) return known ?? scope;
    const moved = { ...from, target, scope: scopeOf({ ...from, target }) };
    if (![...this.routes.all().values()].some((route) => route.scope === moved.scope))
      this.routes.register(moved);
    this.#moved.set(`${scope} ${target}`, moved.scope);
    return moved.scope;
  }

  #change(id: string, change: (scope: string) => unknown): Promise<Change> {
    return this.#durably((): Change => {
      const row = this.database.get(
        'SELECT scope, owner IS NOT NULL AND due_at > ? AS is_busy FROM jobs WHERE id = ?',
        [this.clock.now(), numberOf(id)],
      );
      if (!row || row.number('is_busy')) return row ? 'busy' : 'unknown';
      change(row.text('scope'));
      return 'done';
    });
  }

  /** A damaged job must not take those beside it down. */
  #readable(row: Row): Job[] {
    try {
      return [jobOf(row)];
    } catch {
      const sql = `UPDATE jobs SET owner = NULL, state = ${JOB_STATES.indexOf('dead')}, problem = ? WHERE id = ?`;
      this.#durably(() => this.database.run(sql, ['it is damaged', row.number('id')])).catch(() => undefined);
      return [];
    }
  }

  #durably<Result>(statements: () => Result): Promise<Result> {
    return this.group.durably(() => this.group.write(statements));
  }

  #flush(): void {
    const { database } = this;
    if (this.#unwritten.length + this.#delivered.length === 0) return;
    database.insert('jobs', this.#unwritten);
    const gone =
      this.#delivered.length > 0
        ? database.run(`DELETE FROM jobs WHERE id ${inList()}`, [JSON.stringify(this.#delivered)])
        : 0;
    database.run('UPDATE counters SET jobs = jobs + ?', [this.#unwritten.length - gone]);
    this.#reset();
  }

  #reset(): void {
    this.#unwritten = [];
    this.#delivered = [];
    this.#storedCount = undefined;
  }
}
