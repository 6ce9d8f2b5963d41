import { Failure } from '../core/errors.ts';
import { formatDuration } from '../core/units.ts';
import type { Arrivals } from './arrivals.ts';
import type { ReplayProgress } from './replay-progress.ts';

export const MAX_FAILURES_IN_A_ROW = 5;

/** The entries that the API took, until what arrives at the listener accounts for them. */
export class Unseen {
  readonly #entries = new Map<string, string | undefined>();
  #asked = 0;

  constructor(
    private readonly arrivals: Arrivals,
    private readonly progress: ReplayProgress,
  ) {}

  add(id: string, eventId: string | undefined): void {
    this.#asked += 1;
    this.#entries.set(id, eventId);
  }

  /** Waits until no more than `allowed` are on their way. Returns why the run must stop, if it must. */
  async catchUp(allowed: number, signal: AbortSignal): Promise<Failure | undefined> {
    const { arrivals } = this;
    const keepsFailing = (): boolean => arrivals.failuresInARow >= MAX_FAILURES_IN_A_ROW;
    const hasCaughtUp = await arrivals
      .until(() => keepsFailing() || this.#asked - arrivals.observed.arrived <= allowed, signal)
      .finally(() => this.#settle());
    if (keepsFailing())
      return new Failure(
        'refused',
        'receiver_failing',
        `The last ${arrivals.failuresInARow} deliveries failed or were rejected.`,
        'See why with: rolchat history show',
      );
    if (hasCaughtUp) return undefined;
    const message = `Nothing more reached the listener within ${formatDuration(arrivals.patienceMs)}.`;
    return new Failure(
      'refused',
      'nothing_arrived',
      message,
      'Check that it runs with this state folder, and that the platform can reach it.',
    );
  }

  /** Where the API names no event, only the counts can tell, and only once they agree. */
  #settle(): void {
    const { goodEvents } = this.arrivals;
    const isAllGood = goodEvents.size >= this.#asked;
    const seen = [...this.#entries].flatMap(([id, eventId]) =>
      (eventId ? goodEvents.has(eventId) : isAllGood) ? [id] : [],
    );
    for (const id of seen) this.#entries.delete(id);
    if (seen.length > 0) this.progress.mark(seen, 'done');
  }
}
