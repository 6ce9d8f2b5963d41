import { setImmediate } from 'node:timers/promises';
import { KB, MB } from '../core/units.ts';
import { type Database, databaseFailure } from './database.ts';
import { trimStep } from './trim.ts';

/** Small enough for the log to fit into the reserve. */
const STEP_BYTES = 256 * KB;
/** Rewriting the file holds every listener up, so it is done only when little is left. */
const MAX_REWRITTEN_BYTES = 128 * MB;

export interface Cleared {
  readonly cleared: number;
  /** Whether the file was rewritten, which gives the room back and leaves nothing of the deliveries. */
  readonly isShrunk: boolean;
}

function attempt(database: Database, sql: string): boolean {
  try {
    database.exec(sql);
    return true;
  } catch {
    return false;
  }
}

/** TRUNCATE takes the write lock, so it races no write. On a full disk it may fail until the file has shrunk. */
const emptyLog = (database: Database): boolean => attempt(database, 'PRAGMA wal_checkpoint(TRUNCATE)');

function shrink(database: Database): boolean {
  const sql =
    'SELECT (page_count - freelist_count) * page_size AS bytes FROM pragma_page_count, pragma_freelist_count, pragma_page_size';
  const isSmall = (database.get(sql)?.number('bytes') ?? 0) <= MAX_REWRITTEN_BYTES;
  const isRewritten = isSmall && attempt(database, 'PRAGMA temp_store = MEMORY; VACUUM');
  return emptyLog(database) && isRewritten;
}

/** Deletes the deliveries of these routes. Nonces and event ids stay, or old requests could be replayed. */
export async function clearHistory(
  database: Database,
  routeIds: readonly number[],
  signal: AbortSignal,
): Promise<Cleared> {
  const pools = database
    .all('SELECT route_id, pool FROM pools WHERE count > 0')
    .map((row) => ({ routeId: row.number('route_id'), pool: row.number('pool') }));
  const ours = pools.filter(({ routeId }) => routeIds.includes(routeId));
  let cleared = 0;
  try {
    if (ours.length === pools.length) {
      // Without a WHERE, SQLite only lists the pages as free, which takes almost no room in the log.
      // Emptying the log first would spend that room on copying what is about to go.
      cleared = database.transaction(() => {
        database.exec('DELETE FROM owed; UPDATE pools SET count = 0, bytes = 0');
        return database.run('DELETE FROM deliveries');
      });
    } else {
      emptyLog(database);
      for (const pool of ours) {
        const everything = { ...pool, count: Number.POSITIVE_INFINITY, bytes: 0, oldBeforeMs: 0 };
        for (let gone = 1; gone > 0 && !signal.aborted; cleared += gone) {
          gone = database.transaction(() => trimStep(database, everything, STEP_BYTES));
          emptyLog(database);
          await setImmediate();
        }
      }
    }
  } catch (error) {
    throw databaseFailure(database.path, error);
  }
  return { cleared, isShrunk: !signal.aborted && shrink(database) };
}
