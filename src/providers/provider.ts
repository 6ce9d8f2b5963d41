import type { Header, WireRequest } from '../core/request.ts';
import type { Scheme } from '../signing/scheme.ts';

/** Everything that differs between senders. No other folder knows one provider from another. */
export interface Provider {
  readonly id: string;
  readonly name: string;
  readonly scheme: Scheme;
  readonly secret: SecretFormat;
  /** Whether the headers look like this provider's. For captures only: a live receiver is told. */
  recognises(request: WireRequest): boolean;

  /** Absent when the scheme signs no timestamp. */
  readonly toleranceSeconds?: number;
  readonly nonce?: { readonly header: string; readonly lifeMs: number };
  /** Absent when deliveries carry nothing to deduplicate on. */
  readonly eventId?: EventIdRule;
  /** Without this, a body is parsed only when its content type says JSON. */
  readonly alwaysJson?: true;
  eventType(request: WireRequest, json: unknown): string | undefined;
  readonly userAgent?: string;

  /** The headers of one attempt, apart from the signature, the nonce and the event id. */
  headers?(event: { readonly type?: string; readonly attempt: number }): Header[];
  readonly timeoutMs: number;
  /** The largest body that the platform sends by default. */
  readonly maxBodyBytes?: number;
  /** Absent where no schedule is published. */
  readonly retry?: RetryPolicy;

  readonly samples: Readonly<Record<string, Sample>>;
  /** An event of a type that has no sample, with empty `data`. */
  emptyEvent?(type: string, stamp: SampleStamp): object;
}

export interface SecretFormat {
  generate(): string;
  /** What real ones look like, where that is published. A mismatch is only ever a hint. */
  readonly shape?: { readonly pattern: RegExp; readonly description: string };
}

export interface EventIdRule {
  /** The id in the signed body wins over the header, which can be changed in transit. */
  readonly bodyPath?: readonly string[];
  /** The header's name, followed by any other spelling of it. */
  readonly header?: readonly [string, ...string[]];
  /** Whether a delivery without an id is refused, or taken without deduplication. */
  readonly required: boolean;
  readonly rememberMs: number;
  generate(): string;
}

export interface RetryPolicy {
  /** The wait after each failed attempt, so there is one attempt more than this has entries. */
  readonly waitsMs: readonly number[];
  /** Each wait is varied by up to this fraction, either way. */
  readonly jitter: number;
  /** The rule for an answer that is not 2xx. Network errors and timeouts are always retried. */
  onStatus(status: number): { readonly retry: boolean; readonly assumed?: true };
  /** The platform's word for an event that it stops sending. */
  readonly deadEnd: string;
}

export interface SampleStamp {
  readonly id: string;
  readonly nowMs: number;
}

/** Sample data is our own illustration; only the envelopes are published. */
export interface Sample {
  readonly description: string;
  /** Sent as form fields rather than as JSON. */
  readonly form?: true;
  body(stamp: SampleStamp): object;
}
