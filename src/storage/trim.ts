import { MB } from '../core/units.ts';
import type { HistoryLimits } from '../history/stored-route.ts';
import { DEFAULT_HISTORY_LIMITS } from '../history/stored-route.ts';
import type { Database } from './database.ts';
import { POOLS } from './state-file.ts';

const NOISE_SHARE = 0.1;
const STEP_ROWS = 256;
const STEP_BYTES = 8 * MB;

interface Excess {
  readonly routeId: number;
  readonly pool: number;
  readonly count: number;
  readonly bytes: number;
  readonly oldBeforeMs: number;
}

function limitsOf(pool: number, { count, bytes, ageMs }: HistoryLimits): HistoryLimits {
  if (pool === POOLS.events) return { count, bytes, ageMs };
  if (pool === POOLS.noise)
    return { count: Math.ceil(count * NOISE_SHARE), bytes: bytes * NOISE_SHARE, ageMs };
  const unlimited = Number.POSITIVE_INFINITY;
  return { count: unlimited, bytes: unlimited, ageMs: Math.max(ageMs, DEFAULT_HISTORY_LIMITS.ageMs) };
}

/** The pools that are past a limit. Each is held to those of its own route, whichever listener trims it. */
export function excesses(
  database: Database,
  limitsFor: (routeId: number) => HistoryLimits | undefined,
  nowMs: number,
): Excess[] {
  const sql = `SELECT route_id, pool, count, bytes,
                 (SELECT received_at FROM deliveries WHERE route_id = pools.route_id AND pool = pools.pool ORDER BY sequence LIMIT 1) AS oldest
               FROM pools WHERE count > 0`;
  return database.all(sql).flatMap((row) => {
    const [routeId, pool] = [row.number('route_id'), row.number('pool')];
    const ofRoute = limitsFor(routeId);
    if (!ofRoute) return [];
    const limits = limitsOf(pool, ofRoute);
    const excess = {
      routeId,
      pool,
      count: row.number('count') - limits.count,
      bytes: row.number('bytes') - limits.bytes,
      oldBeforeMs: nowMs - limits.ageMs,
    };
    return excess.count > 0 || excess.bytes > 0 || row.number('oldest') < excess.oldBeforeMs ? [excess] : [];
  });
}

/** Deletes a few of a pool's oldest rows, and says how many. It stops at the first that may stay, whatever the dates after it. */
export function trimStep(
  database: Database,
  { routeId, pool, count, bytes, oldBeforeMs }: Excess,
  maxBytes = STEP_BYTES,
): number {
  const inPool = 'FROM deliveries WHERE route_id = ?1 AND pool = ?2';
  const gone = { count: 0, bytes: 0, last: 0 };
  for (const row of database.all(
    `SELECT sequence, size, received_at ${inPool} ORDER BY sequence LIMIT ${STEP_ROWS}`,
    [routeId, pool],
  )) {
    const isOver = gone.count < count || gone.bytes < bytes || row.number('received_at') < oldBeforeMs;
    if (!isOver || gone.bytes >= maxBytes) break;
    gone.count += 1;
    gone.bytes += row.number('size');
    gone.last = row.number('sequence');
  }
  const upToLast = [routeId, pool, gone.last];
  database.run(`DELETE FROM owed WHERE sequence IN (SELECT sequence ${inPool} AND sequence <= ?3)`, upToLast);
  database.run(`DELETE ${inPool} AND sequence <= ?3`, upToLast);
  database.run('UPDATE pools SET count = count - ?3, bytes = bytes - ?4 WHERE route_id = ?1 AND pool = ?2', [
    routeId,
    pool,
    gone.count,
    gone.bytes,
  ]);
  return gone.count;
}
