import { setTimeout } from 'node:timers/promises';
import { describe, onTestFinished, test } from 'vitest';
import { memoryState, sqliteState } from '../../src/storage/listener-state.ts';
import { openRedisStore } from '../../src/storage/redis-store.ts';
import { scratchFolder } from '../support/cli.ts';
import { manualClock } from '../support/clock.ts';
import { testWith } from '../support/programs.ts';
import { redisServer } from '../support/redis.ts';
import { openRoute } from '../support/state.ts';
import { storeContract } from './store-contract.ts';

describe.each([
  ['memory', (clock) => memoryState(clock)],
  ['SQLite', (clock) => sqliteState(scratchFolder(), clock)],
])('%s', (_name, openState) => {
  storeContract(test, async () => {
    const clock = manualClock();
    const state = await openState(clock);
    onTestFinished(state.close);
    return { store: (await openRoute(state)).store, wait: clock.advance };
  });
});

describe('Redis', () => {
  storeContract(testWith('redis-server'), async () => {
    const store = await openRedisStore({ url: (await redisServer()).url, namespace: 'test' });
    onTestFinished(() => store.close());
    // Redis keeps its own time, and a key lives through its last millisecond.
    return { store, wait: (durationMs) => setTimeout(durationMs + 10) };
  });
});
