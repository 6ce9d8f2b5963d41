import { useEffect, useState } from 'preact/hooks';
import type { Problem, Status } from '../documents.ts';
import { getJson, Refusal } from './api.ts';

const ASK_EVERY_MS = 250;

export interface Connection {
  readonly status?: Status;
  /** Why the listener cannot be reached. */
  readonly problem?: Problem;
}

const STOPPED: Problem = {
  message: 'The listener has stopped, so nothing here is up to date.',
  hint: 'Start it again with --inspect, and open the new link that it prints.',
};

/** Follows the listener for as long as the page is open. */
export function useStatus(): Connection {
  const [connection, setConnection] = useState<Connection>({});
  useEffect(() => {
    async function ask(): Promise<void> {
      try {
        const status = await getJson<Status>('/status');
        setConnection((before) =>
          JSON.stringify(before) === JSON.stringify({ status }) ? before : { status },
        );
        setTimeout(ask, ASK_EVERY_MS);
      } catch (error) {
        setConnection(({ status }) => ({
          status,
          problem: error instanceof Refusal ? error.problem : STOPPED,
        }));
        // A new run has a new token, so a refusal is final.
        if (!(error instanceof Refusal) || error.status > 403) setTimeout(ask, 8 * ASK_EVERY_MS);
      }
    }
    ask();
  }, []);
  return connection;
}
