import type { Answer, Reply } from '../core/answer.ts';
import type { Trail } from '../core/checks.ts';
import type { Masked } from '../core/mask.ts';
import type { WireRequest } from '../core/request.ts';
import type { Diagnosis } from '../diagnose/diagnosis.ts';

export const OUTCOMES = [
  'accepted',
  'duplicate',
  'rejected',
  'filtered',
  'handshake',
  'failed',
  'pending',
  'queued',
] as const;

export type Outcome = (typeof OUTCOMES)[number];

/** One request to the listener, and what became of it. */
export interface Delivery extends Trail {
  readonly receivedAtMs: number;
  /** The path of the route that took it. Absent if none did, and in what was recorded before there were routes. */
  readonly route?: string;
  readonly provider: string;
  readonly from: string;
  /** Where the listener took it, which behind a tunnel is not the request's own URL. */
  readonly localUrl: string;
  readonly request: WireRequest;
  readonly status: number;
  readonly outcome: Outcome;
  /** Why it was not simply accepted. */
  readonly reason?: string;
  readonly durationMs: number;
  readonly diagnosis?: Diagnosis;
  /** What its event is deduplicated on. It is not stored. */
  readonly dedupeId?: string;
  /** These are masked too, whatever they are called. The list is not stored. */
  readonly secretHeaders?: readonly string[];
  /** Of the secret that vouched for it, for where masking hides the proof. */
  readonly secretFingerprint?: string;
  /** The delivery that this one is a replay of. */
  readonly replayOf?: string;
  /** Where it was forwarded to, and what came back. */
  readonly app?: { readonly url: string; readonly answer: Answer };
}

/** What is decided about a request, by the checks or by a handler. Only `accepted` and `queued` mark its event as processed. */
export interface Result extends Pick<Delivery, 'outcome' | 'status' | 'reason' | 'app'> {
  /** Replaces the receiver's own reply. */
  readonly reply?: Reply;
}

export interface RecordedDelivery extends Delivery {
  readonly id: string;
  /** These three are known once it is read back from the history. */
  readonly project?: string;
  readonly routeId?: number;
  readonly masked?: Masked;
}

/** Where the listener writes down what came in. */
export interface Journal {
  /** Gives the delivery its id. */
  record(delivery: Delivery): Promise<string>;
  /** Replaces all but the request. */
  amend(delivery: RecordedDelivery): Promise<void>;
}

const ID_PREFIX = 'dlv_';

export function deliveryId(sequence: number): string {
  return ID_PREFIX + sequence;
}

/** Takes `dlv_42` or `42`. */
export function sequenceOf(id: string): number | undefined {
  const digits = id.startsWith(ID_PREFIX) ? id.slice(ID_PREFIX.length) : id;
  return /^\d{1,15}$/.test(digits) ? Number(digits) : undefined;
}
