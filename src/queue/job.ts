import type { WireRequest } from '../core/request.ts';
import type { StoredRoute } from '../history/stored-route.ts';

export const JOB_STATES = ['waiting', 'held', 'dead'] as const;

export type JobState = (typeof JOB_STATES)[number];

/** An event that its sender has been told is safe. It holds no secret, and is signed anew for each attempt. */
export interface QueuedEvent {
  readonly provider: string;
  readonly eventId?: string;
  readonly eventType?: string;
  readonly receivedAtMs: number;
  readonly from: string;
  readonly localUrl: string;
  readonly request: WireRequest;
  /** The fingerprint of the secret that verified it. Absent once the user has vouched for it, or if nothing is signed. */
  readonly vouchedBy?: string;
}

export interface Job extends QueuedEvent {
  readonly id: string;
  /** The time before it is dead counts from here. */
  readonly queuedAtMs: number;
  /** How many have been made. */
  readonly attempts: number;
}

/** What becomes of a job that was taken. */
export type Fate =
  | { readonly state: 'done' }
  | {
      readonly state: 'waiting';
      readonly dueAtMs: number;
      readonly attempts: number;
      readonly problem: string;
    }
  | { readonly state: 'held' | 'dead'; readonly attempts: number; readonly problem: string };

/** One route's jobs. Whoever takes a job has it alone for as long as they renew it. */
export interface Queue {
  /** Resolves with `false` when the queue is full. */
  add(event: QueuedEvent): Promise<boolean>;
  /** At most so many of those that are due, about oldest first. */
  take(most: number): Promise<Job[]>;
  renew(jobs: readonly Job[]): Promise<void>;
  settle(job: Job, fate: Fate): Promise<void>;
}

export type QueueRoute = Pick<StoredRoute, 'scope' | 'path' | 'target' | 'project'>;

export interface Tally {
  readonly route: QueueRoute;
  readonly state: JobState;
  readonly count: number;
  readonly oldestAtMs: number;
}

export interface QueueEntry extends Pick<Job, 'id' | 'eventId' | 'eventType' | 'receivedAtMs' | 'attempts'> {
  readonly route: QueueRoute;
  readonly state: JobState;
  /** Why the last attempt failed, or why it is held. */
  readonly problem?: string;
}

export interface Retrying {
  /** Sends it even if no present secret verified it. */
  readonly isTrusted: boolean;
  /** Hands it to the route that forwards here. */
  readonly target?: string;
}

/** A job that is being sent is `busy`, and is left alone. */
export type Change = 'done' | 'busy' | 'unknown';

/** Where jobs are kept. All of this works while other processes use it. */
export interface QueueEngine {
  open(route: QueueRoute, maxJobs: number): Promise<Queue>;
  /** Only of states that have a job. */
  tallies(): Promise<Tally[]>;
  entries(route: QueueRoute, state: JobState): AsyncIterable<QueueEntry>;
  /** Makes it due now, with its full time to live. */
  retry(id: string, how: Retrying): Promise<Change>;
  discard(id: string): Promise<Change>;
  close(): Promise<void>;
}
