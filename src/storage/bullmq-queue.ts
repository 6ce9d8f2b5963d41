import type * as Bull from 'bullmq';
import type { Clock } from '../core/clock.ts';
import { SECOND } from '../core/clock.ts';
import { newId } from '../core/ids.ts';
import type { WireRequest } from '../core/request.ts';
import { scopeOf } from '../history/stored-route.ts';
import type {
  Change,
  Fate,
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
import { inTime, type RedisStore } from './redis-store.ts';

const PAGE_JOBS = 100;
const COUNT_EVERY_MS = SECOND / 4;
const UNFINISHED: Bull.JobType[] = ['active', 'waiting', 'delayed'];

interface Data extends Omit<QueuedEvent, 'request'> {
  readonly request: Omit<WireRequest, 'body'> & { readonly bodyBase64: string };
  readonly queuedAtMs: number;
}

/** It changes with each attempt, so it is kept apart from the body. */
type Progress = { readonly attempts?: number; readonly problem?: string };

type BullQueue = Bull.Queue<Data>;

interface StateQueue {
  readonly route: QueueRoute;
  readonly state: JobState;
  readonly queue: BullQueue;
}

const progressOf = ({ progress }: Bull.Job): Progress => (typeof progress === 'object' ? progress : {});

/** Held and dead jobs stand in queues of their own, which nobody works on. */
const nameOf = (path: string, state: JobState): string => `${state} ${encodeURIComponent(path)}`;

function jobOf(job: Bull.Job<Data>): Job {
  const { bodyBase64, ...request } = job.data.request;
  return {
    ...job.data,
    id: job.id ?? '',
    attempts: progressOf(job).attempts ?? 0,
    request: { ...request, body: Buffer.from(bodyBase64, 'base64') },
  };
}

/** The queue on Redis, which all the listeners of a namespace share. */
export class BullEngine implements QueueEngine {
  readonly #queues = new Map<string, BullQueue>();
  readonly #workers: Bull.Worker[] = [];
  #known: Promise<StateQueue[]> | undefined;

  constructor(
    private readonly bull: typeof Bull,
    private readonly options: Pick<Bull.QueueOptions, 'connection' | 'prefix'>,
    private readonly redis: RedisStore,
    private readonly namespace: string,
    private readonly clock: Clock,
    private readonly disconnect: () => void,
  ) {}

  async open({ path }: QueueRoute, maxJobs: number): Promise<Queue> {
    const queue = this.#queue(path, 'waiting');
    const token = newOwner();
    // However often its listeners are killed, a job is never failed for that.
    const settings = {
      autorun: false,
      lockDuration: LEASE_MS,
      stalledInterval: LEASE_MS / 2,
      maxStalledCount: 2 ** 30,
      removeOnComplete: { count: 0 },
    };
    const worker = new this.bull.Worker<Data>(queue.name, null, { ...this.options, ...settings }).on(
      'error',
      () => undefined,
    );
    this.#workers.push(worker);
    await worker.waitUntilReady();
    await worker.startStalledCheckTimer();
    const taken = new WeakMap<Job, Bull.Job<Data>>();
    let size = { count: Promise.resolve(0), added: 0, atMs: Number.NEGATIVE_INFINITY };

    return {
      add: async ({ request: { body, ...request }, ...rest }) => {
        if (performance.now() - size.atMs > COUNT_EVERY_MS)
          size = { count: this.#count(path), added: 0, atMs: performance.now() };
        const known = size;
        if ((await inTime(known.count)) + known.added >= maxJobs) return false;
        known.added += 1;
        const data = {
          ...rest,
          queuedAtMs: rest.receivedAtMs,
          request: { ...request, bodyBase64: body.toString('base64') },
        };
        await inTime(queue.add('event', data, { jobId: newId('job') }));
        return true;
      },

      async take(most) {
        const next = (): Promise<Bull.Job<Data> | undefined> => worker.getNextJob(token, { block: false });
        const first = await inTime(next());
        const found = first
          ? [first, ...(await inTime(Promise.all(Array.from({ length: most - 1 }, next))))]
          : [];
        return found.flatMap((each) => {
          const job = each && jobOf(each);
          if (job) taken.set(job, each);
          return job ?? [];
        });
      },

      async renew(jobs) {
        await inTime(
          worker.extendJobLocks(
            jobs.map(({ id }) => id),
            jobs.map(() => token),
            LEASE_MS,
          ),
        );
      },

      settle: (job, fate) => inTime(this.#settle(path, taken.get(job) as Bull.Job<Data>, fate, token)),
    };
  }

  async tallies(): Promise<Tally[]> {
    const tallies: Tally[] = [];
    for (const { route, state, queue } of await this.#all()) {
      const count = await inTime(queue.getJobCountByTypes(...UNFINISHED));
      if (count === 0) continue;
      const firsts = await inTime(queue.getJobs(UNFINISHED, 0, 0, true));
      tallies.push({
        route,
        state,
        count,
        oldestAtMs: Math.min(this.clock.now(), ...firsts.flatMap((job) => job?.data.queuedAtMs ?? [])),
      });
    }
    return tallies;
  }

  async *entries(route: QueueRoute, state: JobState): AsyncGenerator<QueueEntry> {
    const queue = this.#queue(route.path, state);
    // Jobs move between these lists, so all ids are taken at one moment.
    const ids = await queue.getRanges(UNFINISHED, 0, -1, true);
    for (let start = 0; start < ids.length; start += PAGE_JOBS) {
      for (const job of await Promise.all(
        ids.slice(start, start + PAGE_JOBS).map((id) => queue.getJob(id)),
      )) {
        if (!job) continue;
        const { eventId, eventType, receivedAtMs } = job.data;
        yield {
          id: job.id ?? '',
          route,
          state,
          eventId,
          eventType,
          receivedAtMs,
          attempts: 0,
          ...progressOf(job),
        };
      }
    }
  }

  retry(id: string, { isTrusted }: Retrying): Promise<Change> {
    return this.#change(id, async (job, path, state) => {
      const data = {
        ...job.data,
        queuedAtMs: this.clock.now(),
        vouchedBy: isTrusted ? undefined : job.data.vouchedBy,
      };
      if (state !== 'waiting') {
        await this.#copy(path, 'waiting', id, data, progressOf(job));
        return job.remove();
      }
      await job.updateData(data);
      if (await job.isDelayed()) await job.promote();
    });
  }

  discard(id: string): Promise<Change> {
    return this.#change(id, (job) => job.remove());
  }

  async close(): Promise<void> {
    await inTime(
      Promise.all([
        ...this.#workers.map((worker) => worker.close(true)),
        ...[...this.#queues.values()].map((queue) => queue.close()),
      ]),
    ).catch(() => undefined);
    this.disconnect();
  }

  async #settle(path: string, job: Bull.Job<Data>, fate: Fate, token: string): Promise<void> {
    if (fate.state === 'waiting') {
      await job.updateProgress({ attempts: fate.attempts, problem: fate.problem });
      return job.moveToDelayed(Date.now() + fate.dueAtMs - this.clock.now(), token);
    }
    // A kill between these two leaves it in both places, and never in neither.
    if (fate.state !== 'done')
      await this.#copy(path, fate.state, job.id ?? '', job.data, {
        attempts: fate.attempts,
        problem: fate.problem,
      });
    await job.moveToCompleted(undefined, token, false);
  }

  async #copy(path: string, state: JobState, jobId: string, data: Data, progress: Progress): Promise<void> {
    const copy = await this.#queue(path, state).add('event', data, { jobId });
    // A worker may have finished it already.
    await copy.updateProgress(progress).catch(() => undefined);
  }

  async #change(
    id: string,
    change: (job: Bull.Job<Data>, path: string, state: JobState) => Promise<unknown>,
  ): Promise<Change> {
    this.#known ??= this.#all();
    for (const { route, state, queue } of await this.#known) {
      const job = /^job_\w+$/.test(id) ? await queue.getJob(id) : undefined;
      if (!job) continue;
      if (await job.isActive()) return 'busy';
      return change(job, route.path, state).then(
        () => 'done',
        async (error) =>
          (await job.isActive()) || !(await queue.getJob(id)) ? 'busy' : Promise.reject(error),
      );
    }
    return 'unknown';
  }

  async #all(): Promise<StateQueue[]> {
    return (await queuedPaths(this.redis, this.namespace)).flatMap((path) => {
      const route = { path, scope: scopeOf({ path, namespace: this.namespace }) };
      return JOB_STATES.map((state) => ({ route, state, queue: this.#queue(path, state) }));
    });
  }

  async #count(path: string): Promise<number> {
    await this.redis.call('SADD', pathsKey(this.namespace), path);
    const counts = await Promise.all(
      JOB_STATES.map((state) => this.#queue(path, state).getJobCountByTypes(...UNFINISHED)),
    );
    return counts.reduce((sum, count) => sum + count, 0);
  }

  #queue(path: string, state: JobState): BullQueue {
    const name = nameOf(path, state);
    const queue =
      this.#queues.get(name) ??
      new this.bull.Queue<Data>(name, { ...this.options, streams: { events: { maxLen: 100 } } }).on(
        'error',
        () => undefined,
      );
    this.#queues.set(name, queue);
    return queue;
  }
}

const pathsKey = (namespace: string): string => `${namespace}:queue-paths`;

/** The routes that have ever had a job here. This needs no BullMQ. */
export async function queuedPaths(redis: RedisStore, namespace: string): Promise<string[]> {
  return ((await redis.call('SMEMBERS', pathsKey(namespace))) as string[]).sort();
}
