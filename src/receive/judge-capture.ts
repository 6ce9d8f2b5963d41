import type { Trail } from '../core/checks.ts';
import { skipped } from '../core/checks.ts';
import type { WireRequest } from '../core/request.ts';
import type { Secret } from '../core/secret.ts';
import type { Provider } from '../providers/provider.ts';
import { checkFreshness } from './freshness.ts';
import { identifyEvent } from './identify.ts';
import { checkParse } from './parse.ts';
import { checkSignature } from './signature.ts';

const NEEDS_STATE = 'needs a running receiver';

export interface CaptureVerdict extends Trail {
  readonly valid: boolean;
}

/** Judges a request offline. Unlike a receiver it goes on after a stale timestamp, as captures usually have one. */
export function judgeCapture(
  provider: Provider,
  request: WireRequest,
  secrets: readonly Secret[],
  nowMs: number,
): CaptureVerdict {
  const freshness = checkFreshness(provider, request, nowMs);
  const { check: signature } = checkSignature(provider, request, secrets, nowMs);
  const isAuthentic = signature.result === 'passed';
  const parsed = isAuthentic ? checkParse(provider, request) : undefined;
  const identity = parsed && provider.eventId && identifyEvent(provider.eventId, request, parsed.json);
  const event = identity && 'id' in identity ? identity : undefined;
  return {
    valid: isAuthentic && freshness.result !== 'failed',
    checks: [
      freshness,
      signature,
      skipped('nonce', provider.nonce ? NEEDS_STATE : `${provider.name} sends no nonce`),
      parsed?.check ?? skipped('parse', 'a body is parsed only once its signature holds'),
      skipped('dedupe', provider.eventId ? NEEDS_STATE : `${provider.name} sends no event id`),
    ],
    notes: event?.note ? [event.note] : [],
    eventId: event?.id,
    eventType: parsed && provider.eventType(request, parsed.json),
  };
}
