import type { JobState, QueueEngine, QueueEntry, Tally } from './job.ts';
import { JOB_STATES } from './job.ts';

/** Those of a project and of none; without a project, all. Those that need a person come first. */
export async function talliesFor(
  engine: QueueEngine,
  project: string | undefined,
  states: readonly JobState[] = [],
): Promise<Tally[]> {
  return (await engine.tallies())
    .filter(
      ({ route, state }) =>
        (!project || !route.project || route.project === project) &&
        (states.length === 0 || states.includes(state)),
    )
    .sort((left, right) => JOB_STATES.indexOf(right.state) - JOB_STATES.indexOf(left.state));
}

export async function* entriesOf(
  engine: QueueEngine,
  signal: AbortSignal,
  tallies: readonly Tally[],
): AsyncGenerator<QueueEntry> {
  for (const { route, state } of tallies) {
    for await (const entry of engine.entries(route, state)) {
      if (signal.aborted) return;
      yield entry;
    }
  }
}

export function totalOf(tallies: readonly Tally[], state: JobState): number {
  return tallies.reduce((sum, tally) => sum + (tally.state === state ? tally.count : 0), 0);
}
