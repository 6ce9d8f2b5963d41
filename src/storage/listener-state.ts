import { randomBytes } from 'node:crypto';
import { existsSync, rmSync, statSync, writeFileSync } from 'node:fs';
import type { Clock } from '../core/clock.ts';
import { SECOND, systemClock } from '../core/clock.ts';
import { MB } from '../core/units.ts';
import type { Journal } from '../history/delivery.ts';
import { deliveryId } from '../history/delivery.ts';
import type { HistoryLimits, StoredRoute } from '../history/stored-route.ts';
import { ANY_PATH, DEFAULT_HISTORY_LIMITS } from '../history/stored-route.ts';
import type { Provider } from '../providers/provider.ts';
import type { QueueEngine } from '../queue/job.ts';
import { createMemoryStore } from '../receive/memory-store.ts';
import type { Store } from '../receive/store.ts';
import { databaseFailure, IN_MEMORY, openDatabase } from './database.ts';
import type { WriteBuffer } from './group-commit.ts';
import { GroupCommit } from './group-commit.ts';
import { History } from './history.ts';
import { HistoryWriter } from './history-writer.ts';
import { OWNER_ONLY } from './private-files.ts';
import type { RedisStore } from './redis-store.ts';
import { Routes } from './routes.ts';
import { SqliteClaims } from './sqlite-claims.ts';
import { SqliteQueue } from './sqlite-queue.ts';
import { reservePath, STATE_SCHEMA, stateFilePath } from './state-file.ts';
import { steadyTime } from './steady-time.ts';
import { excesses, trimStep } from './trim.ts';

const TIDY_EVERY_MS = SECOND / 2;
const RESERVE_BYTES = 2 * MB;

export interface RouteState {
  readonly store: Store;
  /** What the store keeps this route's event ids under. */
  readonly scope: string;
  readonly journal: Journal;
}

export interface ListenerState {
  /** `isListening` is false for a replay, which takes over no old event ids. */
  openRoute(route: StoredRoute, provider: Provider, isListening?: boolean): Promise<RouteState>;
  close(): Promise<void>;
}

export interface StoredState extends ListenerState {
  readonly store: Store;
  readonly queue: QueueEngine;
  historyOf(project: string | undefined): History;
  /** The event of this delivery is no longer owed, unless `successor` now stands for it. */
  settle(id: string, successor?: string): Promise<void>;
}

/** Keeps no history. */
export function memoryState(clock: Clock): ListenerState {
  const store = createMemoryStore(clock);
  let sequence = 0;
  const journal: Journal = { record: async () => deliveryId(++sequence), amend: async () => undefined };
  return { openRoute: async ({ scope }) => ({ store, scope, journal }), close: async () => undefined };
}

function keepReserve(stateDir: string): void {
  const path = reservePath(stateDir);
  try {
    if (!existsSync(path)) writeFileSync(path, randomBytes(RESERVE_BYTES), { mode: OWNER_ONLY });
  } catch {
    rmSync(path, { force: true });
  }
}

/** A deleted file still takes writes, and nobody could ever read them. */
function presenceCheck(path: string): WriteBuffer {
  const { ino } = statSync(path);
  return {
    flush() {
      if (statSync(path, { throwIfNoEntry: false })?.ino !== ino)
        throw new Error(`${path} has been deleted or replaced, so this needs a restart`);
    },
    reset: () => undefined,
  };
}

/** Without a folder, the database is in memory. */
export async function sqliteState(stateDir: string | undefined, clock: Clock): Promise<StoredState> {
  const path = stateDir === undefined ? IN_MEMORY : stateFilePath(stateDir);
  const database = await openDatabase(path, STATE_SCHEMA);
  const forCheckpoints = stateDir === undefined ? undefined : await openDatabase(path, STATE_SCHEMA);
  const group = new GroupCommit(database);
  if (stateDir !== undefined) {
    keepReserve(stateDir);
    group.buffers.push(presenceCheck(path));
  }
  const claims = new SqliteClaims(database, group, clock);
  const writer = new HistoryWriter(database, group);
  const routes = new Routes(database);
  const newest = database.get('SELECT received_at FROM deliveries ORDER BY sequence DESC LIMIT 1');
  const now = steadyTime(clock, newest?.number('received_at'));
  // Nobody recorded the limits that old rows were kept under, so they get the more generous of ours and the default.
  let oldRowLimits: HistoryLimits | undefined;
  const limitsFor = (routeId: number): HistoryLimits | undefined =>
    routes.find(routeId)?.limits ?? oldRowLimits;
  let isOpen = true;
  let tidying: Promise<void> | undefined;

  /** One small step to a transaction, so that requests are served in between. */
  async function tidy(): Promise<void> {
    const trim = (): Promise<boolean> =>
      group.write(() =>
        excesses(database, limitsFor, now())
          .slice(0, 1)
          .some((excess) => trimStep(database, excess) > 0),
      );
    for (const step of [trim, () => claims.sweep(now())]) {
      for (let hasMore = true; isOpen && hasMore; ) {
        // A step that fails is tried again later.
        hasMore = await group.durably(step).catch(() => false);
        if (hasMore && forCheckpoints && performance.now() > checkpointDueAt) await checkpoint();
      }
    }
    await checkpoint();
    tidying = undefined;
  }
  let checkpointDueAt = 0;
  async function checkpoint(): Promise<void> {
    if (forCheckpoints) await group.checkpoint(forCheckpoints);
    checkpointDueAt = performance.now() + TIDY_EVERY_MS;
  }
  const stopTidying = systemClock.repeat(TIDY_EVERY_MS, () => {
    tidying ??= tidy();
  });

  return {
    store: claims.store,
    queue: new SqliteQueue(database, group, routes, clock),
    historyOf: (project) => new History(database, project),
    settle: (id, successor) => group.durably(() => writer.settle(id, successor)),

    async openRoute(route, provider, isListening = true) {
      const id = await group
        .durably(async () => {
          if (isListening && route.store === undefined) await claims.adopt(provider, route.scope);
          return group.write(() => routes.register(route));
        })
        .catch((error) => Promise.reject(databaseFailure(path, error)));
      const most = (key: keyof HistoryLimits): number =>
        Math.max(route.limits[key], DEFAULT_HISTORY_LIMITS[key]);
      if (isListening) oldRowLimits = { count: most('count'), bytes: most('bytes'), ageMs: most('ageMs') };
      return { store: claims.store, scope: route.scope, journal: writer.journalFor(id, route.scope) };
    },

    async close() {
      isOpen = false;
      stopTidying();
      await tidying;
      await checkpoint();
      await group.idle();
      forCheckpoints?.close();
      database.close();
    },
  };
}

/** Nonces and event ids in a store that other machines share, and the history still in the local file. */
export function withSharedStore(
  { store: local, journal }: RouteState,
  store: RedisStore,
  route: StoredRoute,
): RouteState {
  const durably = local.durably as NonNullable<Store['durably']>;
  // The namespace is in every key already, so only a path is left to tell routes apart.
  const scope = route.path === ANY_PATH ? '' : route.scope;
  return {
    store,
    scope,
    // On disk before the event is marked as processed there, or a crash in between would lose it.
    journal: {
      record: (delivery) => durably(() => journal.record(delivery)),
      amend: (delivery) => durably(() => journal.amend(delivery)),
    },
  };
}
