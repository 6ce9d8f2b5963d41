import { messageOf } from '../core/errors.ts';
import { header, type WireRequest } from '../core/request.ts';
import type { Secret } from '../core/secret.ts';
import { quoted, shorten } from '../core/text.ts';
import { formatDuration } from '../core/units.ts';
import { MAX_ID_LENGTH } from '../providers/assumptions.ts';
import type { Greeting, Provider } from '../providers/provider.ts';
import { checkFreshness } from './freshness.ts';
import { identifyEvent, idInHeader } from './identify.ts';
import { checkParse } from './parse.ts';
import { checkSignature } from './signature.ts';
import { newOwner, type Store } from './store.ts';
import { CHECK_NAMES, type Check, completeTrail, failed, passed, skipped, type Verdict } from './verdict.ts';

const STORE_DOWN = 'the store is unavailable';

export interface Receiver {
  readonly provider: Provider;
  readonly secrets: readonly Secret[];
  readonly store: Store;
  /** For a provider that subscribes with a token of its own. */
  readonly verifyToken?: Secret;
  /** How long an event's claim holds if its handler never reports back. */
  readonly leaseMs: number;
  /** Turns deduplication off, and says why. */
  readonly skipDedupe?: string;
  /** Processes an event even if it has been processed, for a replay that the user asked for. */
  readonly allowsRepeat?: boolean;
}

/** The five checks, in the protocol's order. A rejection is a value; this never throws. */
export async function receive(receiver: Receiver, request: WireRequest, nowMs: number): Promise<Verdict> {
  const { provider, secrets, store } = receiver;
  const checks: Check[] = [];
  const notes: string[] = [];
  const owner = newOwner();
  let eventId: string | undefined;
  let eventType: string | undefined;

  const reject = (status: number, check: Check, forSender = check.reason): Verdict => {
    const reason = `${check.name}: ${forSender}`;
    return {
      outcome: 'rejected',
      status,
      reason,
      checks: completeTrail([...checks, check]),
      notes,
      eventId,
      eventType,
    };
  };
  const acceptUnclaimed = (reason: string): Verdict => {
    return { outcome: 'accepted', checks: [...checks, skipped('dedupe', reason)], notes, eventId, eventType };
  };

  const greet = ({ reply, reason, refused }: Greeting): Verdict => {
    const outcome = refused ? 'rejected' : 'handshake';
    return { outcome, status: reply.status, reason, reply, checks: completeTrail(checks), notes, eventType };
  };

  const opening = provider.handshake?.unsigned?.(request, receiver.verifyToken);
  if (opening) return greet(opening);

  const userAgent = header(request, 'User-Agent');
  if (provider.userAgent && userAgent !== provider.userAgent) {
    notes.push(
      `The user agent is ${userAgent ? quoted(userAgent) : 'missing'}; ${provider.name} sends "${provider.userAgent}".`,
    );
  }

  const freshness = checkFreshness(provider, request, nowMs);
  if (freshness.result === 'failed') return reject(400, freshness);
  checks.push(freshness);

  const signature = checkSignature(provider, request, secrets, nowMs);
  if (signature.result === 'failed') return reject(401, signature);
  checks.push(signature);

  try {
    if (provider.nonce) {
      const { lifeMs } = provider.nonce;
      const nonce = idInHeader(request, [provider.nonce.header]);
      if ('problem' in nonce) return reject(400, failed('nonce', nonce.problem));
      if ((await store.claim(`${provider.id}:nonce:${nonce.id}`, owner, lifeMs)) !== 'won') {
        return reject(409, failed('nonce', `already used within the last ${formatDuration(lifeMs)}`));
      }
      checks.push(passed('nonce', 'first use'));
    } else checks.push(skipped('nonce', `${provider.name} sends no nonce`));

    const { check: parse, json } = checkParse(provider, request);
    if (parse.result === 'failed') return reject(400, parse);
    checks.push(parse);
    eventType = provider.eventType(request, json);
    eventType &&= shorten(eventType, MAX_ID_LENGTH);

    const greeting = provider.handshake?.signed?.(json);
    if (greeting) return greet(greeting);

    if (!provider.eventId) return acceptUnclaimed(`${provider.name} sends no event id`);
    const { required, rememberMs } = provider.eventId;
    const identity = identifyEvent(provider.eventId, request, json);
    if ('problem' in identity) {
      return identity.absent && !required
        ? acceptUnclaimed(identity.problem)
        : reject(400, failed('dedupe', identity.problem));
    }
    eventId = identity.id;
    if (identity.note) notes.push(identity.note);
    if (receiver.skipDedupe) return acceptUnclaimed(receiver.skipDedupe);

    const key = eventKey(provider, eventId);
    const claim = await store.claim(key, owner, receiver.leaseMs);
    // The first copy may still fail, so this one must be neither processed nor acknowledged.
    if (claim === 'held') return reject(503, failed('dedupe', 'another copy of this event is being handled'));
    if (claim === 'committed' && receiver.allowsRepeat)
      return acceptUnclaimed('already processed, and replayed on request');
    if (claim === 'committed') {
      checks.push(failed('dedupe', `already processed within the last ${formatDuration(rememberMs)}`));
      return { outcome: 'duplicate', checks, notes, eventId, eventType };
    }
    checks.push(passed('dedupe', 'new event'));
    return { outcome: 'accepted', claim: { key, owner, rememberMs }, checks, notes, eventId, eventType };
  } catch (error) {
    return reject(
      503,
      failed(CHECK_NAMES[checks.length] ?? 'dedupe', `${STORE_DOWN}: ${messageOf(error)}`),
      STORE_DOWN,
    );
  }
}

export function eventKey(provider: Provider, eventId: string): string {
  return `${provider.id}:event:${eventId}`;
}
