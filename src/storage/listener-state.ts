import { type Clock, SECOND } from '../core/clock.ts';
import { deliveryId, type Journal } from '../receive/delivery.ts';
import type { Store } from '../receive/store.ts';
import { openDatabase } from './database.ts';
import { GroupCommit } from './group-commit.ts';
import { History } from './history.ts';
import { MemoryStore } from './memory-store.ts';
import { SqliteStore } from './sqlite-store.ts';
import { STATE_SCHEMA, stateFilePath } from './state-file.ts';

const TIDY_EVERY_MS = SECOND;
const TIDY_STEP_ROWS = 500;

export interface ListenerState {
  readonly store: Store;
  readonly journal: Journal;
  close(): Promise<void>;
}

export function memoryState(clock: Clock): ListenerState {
  const store = new MemoryStore(clock);
  let sequence = 0;
  const journal: Journal = { record: async () => deliveryId(++sequence), amend: async () => undefined };
  return { store, journal, close: () => store.close() };
}

export async function sqliteState(stateDir: string, clock: Clock): Promise<ListenerState> {
  const database = await openDatabase(stateFilePath(stateDir), STATE_SCHEMA);
  const group = new GroupCommit(database);
  const store = new SqliteStore(database, group, clock);
  const history = new History(database);
  const tidying = setInterval(() => store.dropExpired(TIDY_STEP_ROWS).catch(() => undefined), TIDY_EVERY_MS);
  return {
    store,
    journal: {
      record: (delivery) => group.write(() => history.add(delivery)),
      amend: (delivery) => group.write(() => history.amend(delivery)),
    },
    async close() {
      clearInterval(tidying);
      await store.close();
      database.close();
    },
  };
}
