import { expect, test } from 'vitest';
import { rolchat } from '../../src/providers/rolchat.ts';
import { rolchatAutomation } from '../../src/providers/rolchat-automation.ts';
import { telm } from '../../src/providers/telm.ts';
import { nextStep } from '../../src/send/retry.ts';

const step = (provider, attempt, status, chance = 0.5) =>
  nextStep(provider.retry, attempt, status ? { status } : { error: { code: 'timeout' } }, chance);

test.each([
  ['RolChat', rolchat, [15, 60, 300, 1800, 7200, 28800, 86400], 15_000],
  ['automation', rolchatAutomation, [30, 120, 480, 1920, 7680], 10_000],
  ['Telm', telm(), [60, 300, 1800, 7200, 21600], 15_000],
])('%s waits as published, then stops', (_name, provider, seconds, timeoutMs) => {
  expect(seconds.map((_, index) => step(provider, index + 1, 500).waitMs / 1000)).toEqual(seconds);
  expect(step(provider, seconds.length + 1, 500).action).toBe('dead');
  expect(step(provider, seconds.length + 1, 204).action).toBe('done');
  expect(provider.timeoutMs).toBe(timeoutMs);
});

test.each([
  ['RolChat', rolchat, [undefined, 408, 429, 500, 503, 302, 409, 413, 422, 425], [400, 401, 403, 404, 410]],
  [
    'automation',
    rolchatAutomation,
    [undefined, 408, 425, 429, 500, 599],
    [301, 400, 401, 403, 404, 409, 410, 413, 422],
  ],
  ['Telm', telm(), [undefined, 302, 400, 401, 404, 410, 500], []],
])('%s retries some statuses and not others', (_name, provider, retried, dead) => {
  expect(retried.filter((status) => step(provider, 1, status).action !== 'retry')).toEqual([]);
  expect(dead.filter((status) => step(provider, 1, status).action !== 'dead')).toEqual([]);
});

test('only automation varies its waits, by up to 20 %', () => {
  expect([0, 1].map((chance) => step(rolchatAutomation, 1, 500, chance).waitMs)).toEqual([24_000, 36_000]);
  expect([0, 1].map((chance) => step(rolchat, 1, 500, chance).waitMs)).toEqual([15_000, 15_000]);
});

test('a rule that we assume is marked as ours', () => {
  expect([409, 500].map((status) => step(rolchat, 1, status).assumed)).toEqual([true, undefined]);
});
