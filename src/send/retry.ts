import { type Answer, succeeded } from '../core/answer.ts';
import { count } from '../core/units.ts';
import type { RetryPolicy } from '../providers/provider.ts';

/** `assumed` marks a status for which the platform publishes no rule. */
export type NextStep =
  | { readonly action: 'done' }
  | { readonly action: 'retry'; readonly waitMs: number; readonly assumed?: true }
  | { readonly action: 'dead'; readonly reason: string; readonly assumed?: true };

/** What the platform does after attempt number `attempt`. `chance`, from 0 to 1, sets the jitter; 0.5 is none. */
export function nextStep(policy: RetryPolicy, attempt: number, answer: Answer, chance: number): NextStep {
  if (succeeded(answer)) return { action: 'done' };
  const rule = 'status' in answer ? policy.onStatus(answer.status) : undefined;
  if ('status' in answer && !rule?.retry) {
    return { action: 'dead', reason: `${answer.status} is not retried`, assumed: rule?.assumed };
  }
  const waitMs = policy.waitsMs[attempt - 1];
  if (waitMs === undefined) return { action: 'dead', reason: `${count(attempt, 'attempt')} failed` };
  return {
    action: 'retry',
    waitMs: Math.round(waitMs * (1 + policy.jitter * (2 * chance - 1))),
    assumed: rule?.assumed,
  };
}
