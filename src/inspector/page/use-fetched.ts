import { useLayoutEffect, useState } from 'preact/hooks';
import type { Problem } from '../documents.ts';
import { problemOf } from './api.ts';

export interface Fetched<Value> {
  readonly value?: Value;
  readonly problem?: Problem;
}

/** What is at `path`. When `version` changes it is fetched again, and the old value stays until then. */
export function useFetched<Value>(
  get: (path: string, signal: AbortSignal) => Promise<Value>,
  path: string,
  version?: unknown,
): Fetched<Value> {
  const [state, setState] = useState<Fetched<Value> & { path?: string }>({});
  useLayoutEffect(() => {
    const request = new AbortController();
    get(path, request.signal).then(
      (value) => setState({ path, value }),
      (error) => request.signal.aborted || setState({ path, problem: problemOf(error) }),
    );
    return () => request.abort();
  }, [path, version]);
  return state.path === path ? state : {};
}
