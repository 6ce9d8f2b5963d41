import { isSuccess, jsonReply, type Reply } from '../core/answer.ts';
import type { Clock } from '../core/clock.ts';
import { messageOf } from '../core/errors.ts';
import type { WireRequest } from '../core/request.ts';
import type { Provider } from '../providers/provider.ts';
import type { Delivery, Journal, RecordedDelivery } from '../receive/delivery.ts';
import { type Receiver, receive } from '../receive/receive.ts';
import { completeTrail, type Findings, type Verdict } from '../receive/verdict.ts';
import type { Refusal } from './gate.ts';
import { ACCEPTED, type Handled, type Handler } from './handler.ts';

/** The id of a delivery that the store could not take. */
const UNRECORDED = 'unrecorded';
const STORE_DOWN = { outcome: 'rejected', status: 503, reason: 'the store is unavailable' } as const;
const ACCEPTED_REPLY = jsonReply(200, { outcome: 'accepted' });
const NO_FINDINGS: Findings = { checks: completeTrail([]), notes: [] };

export interface IntakeOptions {
  readonly receiver: Receiver;
  readonly journal: Journal;
  readonly clock: Clock;
  /** Without one, to record a delivery is to handle it. */
  readonly handler?: Handler;
}

export interface Arrival {
  readonly request: WireRequest;
  readonly from: string;
  readonly localUrl: string;
  readonly replayOf?: string;
  /** Set when it was turned away before the checks. */
  readonly refusal?: Refusal;
}

export interface Taken {
  readonly delivery: RecordedDelivery;
  readonly reply: Reply;
}

type Ending = Pick<Delivery, 'outcome' | 'status' | 'reason' | 'app'> & { readonly reply?: Reply };

function endingOf(verdict: Verdict, handled: Handled = ACCEPTED): Ending {
  if (verdict.outcome === 'accepted') return handled;
  return verdict.outcome === 'duplicate' ? { outcome: 'duplicate', status: 200 } : verdict;
}

/** Says only which check failed: a diagnosis or an expected signature would help a forger. */
function replyTo({ acknowledgement }: Provider, { outcome, status, reason, reply }: Ending): Reply {
  if (reply) return reply;
  if (acknowledgement && isSuccess(status)) return { ...acknowledgement, status };
  return outcome === 'accepted' && status === 200 ? ACCEPTED_REPLY : jsonReply(status, { outcome, reason });
}

/**
 * Takes one request from arrival to answer: check, handle, record, then commit or release the event.
 * The reply is ready only once all of that is durable; if it is not, the reply is 503.
 */
export async function takeIn(
  options: IntakeOptions,
  { request, from, localUrl, replayOf, refusal }: Arrival,
): Promise<Taken> {
  const { receiver, journal, clock, handler } = options;
  const { store, provider } = receiver;
  const receivedAtMs = clock.now();
  const startedAt = performance.now();
  let verdict: Verdict | undefined;
  let handled: Handled | undefined;

  function describe({ outcome, status, reason, app }: Ending): Delivery & { id: string } {
    const { checks, notes, eventId, eventType } = verdict ?? NO_FINDINGS;
    const durationMs = Math.round((performance.now() - startedAt) * 10) / 10;
    return {
      id: UNRECORDED,
      receivedAtMs,
      provider: provider.id,
      from,
      localUrl,
      replayOf,
      request,
      status,
      outcome,
      reason,
      durationMs,
      checks,
      notes,
      eventId,
      eventType,
      app,
    };
  }

  async function judge(): Promise<Verdict> {
    verdict = refusal
      ? { ...NO_FINDINGS, ...refusal, outcome: 'rejected' }
      : await receive(receiver, request, receivedAtMs);
    return verdict;
  }

  async function settle(judged: Verdict): Promise<Taken> {
    const ending = endingOf(judged, handled);
    const delivery = describe(ending);
    delivery.id = await journal.record(delivery);
    if (judged.outcome === 'accepted' && judged.claim) {
      const { key, owner, rememberMs } = judged.claim;
      try {
        await (ending.outcome === 'accepted' ? store.commit(key, rememberMs) : store.release(key, owner));
      } catch (error) {
        await journal.amend({ ...delivery, ...STORE_DOWN, outcome: 'failed' });
        throw error;
      }
    }
    return { delivery, reply: replyTo(provider, ending) };
  }

  try {
    // With nothing to wait for in between, the claims and the record share one transaction.
    if (!handler) return await store.durably(async () => settle(await judge()));
    const judged = await store.durably(judge);
    if (judged.outcome === 'accepted') handled = await handler(request, judged);
    return await store.durably(() => settle(judged));
  } catch (error) {
    const delivery = describe({
      ...STORE_DOWN,
      reason: `${STORE_DOWN.reason}: ${messageOf(error)}`,
      app: handled?.app,
    });
    return { delivery, reply: replyTo(provider, STORE_DOWN) };
  }
}
