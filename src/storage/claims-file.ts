import type { Clock } from '../core/clock.ts';
import type { Store } from '../receive/store.ts';
import type { Schema } from './database.ts';
import { openDatabase } from './database.ts';
import { GroupCommit } from './group-commit.ts';
import { SqliteClaims } from './sqlite-claims.ts';
import { steadyTime } from './steady-time.ts';

const TIDY_EVERY_CALLS = 200;

const CLAIMS_SCHEMA: Schema = {
  applicationId: 0x524c4333,
  isShared: true,
  migrations: [
    'CREATE TABLE claims (key BLOB PRIMARY KEY, owner BLOB, expires_at INTEGER NOT NULL) STRICT, WITHOUT ROWID',
  ],
};

interface OpenFile {
  run<Result>(step: (store: Store) => Promise<Result>): Promise<Result>;
  close(): Promise<void>;
}

async function open(path: string, clock: Clock): Promise<OpenFile> {
  const [database, forCheckpoints] = [
    await openDatabase(path, CLAIMS_SCHEMA),
    await openDatabase(path, CLAIMS_SCHEMA),
  ];
  const group = new GroupCommit(database);
  const claims = new SqliteClaims(database, group, clock);
  const now = steadyTime(clock, undefined);
  let calls = 0;
  return {
    async run(step) {
      // With no timer to do it, the calls themselves tidy up.
      if (calls++ % TIDY_EVERY_CALLS === 0) {
        await group.checkpoint(forCheckpoints);
        await group.durably(() => claims.sweep(now())).catch(() => undefined);
      }
      return group.durably(() => step(claims.store));
    },
    async close() {
      await group.checkpoint(forCheckpoints);
      await group.idle();
      forCheckpoints.close();
      database.close();
    },
  };
}

/** A store in a file of its own, with no history. Each call is on disk when it resolves. */
export function claimsFile(path: string, clock: Clock): Store & { close(): Promise<void> } {
  let opening: Promise<OpenFile> | undefined;
  async function run<Result>(step: (store: Store) => Promise<Result>): Promise<Result> {
    opening ??= open(path, clock).catch((error) => {
      opening = undefined;
      throw error;
    });
    return (await opening).run(step);
  }
  return {
    claim: (...given) => run((store) => store.claim(...given)),
    renew: (...given) => run((store) => store.renew(...given)),
    commit: (...given) => run((store) => store.commit(...given)),
    release: (...given) => run((store) => store.release(...given)),
    async close() {
      const closing = opening;
      opening = undefined;
      await (await closing?.catch(() => undefined))?.close();
    },
  };
}
