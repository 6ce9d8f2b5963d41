import { mkdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { PlatformClient } from '../../src/api/platform-client.ts';
import { replayDeadLetters } from '../../src/api/replay-dead-letters.ts';
import { Secret } from '../../src/core/secret.ts';
import { openClient } from '../../src/http/client.ts';
import { eventually, project } from '../support/cli.ts';
import { app } from '../support/http.ts';

const DAY = 86_400_000;

async function setUp(answer = () => 202) {
  const api = await app(answer);
  const home = project({ ROLCHAT_API_URL: api.url, ROLCHAT_API_TOKEN: 'tok-4f9a', ROLCHAT_PLUGIN_ID: '7' });
  const replayed = () =>
    api.requests.filter(({ method }) => method === 'POST').map(({ url }) => url.split('/')[6]);
  return { ...home, api, replayed };
}

const results = ({ json }) => json.entries.map(({ id, result }) => `${id} ${result}`);

test('replays each id once, as one path segment', async () => {
  const { run, api } = await setUp();
  expect((await run('dlq replay a -', { input: '../b?c\r\na\n' })).code).toBe(0);
  expect(api.requests.map(({ url }) => url)).toEqual([
    '/api/v1/plugins/7/webhook-dlq/a/replay',
    '/api/v1/plugins/7/webhook-dlq/..%2Fb%3Fc/replay',
  ]);
});

test('sends nothing on a dry run, or when one id is impossible', async () => {
  const { run, api } = await setUp();
  expect(await run('dlq replay --dry-run', { input: 'a b' })).toMatchObject({ code: 0, stdout: 'a\nb\n' });
  expect((await run('dlq replay a ..')).code).toBe(2);
  expect(api.requests).toEqual([]);
});

test('goes on after a 404 or 500, and stops at a 401', async () => {
  const { run, replayed } = await setUp((_, __, nth) => [404, 500, 202, 401][nth - 1]);
  const replay = await run('dlq replay a b c d e --json');
  expect(results(replay)).toEqual(['a failed', 'b failed', 'c replayed', 'd failed', 'e skipped']);
  expect(replay).toMatchObject({ code: 1, json: { remaining: ['a', 'b', 'd', 'e'] } });
  expect(replayed()).toEqual(['a', 'b', 'c', 'd']);
});

test('Ctrl-C prints the ids that remain', async () => {
  const { start } = await setUp((_, __, nth) => (nth === 1 ? 202 : void running.child.kill('SIGINT')));
  const running = start('dlq replay a b c');
  expect(await running.ended).toMatchObject({
    code: 130,
    stdout: expect.stringContaining('b  unknown'),
    stderr: expect.stringMatching(/input:\nb\nc\n$/),
  });
});

test.each([
  ['seconds', ['7'], [7000], 'replayed'],
  ['a date', ['Thu, 01 Jan 1970 00:01:30 GMT'], [90_000], 'replayed'],
  ['nothing readable', Array(9).fill('soon'), [1000, 2000, 4000, 8000, 16_000], 'failed'],
  ['too long', ['301'], [], 'failed'],
])('on 429, Retry-After is %s', async (_, values, expectedWaits, result) => {
  const { url } = await app((_, response, nth) =>
    nth > values.length ? 202 : void response.writeHead(429, { 'Retry-After': values[nth - 1] }).end(),
  );
  const http = await openClient();
  const client = new PlatformClient({ url, token: new Secret('tok-4f9a'), pluginId: '7' }, http.send, 30_000);
  const waits = [];
  const clock = { now: () => 0, sleep: async (waitMs) => void waits.push(waitMs) };
  const seen = [];
  for await (const { entry } of replayDeadLetters(client, ['a'], clock, new AbortController().signal))
    if (entry) seen.push(entry.result);
  await http.close();
  expect({ waits, seen }).toEqual({ waits: expectedWaits, seen: [result] });
});

test.each(['dlq list', 'dlq show a', 'dlq replay --all --yes'])(
  '%s says where the real ids are',
  async (command) => {
    const { run, api } = await setUp();
    expect(await run(command)).toMatchObject({ code: 2, stderr: expect.stringContaining('Webhook log') });
    expect(api.requests).toEqual([]);
  },
);

test("--all confirms, filters by the list's own clock, and warns of old entries", async () => {
  const entry = (id, type, day) => ({ id, type, reason: '401', createdAtMs: day * DAY, deadAtMs: day * DAY });
  const list = {
    nowMs: 20 * DAY,
    entries: [entry('a', 'x', 1), entry('b', 'x', 12), entry('c', 'y', 14), entry('d', 'x', 14)],
  };
  const { run, api, replayed, write, stateDir } = await setUp(({ method, url }, response) => {
    response.end(
      JSON.stringify(method === 'GET' ? list : { attempt: { status: url.includes('/d/') ? 401 : 200 } }),
    );
  });
  mkdirSync(stateDir);
  write('state/sandbox.json', JSON.stringify({ url: api.url, token: 'tok-5e1b', pluginId: '7' }));
  expect(await run('dlq replay --sandbox --all')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--yes'),
  });
  const replay = await run('dlq replay --sandbox --all --yes --since 10d --type x --json');
  expect(results(replay)).toEqual(['b replayed', 'd undelivered']);
  expect(replay).toMatchObject({ code: 1, stderr: expect.stringContaining('warning: b is 8 d old. ') });
  expect(replayed()).toEqual(['b', 'd']);
});

test('an empty list of ids is not a finished recovery', async () => {
  const { run } = await setUp();
  expect(await run('dlq replay - --json', { input: '\n' })).toMatchObject({
    code: 2,
    json: { error: { code: 'no_entries' } },
  });
});

test("Ctrl-C during the sandbox's automation rotation does not lose the secret", async () => {
  const { start, api, write, stateDir } = await setUp(async ({ method }, response) => {
    if (method === 'POST') {
      running.child.kill('SIGINT');
      await eventually(() => expect(running.stderr).toContain('Still waiting'));
    }
    response.end('{"secret":"new-secret"}');
  });
  mkdirSync(stateDir);
  write('state/sandbox.json', JSON.stringify({ url: api.url, token: 'tok-5e1b', pluginId: '7' }));
  const running = start('secret rotate --sandbox --yes --provider rolchat-automation');
  expect(await running.ended).toMatchObject({ code: 0, stdout: 'new-secret\n' });
});
