import { useEffect, useRef, useState } from 'preact/hooks';
import { sequenceOf } from '../../history/delivery.ts';
import type { Filter, Page, Problem, Status, Summary } from '../documents.ts';
import { getJson, problemOf } from './api.ts';

const TYPING_PAUSE_MS = 100;
const RECHECK_EVERY_MS = 1000;

const NONE: readonly Summary[] = [];

interface Loaded extends Page {
  readonly filter: Filter;
  /** No delivery up to this number is missing at the top. */
  readonly upTo: number;
}

export interface Deliveries {
  /** Newest first. Empty while another filter is being searched, so that nothing acts on a row that it hides. */
  readonly deliveries: readonly Summary[];
  readonly isSearching: boolean;
  readonly hasMore: boolean;
  /** The number of the newest delivery that has been looked at. */
  readonly upTo: number;
  readonly problem?: Problem;
  loadMore(): void;
  /** Names the rows in view, which are kept up to date. */
  watch(ids: readonly string[]): void;
}

const search = (filter: Filter, range: Record<string, number>, signal?: AbortSignal): Promise<Page> =>
  getJson(
    `/deliveries?${new URLSearchParams([...Object.entries(filter), ...Object.entries(range).map(([name, value]) => [name, String(value)])])}`,
    signal,
  );

const numberOf = ({ id }: Summary): number => sequenceOf(id) ?? 0;

/** After more than a page of arrivals, the list starts again from the top. */
function withNewer(loaded: Loaded, newer: Page, after: number, upTo: number): Loaded {
  if (newer.next !== undefined) return { ...newer, filter: loaded.filter, upTo };
  return {
    ...loaded,
    upTo,
    deliveries: [...newer.deliveries, ...loaded.deliveries.filter((each) => numberOf(each) <= after)],
  };
}

function withRechecked(loaded: Loaded, ids: readonly string[], found: readonly Summary[]): Loaded {
  const now = (before: Summary): Summary[] => {
    const after = found.find(({ id }) => id === before.id);
    return after ? [JSON.stringify(after) === JSON.stringify(before) ? before : after] : [];
  };
  const deliveries = loaded.deliveries.flatMap((each) => (ids.includes(each.id) ? now(each) : each));
  return loaded.deliveries.every((each, index) => each === deliveries[index])
    ? loaded
    : { ...loaded, deliveries };
}

/** The stored deliveries that match, a page at a time, with new ones as they come. */
export function useDeliveries(filter: Filter, status: Status): Deliveries {
  const [state, setLoaded] = useState<Loaded>();
  const [problem, setProblem] = useState<Problem>();
  const [isLoadingMore, setLoadingMore] = useState(false);
  const loaded = state?.filter === filter ? state : undefined;
  const latest = useRef({ loaded, status, watched: [] as readonly string[] });
  Object.assign(latest.current, { loaded, status });

  useEffect(() => {
    const request = new AbortController();
    const { signal } = request;
    const change = (edit: (before: Loaded) => Loaded): void =>
      setLoaded((before) => (before?.filter === filter ? edit(before) : before));
    let known: Status | undefined;
    let checkedAt = 0;

    // One step at a time, so that a slow search is never cut off by a steady stream of deliveries.
    async function step(): Promise<void> {
      const { loaded, status, watched } = latest.current;
      const wasCleared = loaded !== undefined && loaded.deliveries.length > status.seen;
      if (!loaded || !known || wasCleared)
        setLoaded({
          ...(await search(filter, { before: status.ever + 1 }, signal)),
          filter,
          upTo: status.ever,
        });
      else if (status.ever !== known.ever) {
        const newer = await search(filter, { after: loaded.upTo, before: status.ever + 1 }, signal);
        change((before) => withNewer(before, newer, loaded.upTo, status.ever));
      }
      if (watched.length > 0 && (status !== known || Date.now() > checkedAt + RECHECK_EVERY_MS)) {
        checkedAt = Date.now();
        const found = await getJson<Summary[]>(`/summaries?ids=${watched}`, signal);
        change((before) => withRechecked(before, watched, found));
      }
      known = status;
    }
    async function follow(): Promise<void> {
      const failure = await step().then(() => undefined, problemOf);
      if (signal.aborted) return;
      setProblem(failure);
      timer = setTimeout(follow, failure ? RECHECK_EVERY_MS : TYPING_PAUSE_MS);
    }
    let timer = setTimeout(follow, filter.text ? TYPING_PAUSE_MS : 0);
    return () => {
      request.abort();
      clearTimeout(timer);
    };
  }, [filter]);

  async function loadMore(): Promise<void> {
    const before = loaded?.next;
    if (before === undefined || isLoadingMore) return;
    setLoadingMore(true);
    try {
      const older = await search(filter, { before });
      setLoaded((now) =>
        now?.filter === filter && now.next === before
          ? { ...now, deliveries: [...now.deliveries, ...older.deliveries], next: older.next }
          : now,
      );
    } catch (error) {
      setProblem(problemOf(error));
    }
    setLoadingMore(false);
  }

  return {
    deliveries: loaded?.deliveries ?? NONE,
    isSearching: !loaded || isLoadingMore,
    upTo: loaded?.upTo ?? 0,
    hasMore: loaded?.next !== undefined,
    problem,
    loadMore,
    watch(ids) {
      latest.current.watched = ids;
    },
  };
}
