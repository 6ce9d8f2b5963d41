import { describe, onTestFinished, test } from 'vitest';
import { memoryState, sqliteState } from '../../src/storage/listener-state.ts';
import { scratchFolder } from '../support/cli.ts';
import { manualClock } from '../support/clock.ts';
import { storeContract } from './store-contract.ts';

describe.each([
  ['memory', (clock) => memoryState(clock)],
  ['SQLite', (clock) => sqliteState(scratchFolder(), clock)],
])('%s', (_name, openState) => {
  storeContract(test, async () => {
    const clock = manualClock();
    const state = await openState(clock);
    onTestFinished(state.close);
    return { store: state.store, wait: clock.advance };
  });
});
