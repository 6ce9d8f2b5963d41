import type { Reply } from '../core/answer.ts';

export const CHECK_NAMES = ['freshness', 'signature', 'nonce', 'parse', 'dedupe'] as const;

export type CheckName = (typeof CHECK_NAMES)[number];

export interface Check {
  readonly name: CheckName;
  readonly result: 'passed' | 'failed' | 'skipped';
  readonly reason: string;
  /** Freshness only. Negative when the timestamp is in the future. */
  readonly ageSeconds?: number;
  readonly toleranceSeconds?: number;
}

export const NOT_REACHED = 'not reached';

export function passed(name: CheckName, reason: string): Check {
  return { name, result: 'passed', reason };
}

export function failed(name: CheckName, reason: string): Check {
  return { name, result: 'failed', reason };
}

export function skipped(name: CheckName, reason: string): Check {
  return { name, result: 'skipped', reason };
}

/** Always all five, in order: those after the last one that ran are marked as not reached. */
export function completeTrail(checks: readonly Check[]): Check[] {
  return CHECK_NAMES.map((name, index) => checks[index] ?? skipped(name, NOT_REACHED));
}

/** What the checks found. The terminal, JSON, history and the inspector all render this one value. */
export interface Findings {
  readonly checks: readonly Check[];
  /** Worth knowing, and no part of the verdict. */
  readonly notes: readonly string[];
  /** Both are known only once the signature holds. */
  readonly eventId?: string;
  readonly eventType?: string;
}

/** The right to handle an event. Whoever gets it must commit or release it. */
export interface EventClaim {
  readonly key: string;
  readonly owner: string;
  readonly rememberMs: number;
}

export type Verdict = Findings &
  (
    | { readonly outcome: 'accepted'; readonly claim?: EventClaim }
    | { readonly outcome: 'duplicate' }
    | {
        readonly outcome: 'rejected' | 'handshake';
        readonly status: number;
        readonly reason: string;
        readonly reply?: Reply;
      }
  );
