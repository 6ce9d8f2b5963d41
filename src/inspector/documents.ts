import type { Check } from '../core/checks.ts';
import type { Header } from '../core/request.ts';
import type { Diagnosis } from '../diagnose/diagnosis.ts';
import type { Outcome } from '../history/delivery.ts';

// What travels between the inspector's server and its page.

export const MAX_LISTED = 10_000;

/** One row of the list. Its texts are short, masked and printable. */
export interface Summary {
  readonly id: string;
  readonly receivedAtMs: number;
  readonly route?: string;
  readonly provider: string;
  /** It came through a route that verifies nothing. */
  readonly isUnsigned: boolean;
  readonly method: string;
  readonly path: string;
  readonly status: number;
  readonly outcome: Outcome;
  readonly durationMs: number;
  readonly eventId?: string;
  readonly eventType?: string;
  readonly reason?: string;
  readonly replayOf?: string;
}

export type Body = { readonly body: string } | { readonly bodyBase64: string };

export type AppAnswer = { readonly url: string; readonly durationMs: number } & (
  | { readonly error: string }
  | { readonly status: number; readonly headers: readonly Header[]; readonly content: Body }
);

export interface Details extends Summary {
  readonly from: string;
  readonly url: string;
  readonly checks: readonly Check[];
  readonly notes: readonly string[];
  readonly diagnosis?: Diagnosis;
  readonly headers: readonly Header[];
  readonly content: Body;
  /** With the invisible made visible. Absent where the provider signs nothing. */
  readonly canonical?: { readonly text: string; readonly bytes: number; readonly isUrlMasked: boolean };
  readonly app?: AppAnswer;
  readonly curl: string;
  /** Signing it needs the confirmation of the user. */
  readonly isUnverified: boolean;
}

export interface Listener {
  readonly url: string;
  readonly triggerLine: string;
  /** Deliveries of other projects, which are not shown. */
  readonly others: number;
}

/** One line of the live stream. The first names the listener and holds the history; the rest add to it. */
export interface Update {
  readonly listener?: Listener;
  readonly deliveries: readonly Summary[];
}

export interface ReplayRequest {
  readonly body?: string;
  readonly newId: boolean;
  readonly signRejected: boolean;
}

export interface Problem {
  readonly message: string;
  readonly hint?: string;
}
