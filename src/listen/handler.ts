import type { Reply } from '../core/answer.ts';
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
