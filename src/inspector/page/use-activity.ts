import { useRef, useState } from 'preact/hooks';
import { problemOf } from './api.ts';

const KEPT = 4;
const SUCCESS_LIFE_MS = 10_000;
/** A double click, or a key that bounces, is one wish. */
const SAME_WISH_MS = 600;

export interface Ending {
  readonly text: string;
  readonly isFailure?: boolean;
  /** A delivery that the action made. */
  readonly madeId?: string;
}

export interface Activity extends Ending {
  readonly key: number;
  readonly isRunning?: boolean;
}

export interface Activities {
  readonly list: readonly Activity[];
  /** Says that `work` is running, and then how it ended. `undefined` means that the same wish is under way. */
  run(wish: string, work: () => Promise<Ending>): Promise<Ending | undefined>;
  dismiss(key: number): void;
}

export function useActivities(): Activities {
  const [list, setList] = useState<readonly Activity[]>([]);
  const { current: own } = useRef({ lastKey: 0, busyUntil: new Map<string, number>() });
  const dismiss = (key: number): void => setList((all) => all.filter((each) => each.key !== key));

  async function run(wish: string, work: () => Promise<Ending>): Promise<Ending | undefined> {
    const startedAt = Date.now();
    if (startedAt < (own.busyUntil.get(wish) ?? 0)) return undefined;
    own.busyUntil.set(wish, Number.POSITIVE_INFINITY);
    const key = ++own.lastKey;
    setList((all) => [
      ...all.filter((each, index) => each.isRunning || each.isFailure || index > all.length - KEPT),
      { key, text: `${wish}…`, isRunning: true },
    ]);
    const outcome = await work().catch((error): Ending => {
      const { message, hint = '' } = problemOf(error);
      return { text: `${wish} failed. ${message} ${hint}`.trim(), isFailure: true };
    });
    own.busyUntil.set(wish, startedAt + SAME_WISH_MS);
    setList((all) => [...all.filter((each) => each.key !== key), { key, ...outcome }].slice(-2 * KEPT));
    if (!outcome.isFailure) setTimeout(() => dismiss(key), SUCCESS_LIFE_MS);
    return outcome;
  }
  return { list, run, dismiss };
}
