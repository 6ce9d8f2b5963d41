import { useEffect, useState } from 'preact/hooks';
import { type Listener, MAX_LISTED, type Problem, type Summary, type Update } from '../documents.ts';
import { liveUpdates, Refusal } from './api.ts';

const RECONNECT_MS = 1000;

export interface Live {
  readonly connection: 'connecting' | 'live' | 'disconnected';
  readonly listener?: Listener;
  /** Newest first. */
  readonly deliveries: readonly Summary[];
  /** Why connecting again is of no use. */
  readonly refusal?: Problem;
}

function applied(live: Live, update: Update): Live {
  const added = new Set(update.deliveries.map(({ id }) => id));
  const kept = update.listener ? [] : live.deliveries.filter(({ id }) => !added.has(id));
  const deliveries = [...update.deliveries.toReversed(), ...kept].slice(0, MAX_LISTED);
  return { connection: 'live', listener: update.listener ?? live.listener, deliveries };
}

/** Follows the listener for as long as the page is open. */
export function useLive(): Live {
  const [live, setLive] = useState<Live>({ connection: 'connecting', deliveries: [] });
  useEffect(() => {
    async function follow(): Promise<void> {
      let refusal: Problem | undefined;
      try {
        for await (const update of liveUpdates()) setLive((before) => applied(before, update));
      } catch (error) {
        if (error instanceof Refusal && error.status < 500) refusal = error.problem;
      }
      setLive((before) => ({ ...before, connection: 'disconnected', refusal }));
      if (!refusal) setTimeout(follow, RECONNECT_MS);
    }
    follow();
  }, []);
  return live;
}
