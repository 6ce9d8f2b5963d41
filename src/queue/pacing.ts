import { mayHaveArrived, retryAfterMs } from '../core/answer.ts';
import { HOUR, MINUTE, SECOND } from '../core/clock.ts';
import type { Result } from '../history/delivery.ts';

export const JOB_LIFE_MS = 72 * HOUR;
export const MAX_ATTEMPTS_AT_ONCE = 16;

const LONGEST_PROBE_WAIT_MS = 10 * SECOND;
const LONGEST_BACKOFF_MS = 5 * MINUTE;
const LONGEST_PAUSE_MS = HOUR;
/** One event may hang or crash an app that is otherwise well. It takes so many in a row to call the app down. */
const EVENTS_TO_BE_DOWN = 3;
/** What an overloaded app, or a proxy in front of a stopped one, answers. */
const BUSY_STATUSES = [429, 502, 503, 504];

const backoffMs = (failures: number, longestMs: number): number =>
  Math.min(SECOND * 2 ** (failures - 1), longestMs);

/** Decides how hard to press an app, from how its latest attempts went. */
export class Pacing {
  /** The jobs that have got no real answer, since any last did. */
  readonly #unanswered = new Set<string>();
  #probes = 0;
  #pausedUntilMs = 0;

  get isAppDown(): boolean {
    return this.#probes > 0;
  }

  /** How many attempts may be under way now. */
  room(nowMs: number): number {
    // A clock that was set back must not stretch a pause.
    if (nowMs < this.#pausedUntilMs && this.#pausedUntilMs - nowMs <= LONGEST_PAUSE_MS) return 0;
    return this.isAppDown ? 1 : MAX_ATTEMPTS_AT_ONCE;
  }

  succeeded(): void {
    this.#unanswered.clear();
    if (this.#probes > 0) this.#pausedUntilMs = 0;
    this.#probes = 0;
  }

  /** Returns when this job is next due. */
  failed(jobId: string, attempts: number, { status, app }: Result, nowMs: number): number {
    const { answer } = app ?? {};
    const askedMs = Math.min(
      (answer && 'headers' in answer && retryAfterMs(answer, nowMs)) || 0,
      LONGEST_PAUSE_MS,
    );
    if (!BUSY_STATUSES.includes(status)) {
      this.succeeded();
      return nowMs + Math.max(askedMs, backoffMs(attempts, LONGEST_BACKOFF_MS));
    }
    if (this.#unanswered.size < EVENTS_TO_BE_DOWN) this.#unanswered.add(jobId);
    const isUnreachable = answer !== undefined && 'error' in answer && !mayHaveArrived(answer.error);
    // Of the attempts that were under way together, only the first counts as a probe.
    if ((isUnreachable || this.#unanswered.size >= EVENTS_TO_BE_DOWN) && nowMs >= this.#pausedUntilMs)
      this.#pausedUntilMs = nowMs + backoffMs(++this.#probes, LONGEST_PROBE_WAIT_MS);
    this.#pausedUntilMs = Math.max(this.#pausedUntilMs, askedMs && nowMs + askedMs);
    return nowMs + Math.max(askedMs, backoffMs(attempts, LONGEST_PROBE_WAIT_MS));
  }
}
