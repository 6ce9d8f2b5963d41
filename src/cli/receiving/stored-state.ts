import { existsSync } from 'node:fs';
import type { StoredState } from '../../storage/listener-state.ts';
import { sqliteState } from '../../storage/listener-state.ts';
import { stateFilePath } from '../../storage/state-file.ts';
import type { Cli } from '../command.ts';

/** What listeners have stored. Where none has run, it is empty and makes no file. It closes with the command. */
export async function openStoredState({ stateDir, context, defer }: Cli): Promise<StoredState> {
  const state = await sqliteState(existsSync(stateFilePath(stateDir)) ? stateDir : undefined, context.clock);
  defer(state.close);
  return state;
}
