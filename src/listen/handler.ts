import type { Reply } from '../core/answer.ts';
import { matchesAny } from '../core/patterns.ts';
import type { WireRequest } from '../core/request.ts';
import type { Delivery } from '../receive/delivery.ts';
import type { Findings } from '../receive/verdict.ts';

export interface Handled extends Pick<Delivery, 'outcome' | 'reason' | 'app'> {
  /** Only `accepted` marks the event as processed. */
  readonly outcome: 'accepted' | 'failed' | 'filtered';
  readonly status: number;
  /** Replaces the listener's own reply. */
  readonly reply?: Reply;
}

/** Does something with a verified, new event. If it throws, the answer is 503. */
export type Handler = (request: WireRequest, findings: Findings) => Promise<Handled>;

export const ACCEPTED: Handled = { outcome: 'accepted', status: 200 };

/** Acknowledges what is not wanted, without marking it as processed. */
export function eventFilter(patterns: readonly string[]): Handler {
  return async (_request, { eventType = '' }) =>
    matchesAny(patterns, eventType)
      ? ACCEPTED
      : { outcome: 'filtered', status: 200, reason: 'its type is not among those wanted' };
}

/** Each runs only if the one before has accepted the event. */
export function inTurn(handlers: readonly Handler[]): Handler | undefined {
  if (handlers.length === 0) return undefined;
  return async (request, findings) => {
    let handled = ACCEPTED;
    for (const handler of handlers)
      if (handled.outcome === 'accepted') handled = await handler(request, findings);
    return handled;
  };
}
