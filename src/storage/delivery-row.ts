import type { Answer } from '../core/answer.ts';
import { maskHeaders, maskUrl } from '../core/mask.ts';
import type { Header } from '../core/request.ts';
import { KB } from '../core/units.ts';
import { type Delivery, deliveryId, type Outcome, type RecordedDelivery } from '../receive/delivery.ts';
import { CHECK_NAMES, type Check } from '../receive/verdict.ts';
import type { Parameter, Row } from './database.ts';

export const DELIVERY_COLUMNS = 'received_at, outcome, provider, event_id, event_type, details, body';

const MAX_ANSWER_BYTES = 64 * KB;

type StoredAnswer =
  | Extract<Answer, { error: unknown }>
  | { status: number; headers: readonly Header[]; bodyBase64: string; durationMs: number };

/** In the order of `CHECK_NAMES`. Without field names, since every delivery has five. */
type StoredCheck = [result: Check['result'], reason: string, ageSeconds?: number, toleranceSeconds?: number];

/** All of a delivery that no query needs, as it is stored. */
interface Details
  extends Pick<
    Delivery,
    'from' | 'localUrl' | 'status' | 'reason' | 'durationMs' | 'notes' | 'diagnosis' | 'replayOf'
  > {
  readonly checks: readonly StoredCheck[];
  readonly method: string;
  readonly url: string;
  readonly headers: readonly Header[];
  readonly app?: { readonly url: string; readonly answer: StoredAnswer };
}

function storedCheck({ result, reason, ageSeconds, toleranceSeconds }: Check): StoredCheck {
  return ageSeconds === undefined ? [result, reason] : [result, reason, ageSeconds, toleranceSeconds];
}

function restoredCheck([result, reason, ageSeconds, toleranceSeconds]: StoredCheck, index: number): Check {
  return { name: CHECK_NAMES[index] ?? 'dedupe', result, reason, ageSeconds, toleranceSeconds };
}

function storedAnswer(answer: Answer): StoredAnswer {
  if ('error' in answer) return { error: answer.error, durationMs: answer.durationMs };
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

/** The one way into the history, so credentials are masked here. */
export function toRow(delivery: Delivery): Parameter[] {
  const { from, status, reason, durationMs, notes, diagnosis, replayOf, request, app } = delivery;
  const details: Details = {
    from,
    status,
    reason,
    durationMs,
    notes,
    diagnosis,
    replayOf,
    checks: delivery.checks.map(storedCheck),
    localUrl: maskUrl(delivery.localUrl),
    method: request.method,
    url: maskUrl(request.url),
    headers: maskHeaders(request.headers),
    app: app && { url: maskUrl(app.url), answer: storedAnswer(app.answer) },
  };
  const { receivedAtMs, outcome, provider, eventId, eventType } = delivery;
  return [receivedAtMs, outcome, provider, eventId, eventType, JSON.stringify(details), request.body];
}

/** Reads `sequence` followed by `DELIVERY_COLUMNS`. */
export function fromRow(row: Row): RecordedDelivery {
  const { method, url, headers, app, checks, ...details } = row.json<Details>(6);
  return {
    ...details,
    id: deliveryId(row.number(0)),
    receivedAtMs: row.number(1),
    outcome: row.text(2) as Outcome,
    provider: row.text(3),
    eventId: row.isNull(4) ? undefined : row.text(4),
    eventType: row.isNull(5) ? undefined : row.text(5),
    checks: checks.map(restoredCheck),
    request: { method, url, headers, body: row.bytes(7) },
    app: app && { url: app.url, answer: restoredAnswer(app.answer) },
  };
}
