import { useState } from 'preact/hooks';
import type { Problem, ReplayRequest } from '../documents.ts';
import { problemOf, replay } from './api.ts';

export interface Replayer {
  readonly isBusy: boolean;
  readonly problem?: Problem;
  send(request: ReplayRequest): Promise<void>;
}

export function useReplay(id: string, onReplayed: (id: string) => void): Replayer {
  const [state, setState] = useState<Omit<Replayer, 'send'>>({ isBusy: false });
  async function send(request: ReplayRequest): Promise<void> {
    if (state.isBusy) return;
    setState({ isBusy: true });
    try {
      onReplayed((await replay(id, request)).id);
      setState({ isBusy: false });
    } catch (error) {
      setState({ isBusy: false, problem: problemOf(error) });
    }
  }
  return { ...state, send };
}
