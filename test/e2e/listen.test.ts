import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BINARY, eventually, launch, project } from '../support/cli.ts';
import { app, delivery, nowSeconds, post, rawHead, rawSocket, statusOf } from '../support/http.ts';
import { testWith } from '../support/programs.ts';

testWith(
  'openssl',
  'curl',
  'sh',
)('takes what OpenSSL signs and curl posts, once, even after a restart', async () => {
  const { listen, run } = project();
  const script = `
    body='{"id":"evt_1","type":"conversation.created"}'
    hex=$(printf '%s.%s' "$AT" "$body" | openssl dgst -sha256 -hmac test-secret | sed 's/.* //')
    curl -s -o /dev/null -w '%{http_code}' "$URL" -H "X-RolChat-Timestamp: $AT" -H "X-RolChat-Signature: sha256=$hex" \\
      -H 'X-RolChat-Nonce: nonce_1' -H 'X-RolChat-Event-Id: evt_1' -d "$body"`;
  const env = { PATH: process.env.PATH, AT: String(nowSeconds()) };
  const curl = async ({ url }) =>
    (await launch('sh', ['-c', script], { env: { ...env, URL: url } }).ended).stdout;

  const first = await listen('', BINARY);
  expect([await curl(first), await curl(first)]).toEqual(['200', '409']);
  await first.stop('SIGKILL');
  const second = await listen();
  expect(await curl(second)).toBe('409');
  await post(second.url, delivery({ id: 'evt_1' }));
  const { deliveries } = (await run('history list --json')).json;
  expect(deliveries.map(({ status, outcome }) => `${status} ${outcome}`)).toEqual([
    '200 duplicate',
    '409 rejected',
    '409 rejected',
    '200 accepted',
  ]);
});

test('prints each delivery with its five checks, and never answers with the expected signature', async () => {
  const { url, deliveries } = await project().listen();
  const valid = delivery({ id: 'evt_1' });
  await post(url, valid);
  const forged = await post(url, {
    ...valid,
    headers: { ...valid.headers, 'X-RolChat-Signature': `sha256=${'0'.repeat(64)}` },
  });
  expect([forged.status, forged.text]).toEqual([401, expect.not.stringMatching(/[\da-f]{16}/)]);
  const [accepted, rejected] = await deliveries(2);
  expect(accepted).toMatchObject({ id: 'dlv_1', eventId: 'evt_1', status: 200, outcome: 'accepted' });
  expect(accepted.checks.map(({ name, result }) => `${name} ${result}`)).toEqual(
    ['freshness', 'signature', 'nonce', 'parse', 'dedupe'].map((name) => `${name} passed`),
  );
  expect(rejected.checks.map(({ result }) => result)).toEqual([
    'passed',
    'failed',
    'skipped',
    'skipped',
    'skipped',
  ]);
});

test('shows a person text only, whatever the request holds', async () => {
  const listener = project().start('listen --port 0');
  await eventually(() => expect(listener.stdout).toContain('http://'));
  const [url] = listener.stdout.match(/http:\S+/);
  await post(
    url,
    delivery({
      body: JSON.stringify({ id: '\x1b]0;x\x07', type: '\x9b2J\r' }),
      headers: { 'User-Agent': '\x9b31m' },
    }),
  );
  const { code, stdout, stderr } = await listener.stop();
  expect([code, stdout]).toEqual([0, expect.stringContaining('\\x1b]0;x\\x07')]);
  expect(stdout.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
  expect(stderr).toMatch(new RegExp(`HTTPS.*rolchat trigger conversation.created --to ${url}`, 's'));
});

test('applies the allow-list, then the path and the method, before any check', async () => {
  const { listen } = project();
  const closed = await listen('--allow-ip 192.0.2.0/24,::1');
  expect(await statusOf(closed.url, delivery({ headers: { 'X-Forwarded-For': '192.0.2.1' } }))).toBe(403);
  const { url } = await listen('--allow-ip 127.0.0.0/8 --path /hook');
  expect([
    await statusOf(`${url}?a`, delivery()),
    await statusOf(`${url}s`, delivery()),
    await statusOf(url, { method: 'GET' }),
  ]).toEqual([200, 404, 405]);
});

test('lets the sender of a large body read its 413', async () => {
  const { url } = await project().listen('--max-body 1kb');
  const ofSize = (size, headers) => delivery({ body: `"${'x'.repeat(size - 2)}"`, headers });
  expect(await statusOf(url, ofSize(1024))).toBe(200);
  expect(await statusOf(url, ofSize(1025))).toBe(413);
  expect(await statusOf(url, ofSize(8_000_000))).toBe(413);
  expect(await statusOf(url, ofSize(8_000_000, { 'Transfer-Encoding': 'chunked' }))).toBe(413);
});

test('joins a character that is split between packets, and outlives a client that vanishes', async () => {
  const { url } = await project().listen();
  const request = delivery({ body: '"📦"' });
  const bytes = Buffer.from(request.body);
  const [split, vanishing] = [await rawSocket(url), await rawSocket(url)];
  for (const { socket } of [split, vanishing])
    socket.write(Buffer.concat([Buffer.from(rawHead(request)), bytes.subarray(0, 3)]));
  expect(await statusOf(url, delivery())).toBe(200);
  vanishing.socket.resetAndDestroy();
  split.socket.write(bytes.subarray(3));
  await expect.poll(() => split.received).toContain('200 OK');
});

test('scripted failures leave the event to be retried', async () => {
  const { listen, run } = project();
  const listener = await listen('--respond 500,500,200 --exit-after 3');
  expect((await run(`trigger conversation.created --to ${listener.url} --retry --speed 100000`)).code).toBe(
    0,
  );
  expect((await listener.ended).code).toBe(0);
  expect((await listener.deliveries(3)).map(({ outcome }) => outcome)).toEqual([
    'failed',
    'failed',
    'accepted',
  ]);
});

test('a copy that comes during --delay gets 503, and SIGTERM still answers the first', async () => {
  const listener = await project().listen('--delay 1h', BINARY);
  const copies = [1, 2].map(() => statusOf(listener.url, delivery({ id: 'evt_1' })));
  expect(await Promise.race(copies)).toBe(503);
  expect((await listener.stop()).code).toBe(0);
  expect((await Promise.all(copies)).sort()).toEqual([200, 503]);
});

test('--timeout exits 1 unless the deliveries came, and a forgery does not count', async () => {
  const listener = await project().listen('--exit-after 1 --timeout 2s');
  await post(listener.url, delivery({ secret: 'other' }));
  expect((await listener.ended).code).toBe(1);
});

test('--no-dedupe takes one event again; --quiet keeps the first line; memory leaves no file', async () => {
  const { listen, folder } = project(undefined, {});
  const listener = await listen('--no-dedupe --quiet --store memory');
  for (const _ of [1, 2])
    expect((await post(listener.url, delivery({ id: 'evt_1' }))).text).toContain('accepted');
  expect([(await listener.stop()).lines.length, readdirSync(folder)]).toEqual([1, []]);
});

test('with no secret, makes a private one that trigger uses and verify does not', async () => {
  const { listen, run, stateDir } = project({});
  expect((await run('sign -d {}')).code).toBe(2);
  const listener = await listen();
  const sent = await run(`trigger conversation.created --to ${listener.url}`);
  expect([sent.code, sent.stderr]).toEqual([0, expect.stringContaining('development secret')]);
  expect(listener.stderr).toContain('dead-lettered');
  expect((await run('verify', { input: (await run('sign -d {} --format http')).bytes })).code).toBe(2);
  const modeOf = (name) => (statSync(join(stateDir, name)).mode & 0o777).toString(8);
  expect([modeOf('.'), ...new Set(readdirSync(stateDir).map(modeOf))]).toEqual(['700', '600']);
});

test('a port in use is exit 3', async () => {
  const { code, json } = await project().run(`listen --port ${(await app()).port} --json`);
  expect([code, json.error.code]).toEqual([3, 'port_in_use']);
});

test('demo plays five deliveries and exits', async () => {
  const { code, stdout } = await project({}).run('demo');
  expect([code, stdout.match(/\d{3} (accepted|duplicate|rejected)/g)]).toEqual([
    0,
    ['200 accepted', '200 duplicate', '409 rejected', '400 rejected', '401 rejected'],
  ]);
});

test('uploads that stall do not keep a large delivery out', async () => {
  const { url } = await project().listen();
  for (let stalled = 0; stalled < 6; stalled += 1) {
    (await rawSocket(url)).socket.write(
      rawHead({ headers: {}, body: 'x'.repeat(5_000_000) }) + 'x'.repeat(40_000),
    );
  }
  expect(await statusOf(url, delivery())).toBe(200);
  expect(await statusOf(url, delivery({ body: `"${'x'.repeat(2_000_000)}"` }))).toBe(200);
});
