import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/build.ts',
    setupFiles: 'test/support/seed.ts',
    // Much of a test's time is spent waiting for a server, so this is more than the cores.
    maxWorkers: availableParallelism() + 1,
    testTimeout: 60_000,
    chaiConfig: { truncateThreshold: 600 },
    hookTimeout: 60_000,
    expect: { requireAssertions: true, poll: { timeout: 20_000 } },
  },
});
