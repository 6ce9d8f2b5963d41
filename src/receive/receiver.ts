import type { Reply } from '../core/answer.ts';
import { isSuccess, jsonReply } from '../core/answer.ts';
import type { Trail } from '../core/checks.ts';
import { allFive } from '../core/checks.ts';
import type { Clock } from '../core/clock.ts';
import { messageOf, usageFailure } from '../core/errors.ts';
import type { WireRequest } from '../core/request.ts';
import type { Secret } from '../core/secret.ts';
import type { Delivery, Journal, RecordedDelivery, Result } from '../history/delivery.ts';
import type { Provider } from '../providers/provider.ts';
import { problemWith } from '../signing/scheme.ts';
import type { EventClaim } from './checks.ts';
import { type Checking, LEASE_MS, runChecks, STORE_DOWN, type Verdict } from './checks.ts';

/** The id of a delivery that no journal has taken. */
const UNRECORDED = 'unrecorded';
const UNAVAILABLE: Result = { outcome: 'rejected', status: 503, reason: STORE_DOWN };
export const ACCEPTED: Result = { outcome: 'accepted', status: 200 };
const ACCEPTED_REPLY = jsonReply(200, { outcome: 'accepted' });
const NO_TRAIL: Trail = { checks: allFive([]), notes: [] };

/** A verified, new event. */
export interface ReceivedEvent extends Arrival {
  readonly id?: string;
  readonly type?: string;
  /** Absent where the body is not JSON. */
  readonly json?: unknown;
  /** Aborts if the event's claim is lost, after which another copy may be handled. */
  readonly signal: AbortSignal;
}

/** If it throws, the event is released and the sender gets 500. */
export type Handler = (event: ReceivedEvent) => Promise<Result>;

export interface ReceiverOptions extends Omit<Checking, 'allowsRepeat'> {
  readonly clock: Clock;
  /** Without one, to record a delivery is to handle it. */
  readonly handler?: Handler;
  readonly journal?: Journal;
  /** Told what the handler or the store threw. The sender never is. */
  onError?(error: unknown): void;
}

export interface Arrival {
  readonly request: WireRequest;
  readonly from: string;
  readonly localUrl: string;
  /** Set when it was turned away before the checks. */
  readonly refusal?: Result;
  /** The delivery that the user is sending again. Nothing in a request can set this. */
  readonly replayOf?: string;
}

export interface Receipt {
  readonly delivery: RecordedDelivery;
  readonly reply: Reply;
}

export interface Receiver {
  readonly provider: Provider;
  /** Resolves once the reply may be sent, and never rejects. */
  receive(arrival: Arrival): Promise<Receipt>;
}

/** Says only which check failed: a diagnosis or an expected signature would help a forger. */
function replyTo({ acknowledgement }: Provider, { outcome, status, reason, reply }: Result): Reply {
  if (reply) return reply;
  if (acknowledgement && isSuccess(status)) return { ...acknowledgement, status };
  return outcome === 'accepted' && status === 200 ? ACCEPTED_REPLY : jsonReply(status, { outcome, reason });
}

export function refuseUnusable({ scheme }: Provider, secrets: readonly Secret[]): void {
  if (secrets.length === 0) throw usageFailure('no_secret', 'No secret was given.', '');
  for (const secret of secrets) {
    const problem = problemWith(scheme, secret);
    if (problem) throw usageFailure('invalid_secret', `The ${secret.label} ${problem}.`, '');
  }
}

/** The one way from a request to its answer: check, handle, record, then commit or release the event. */
export function createReceiver(options: ReceiverOptions): Receiver {
  const { provider, store, journal, clock, handler, onError } = options;
  refuseUnusable(provider, options.secrets);
  const durably = <Value>(work: () => Promise<Value>): Promise<Value> =>
    store.durably ? store.durably(work) : work();

  async function handle(
    handleEvent: Handler,
    arrival: Arrival,
    { claim, eventId, eventType, json }: Verdict,
  ): Promise<Result> {
    const lost = new AbortController();
    const renew = async ({ key, owner }: EventClaim): Promise<void> => {
      if (!(await durably(() => store.renew(key, owner, LEASE_MS)))) lost.abort();
    };
    const stopRenewing =
      claim && clock.repeat(LEASE_MS / 4, () => renew(claim).catch((error) => onError?.(error)));
    try {
      return await handleEvent({ ...arrival, id: eventId, type: eventType, json, signal: lost.signal });
    } catch (error) {
      onError?.(error);
      return { outcome: 'failed', status: 500, reason: 'the handler failed' };
    } finally {
      stopRenewing?.();
    }
  }

  async function receive(arrival: Arrival): Promise<Receipt> {
    const { request, from, localUrl, replayOf, refusal } = arrival;
    const receivedAtMs = clock.now();
    const startedAt = performance.now();
    let verdict: Verdict | undefined;
    let handled: Result | undefined;

    function describe({ outcome, status, reason, app }: Result): Delivery & { id: string } {
      const { checks, notes, eventId, eventType } = verdict ?? NO_TRAIL;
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
      const checking = replayOf ? { ...options, allowsRepeat: true } : options;
      verdict = refusal ? { ...NO_TRAIL, ...refusal } : await runChecks(checking, request, receivedAtMs);
      if (verdict.error) onError?.(verdict.error);
      return verdict;
    }

    async function settle(judged: Verdict): Promise<Receipt> {
      const { claim } = judged;
      const result = handled ?? judged;
      const delivery = describe(result);
      if (journal) delivery.id = await journal.record(delivery);
      try {
        if (claim && result.outcome === 'accepted')
          await store.commit(claim.key, claim.owner, claim.rememberMs);
        else if (claim) await store.release(claim.key, claim.owner);
      } catch (error) {
        await journal?.amend({ ...delivery, ...UNAVAILABLE, outcome: 'failed' });
        throw error;
      }
      return { delivery, reply: replyTo(provider, result) };
    }

    try {
      // With nothing to wait for in between, the claims and the record share one transaction.
      if (!handler) return await durably(async () => settle(await judge()));
      const judged = await durably(judge);
      if (judged.outcome === 'accepted') handled = await handle(handler, arrival, judged);
      return await durably(() => settle(judged));
    } catch (error) {
      onError?.(error);
      const delivery = describe({
        ...UNAVAILABLE,
        reason: `${STORE_DOWN}: ${messageOf(error)}`,
        app: handled?.app,
      });
      return { delivery, reply: replyTo(provider, UNAVAILABLE) };
    }
  }

  return { provider, receive };
}
