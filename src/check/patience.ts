import type { Answer } from '../core/answer.ts';
import { succeeded } from '../core/answer.ts';
import type { Clock } from '../core/clock.ts';
import { SECOND } from '../core/clock.ts';

const SHORTEST_WAIT_MS = SECOND;
/** From the start of the first request that hung. It leaves time to stop the receiver within a minute. */
const GIVE_UP_AFTER_MS = 50 * SECOND;

/** Once a receiver has hung, later requests wait only a few times as long as its slowest good answer took. */
export class Patience {
  #slowestMs = 0;
  #hungSinceMs: number | undefined;

  constructor(private readonly clock: Clock) {}

  /** Zero once it is time to give up. */
  waitMs(fullMs: number): number {
    if (this.#hungSinceMs === undefined) return fullMs;
    const leftMs = this.#hungSinceMs + GIVE_UP_AFTER_MS - this.clock.now();
    const waitMs = Math.min(fullMs, Math.max(SHORTEST_WAIT_MS, Math.ceil(3 * this.#slowestMs)));
    return leftMs < waitMs ? 0 : waitMs;
  }

  note(answer: Answer): void {
    if (succeeded(answer)) this.#slowestMs = Math.max(this.#slowestMs, answer.durationMs);
    else if ('error' in answer && answer.error.code === 'timeout')
      this.#hungSinceMs ??= this.clock.now() - answer.durationMs;
  }
}
