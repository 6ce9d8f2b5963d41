import { SECOND } from '../core/clock.ts';
import { count } from '../core/units.ts';
import type { Observation } from './case.ts';
import type { Probe } from './probe.ts';

/** Work comes after the answer, so a count gets this long to appear, and then a moment to grow. */
const EFFECT_PATIENCE_MS = 3 * SECOND;
const SETTLE_MS = 150;

export const NEEDS_COUNT = 'not observed: needs --count-effects';

export async function settledCount({ target }: Probe, eventId: string, isExpected: boolean): Promise<number> {
  const { clock, signal, countEffects } = target;
  const giveUpAt = clock.now() + (isExpected ? EFFECT_PATIENCE_MS : 0);
  while (clock.now() < giveUpAt && (await countEffects?.(eventId)) === 0)
    await clock.sleep(SETTLE_MS / 3, signal);
  await clock.sleep(SETTLE_MS, signal);
  return (await countEffects?.(eventId)) ?? 0;
}

export function counted(times: number, wanted: number): Observation {
  return { holds: times === wanted, actual: `processed ${count(times, 'time')}` };
}
