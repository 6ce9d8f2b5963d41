import { type Answer, succeeded } from '../core/answer.ts';
import type { Provider } from '../providers/provider.ts';
import type { Case, CaseResult, Level } from './case.ts';
import { FIRST_CASE_ID } from './cases/answer.ts';
import type { Probe } from './probe.ts';
import { Inconclusive } from './probe.ts';

/** No status code shows these, with or without a count of effects. */
export function neverObserved({ nonce }: Provider): string[] {
  return [
    'constant-time comparison',
    '503 during a store outage',
    `how long ${nonce ? 'nonces and ' : ''}event ids are remembered`,
  ];
}

export const FIRST_WAS_REFUSED = 'the valid delivery was refused';

async function resultOf(
  { run, judgesFirst, level: usual }: Case,
  probe: Probe,
  first: Answer,
  isStrict: boolean,
): Promise<Pick<CaseResult, 'result' | 'actual'> & { level?: Level }> {
  // A receiver that refuses everything would otherwise pass every negative case.
  if (!judgesFirst && !succeeded(first)) return { result: 'inconclusive', actual: FIRST_WAS_REFUSED };
  try {
    const { holds, actual, level = usual } = await run(probe, first);
    if (holds === undefined) return { result: 'skipped', actual };
    return { result: holds ? 'passed' : level === 'must' || isStrict ? 'failed' : 'warned', actual, level };
  } catch (error) {
    if (error instanceof Inconclusive) return { result: 'inconclusive', actual: error.message };
    throw error;
  }
}

export async function runCase(
  each: Case,
  probe: Probe,
  first: Answer,
  isStrict: boolean,
): Promise<CaseResult> {
  const { id, rule, expected, fix } = each;
  const startedAt = performance.now();
  const { result, actual, level = each.level } = await resultOf(each, probe, first, isStrict);
  return {
    id,
    level,
    result,
    rule,
    expected,
    actual,
    fix,
    durationMs: Math.round(performance.now() - startedAt),
  };
}

/** Whether every case that was asked for was skipped, the first, valid delivery aside. */
export function sawNothing(results: readonly CaseResult[]): boolean {
  return (
    results.length > 1 && results.every(({ id, result }) => id === FIRST_CASE_ID || result === 'skipped')
  );
}

export function isSound(results: readonly CaseResult[]): boolean {
  return (
    !sawNothing(results) && results.every(({ result }) => result !== 'failed' && result !== 'inconclusive')
  );
}

export function unfinished({ id, level, rule, expected, fix }: Case, why: string): CaseResult {
  return { id, level, result: 'inconclusive', rule, expected, actual: why, fix, durationMs: 0 };
}
