import { type Answer, isSuccess, type Reply } from '../core/answer.ts';
import { type Clock, MINUTE, SECOND } from '../core/clock.ts';
import type { Failure } from '../core/errors.ts';
import { parseJson } from '../core/json.ts';
import { header } from '../core/request.ts';
import { apiFailure, mayHaveActed } from './api-failure.ts';
import { type PlatformClient, receiverAnswerIn } from './platform-client.ts';

const MAX_WAITS_PER_ENTRY = 5;
const LONGEST_WAIT_MS = 5 * MINUTE;

/** The next entry would fare no better after these. */
const STOPPING_STATUSES = [401, 403, 429];

export interface EntryResult {
  readonly id: string;
  /** `undelivered`: the platform sent it again, and the receiver did not take it. */
  readonly result: 'replayed' | 'undelivered' | 'failed' | 'unknown' | 'skipped' | 'planned';
  readonly status?: number;
  readonly receiver?: number | string;
  readonly failure?: Failure;
}

export type ReplayEvent =
  | { readonly event: 'sending'; readonly id: string }
  | { readonly event: 'waiting'; readonly waitMs: number }
  | { readonly event: 'result'; readonly entry: EntryResult }
  | { readonly event: 'stopped'; readonly failure: Failure };

/** Retry-After is seconds or a date. Without it, the wait doubles. */
function waitAfter(reply: Reply, waitsSoFar: number, nowMs: number): number {
  const text = header(reply, 'Retry-After')?.trim() ?? '';
  if (/^\d+$/.test(text)) return Number(text) * SECOND;
  const untilMs = /^[a-z]{3}/i.test(text) ? Date.parse(text.replace(/( GMT)?$/, ' GMT')) : Number.NaN;
  return Number.isNaN(untilMs) ? 2 ** waitsSoFar * SECOND : Math.max(untilMs - nowMs, SECOND);
}

function resultOf(client: PlatformClient, id: string, answer: Answer): EntryResult {
  const failure = apiFailure(client, answer);
  if ('error' in answer) return { id, result: mayHaveActed(answer) ? 'unknown' : 'failed', failure };
  const { status } = answer;
  if (failure) return { id, result: 'failed', status, failure };
  const receiver = receiverAnswerIn(parseJson(client.showable(answer)));
  const isTaken = receiver === undefined || (typeof receiver === 'number' && isSuccess(receiver));
  return { id, result: isTaken ? 'replayed' : 'undelivered', status, receiver };
}

/** One entry at a time, in order. Only a 429 is sent again. Rejects when the signal aborts. */
export async function* replayDeadLetters(
  client: PlatformClient,
  ids: readonly string[],
  clock: Clock,
  signal: AbortSignal,
): AsyncGenerator<ReplayEvent> {
  async function* call(id: string): AsyncGenerator<ReplayEvent, Answer> {
    for (let waits = 0; ; waits += 1) {
      signal.throwIfAborted();
      yield { event: 'sending', id };
      const answer = await client.replay(id, signal);
      if ('error' in answer || answer.status !== 429 || waits === MAX_WAITS_PER_ENTRY) return answer;
      const waitMs = waitAfter(answer, waits, clock.now());
      if (waitMs > LONGEST_WAIT_MS) return answer;
      yield { event: 'waiting', waitMs };
      await clock.sleep(waitMs, signal);
    }
  }

  for (const id of ids) {
    const entry = resultOf(client, id, yield* call(id));
    yield { event: 'result', entry };
    if (entry.failure && (entry.status === undefined || STOPPING_STATUSES.includes(entry.status))) {
      yield { event: 'stopped', failure: entry.failure };
      return;
    }
  }
}
