import { type Clock, SECOND } from '../core/clock.ts';
import { deliveryId, type Journal } from '../history/delivery.ts';
import { createMemoryStore } from '../receive/memory-store.ts';
import type { Store } from '../receive/store.ts';
import { IN_MEMORY, openDatabase } from './database.ts';
import { GroupCommit } from './group-commit.ts';
import { History } from './history.ts';
import { DEFAULT_HISTORY_LIMITS, type HistoryLimits, HistoryWriter } from './history-writer.ts';
import type { RedisStore } from './redis-store.ts';
import { SqliteClaims } from './sqlite-claims.ts';
import { STATE_SCHEMA, stateFilePath } from './state-file.ts';

const TIDY_EVERY_MS = SECOND / 2;

export interface ListenerState {
  readonly store: Store;
  readonly journal: Journal;
  /** Absent where no history is kept. */
  readonly history?: History;
  close(): Promise<void>;
}

export function memoryState(clock: Clock): ListenerState {
  const store = createMemoryStore(clock);
  let sequence = 0;
  const journal: Journal = { record: async () => deliveryId(++sequence), amend: async () => undefined };
  return { store, journal, close: async () => undefined };
}

/** Without a folder, the database is in memory. */
export async function sqliteState(
  stateDir: string | undefined,
  clock: Clock,
  limits: HistoryLimits = DEFAULT_HISTORY_LIMITS,
): Promise<ListenerState> {
  const database = await openDatabase(
    stateDir === undefined ? IN_MEMORY : stateFilePath(stateDir),
    STATE_SCHEMA,
  );
  const group = new GroupCommit(database);
  const claims = new SqliteClaims(database, group, clock);
  const journal = new HistoryWriter(database, group, clock, limits);
  let isOpen = true;
  let tidying: Promise<void> | undefined;

  /** One small step to a transaction, so that requests are served in between. A failed step is tried again later. */
  async function tidy(): Promise<void> {
    for (const step of [() => journal.trim(), () => claims.sweep(clock.now())]) {
      while (isOpen && (await group.durably(step).catch(() => false)));
    }
    tidying = undefined;
  }
  const timer = setInterval(() => {
    tidying ??= tidy();
  }, TIDY_EVERY_MS);

  return {
    store: claims.store,
    journal,
    history: new History(database),
    async close() {
      isOpen = false;
      clearInterval(timer);
      await tidying;
      await group.idle();
      database.close();
    },
  };
}

/** Nonces and event ids in a store that other machines share, and the history still in the local file. */
export function withSharedStore(local: ListenerState, store: RedisStore): ListenerState {
  const durably = local.store.durably as NonNullable<Store['durably']>;
  const journal: Journal = {
    // On disk before the event is marked as processed there, or a crash in between would lose it.
    record: (delivery) => durably(() => local.journal.record(delivery)),
    amend: (delivery) => durably(() => local.journal.amend(delivery)),
  };
  return { store, journal, history: local.history, close: () => store.close().then(local.close) };
}
