import type { Clock } from '../core/clock.ts';
import { DAY, MINUTE } from '../core/clock.ts';

const LARGEST_STEP_MS = DAY;
const PROBATION_MS = 10 * MINUTE;

/**
 * The time by which old things are deleted. A clock that has jumped far ahead is believed only once it has
 * stayed there for a while, since what a wrong clock deletes does not come back.
 */
export function steadyTime(
  clock: Pick<Clock, 'now'>,
  lastKnownMs = clock.now(),
  uptime = (): number => performance.now(),
): () => number {
  let believedMs = lastKnownMs;
  let doubtedSince: number | undefined;
  return () => {
    const nowMs = clock.now();
    if (nowMs - believedMs > LARGEST_STEP_MS) {
      doubtedSince ??= uptime();
      if (uptime() - doubtedSince < PROBATION_MS) return believedMs;
    }
    doubtedSince = undefined;
    believedMs = nowMs;
    return nowMs;
  };
}
