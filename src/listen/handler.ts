import { matchesAny } from '../core/patterns.ts';
import { ACCEPTED, type Handler } from '../receive/receiver.ts';

/** Acknowledges what is not wanted, without marking it as processed. */
export function eventFilter(patterns: readonly string[]): Handler {
  return async ({ type = '' }) =>
    matchesAny(patterns, type)
      ? ACCEPTED
      : { outcome: 'filtered', status: 200, reason: 'its type is not among those wanted' };
}

/** Each runs only if the one before has accepted the event. */
export function inTurn(handlers: readonly Handler[]): Handler | undefined {
  if (handlers.length === 0) return undefined;
  return async (event) => {
    let result = ACCEPTED;
    for (const handler of handlers) if (result.outcome === 'accepted') result = await handler(event);
    return result;
  };
}
