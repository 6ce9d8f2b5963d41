import type { Answer } from '../core/answer.ts';
import { maskCredentials, maskHeaders, maskUrl } from '../core/mask.ts';
import type { Header } from '../core/request.ts';
import { KB } from '../core/units.ts';
import { type Delivery, deliveryId, type Outcome, type RecordedDelivery } from '../receive/delivery.ts';
import type { Parameter, Row } from './database.ts';

type StoredAnswer =
  | Extract<Answer, { error: unknown }>
  | { status: number; headers: readonly Header[]; bodyBase64: string; durationMs: number };

/** All of a delivery that no query needs, as it is stored. */
interface Details
  extends Omit<
    Delivery,
    'receivedAtMs' | 'outcome' | 'provider' | 'eventId' | 'eventType' | 'request' | 'app'
  > {
  readonly method: string;
  readonly url: string;
  readonly headers: readonly Header[];
  readonly app?: { readonly url: string; readonly answer: StoredAnswer };
}

export const DELIVERY_COLUMNS = 'received_at, outcome, provider, event_id, event_type, details, body';

const MAX_ANSWER_BYTES = 64 * KB;

function storedAnswer(answer: Answer): StoredAnswer {
  if ('error' in answer) return answer;
  const { body, ...rest } = answer;
  return {
    ...rest,
    headers: maskHeaders(answer.headers),
    bodyBase64: body.toString('base64', 0, MAX_ANSWER_BYTES),
  };
}

function restoredAnswer(answer: StoredAnswer): Answer {
  if ('error' in answer) return answer;
  const { bodyBase64, ...rest } = answer;
  return { ...rest, body: Buffer.from(bodyBase64, 'base64') };
}

export function toRow(delivery: Delivery): Parameter[] {
  const { from, status, reason, durationMs, checks, notes, diagnosis, replayOf, request, app } = delivery;
  const { method, url, headers, body } = maskCredentials(request);
  const details: Details = {
    from,
    localUrl: maskUrl(delivery.localUrl),
    status,
    reason,
    durationMs,
    checks,
    notes,
    diagnosis,
    replayOf,
    method,
    url,
    headers,
    app: app && { url: maskUrl(app.url), answer: storedAnswer(app.answer) },
  };
  const { receivedAtMs, outcome, provider, eventId, eventType } = delivery;
  return [receivedAtMs, outcome, provider, eventId, eventType, JSON.stringify(details), body];
}

/** Reads `sequence` followed by `DELIVERY_COLUMNS`. */
export function fromRow(row: Row): RecordedDelivery {
  const { method, url, headers, app, ...details } = row.json<Details>(6);
  return {
    ...details,
    id: deliveryId(row.number(0)),
    receivedAtMs: row.number(1),
    outcome: row.text(2) as Outcome,
    provider: row.text(3),
    eventId: row.isNull(4) ? undefined : row.text(4),
    eventType: row.isNull(5) ? undefined : row.text(5),
    request: { method, url, headers, body: row.bytes(7) },
    app: app && { url: app.url, answer: restoredAnswer(app.answer) },
  };
}
