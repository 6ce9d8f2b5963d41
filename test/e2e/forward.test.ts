import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { BINARY, project, SECRET } from '../support/cli.ts';
import { app, delivery, freePort, hexHmac, post, rawHead, rawSocket, statusOf } from '../support/http.ts';
import { testWith } from '../support/programs.ts';
import { selfSigned } from '../support/tls.ts';

test('bytes and signature headers arrive unchanged, hop-by-hop ones do not, and the query is appended as it came', async () => {
  const { port, requests } = await app();
  const { url } = await project().listen(`--forward-to localhost:${port}/app?own=1`);
  const hop = {
    Connection: 'X-Hop',
    'X-Hop': '1',
    'Keep-Alive': 'timeout=5',
    TE: 'trailers',
    'Proxy-Authorization': 'Basic eA==',
  };
  const request = delivery({ body: ' {"n": 1.0,\r\n"t":"ż📦\\u00e9"}\n', headers: hop });
  const raw = await rawSocket(url);
  raw.socket.write(rawHead(request, `/elsewhere?a=%2f+'"&a=|`) + request.body);
  await expect.poll(() => raw.received).toContain('answered 200');

  const [{ body, headers, rawHeaders, url: path }] = requests;
  expect([body.toString(), path, headers.host]).toEqual([
    request.body,
    `/app?own=1&a=%2f+'"&a=|`,
    `localhost:${port}`,
  ]);
  for (const name of ['Timestamp', 'Signature', 'Nonce', 'Event-Id']) {
    expect(rawHeaders[rawHeaders.indexOf(`X-RolChat-${name}`) + 1]).toBe(
      request.headers[`X-RolChat-${name}`],
    );
  }
  expect(['x-hop', 'keep-alive', 'te', 'proxy-authorization'].filter((name) => name in headers)).toEqual([]);
});

test('only a 2xx marks the event processed; duplicates and rejections are never forwarded', async () => {
  const { url: to, requests } = await app((_request, _response, count) => (count === 1 ? 500 : 202));
  const { url, deliveries } = await project().listen(`-f ${to}`);
  const statuses = [];
  for (const secret of [SECRET, SECRET, SECRET, 'other'])
    statuses.push(await statusOf(url, delivery({ id: 'evt_1', secret })));
  expect([statuses, requests.length]).toEqual([[500, 202, 200, 401], 2]);
  expect(await deliveries(4)).toMatchObject([
    { outcome: 'failed', app: { status: 500, body: 'answered 500' } },
    { outcome: 'accepted' },
    { outcome: 'duplicate' },
    { outcome: 'rejected' },
  ]);
});

test('an app that is down gives 502, and one that hangs gives 504 before the sender gives up', async () => {
  const { listen, run } = project({});
  const down = await listen(`-f ${await freePort()} -s ${SECRET}`);
  expect(await statusOf(down.url, delivery())).toBe(502);
  const hung = await listen(`--provider slack -f ${(await app(() => {})).url} -s x`);
  expect(
    (await run(`trigger app_mention --provider slack -s x --to ${hung.url} --timeout 30s --json`)).json
      .attempts[0].status,
  ).toBe(504);
  expect((await hung.deliveries(1))[0].app.error).toBe('no answer within 2.4 s');
});

test('--events acknowledges other types; --forward-secret signs again', async () => {
  const { url: to, requests } = await app();
  const { url, deliveries } = await project().listen(
    `-f ${to} -e user.*,spam.detected --forward-secret app-secret`,
  );
  for (const type of ['user.left', 'userXleft', 'spam.detected', 'spam.detected.x'])
    expect(await statusOf(url, delivery({ type }))).toBe(200);
  expect((await deliveries(4)).map(({ outcome }) => outcome)).toEqual([
    'accepted',
    'filtered',
    'accepted',
    'filtered',
  ]);
  const [{ headers, body }] = requests;
  expect([requests.length, headers['x-rolchat-signature']]).toEqual([
    2,
    `sha256=${hexHmac('app-secret', `${headers['x-rolchat-timestamp']}.`, body)}`,
  ]);
});

test.each(['127.0.0.1', '::1'])('localhost reaches an app bound only to %s', async (host) => {
  const { url } = await project().listen(`-f ${(await app(() => 204, { host })).port}`);
  expect(await statusOf(url, delivery())).toBe(204);
});

testWith('openssl')('serves HTTPS, and forwards to it with --ca or --insecure', async () => {
  const { listen, folder } = project();
  const tls = selfSigned(folder);
  const { url: to } = await app(undefined, { tls });
  const statuses = [];
  for (const flag of ['', '--ca cert.pem', '--insecure']) {
    const { url } = await listen(`--tls-cert cert.pem --tls-key key.pem -f ${to} ${flag}`);
    statuses.push((await post(url, { ...delivery(), ca: tls.cert })).status);
  }
  expect(statuses).toEqual([502, 200, 200]);
});

test('--trust-proxy takes the address that the proxy added, not one that the client wrote', async () => {
  const { url } = await project().listen('--allow-ip 192.0.2.0/24 --trust-proxy');
  const from = (value) => statusOf(url, delivery({ headers: { 'X-Forwarded-For': value } }));
  expect([
    await from('198.51.100.1, 192.0.2.7'),
    await from('192.0.2.7, 198.51.100.1'),
    await from('junk'),
    await from(undefined),
  ]).toEqual([200, 403, 403, 403]);
});

test.each([
  ['', '/webhooks/rolchat?a=1'],
  ['/', '/?a=1'],
  ['/in', '/in?a=1'],
])('the target "3000%s" gets %s', async (path, expected) => {
  const { port, requests } = await app();
  const { url } = await project().listen(`-f ${port}${path}`);
  await post(`${url}webhooks/rolchat?a=1`, delivery());
  expect(requests[0]).toMatchObject({
    url: expected,
    headers: {
      'x-forwarded-for': '127.0.0.1',
      'x-forwarded-proto': 'http',
      'x-forwarded-host': new URL(url).host,
    },
  });
});

test.each([
  ['stripe', 'payment_intent.succeeded', ['location', 'stripe-version']],
  ['slack', 'app_mention', ['location', 'x-slack-no-retry']],
  ['twilio', 'message.received', ['location', 'set-cookie']],
])('%s gets the answer headers that it acts on, and no others', async (provider, type, expected) => {
  const all = {
    location: '/next',
    'stripe-version': '1',
    'x-slack-no-retry': '1',
    'set-cookie': 'a=1',
    'x-debug': '1',
  };
  const { url: target } = await app((_request, response) => void response.writeHead(200, all).end());
  const { listen, run } = project();
  const { url } = await listen(`--provider ${provider} -f ${target}`);
  const { request } = (await run(`trigger ${type} --provider ${provider} --to ${url} --dry-run --json`)).json;
  const { headers } = await post(url, { body: request.body, headers: request.headers });
  expect(Object.keys(all).filter((name) => name in headers)).toEqual(expected);
});

test.each([
  [
    'an unasked 100 Continue',
    'HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok',
    200,
    2,
  ],
  [
    '20 KB of headers',
    `HTTP/1.1 200 OK\r\nX-Long: ${'x'.repeat(20_000)}\r\nContent-Length: 2\r\n\r\nok`,
    200,
    2,
  ],
  ['a 204 with a length', 'HTTP/1.1 204 No Content\r\nContent-Length: 2\r\n\r\n', 204, 0],
  ['2 MB', `HTTP/1.1 200 OK\r\nContent-Length: 2000000\r\n\r\n${'x'.repeat(2_000_000)}`, 200, 2_000_000],
])('an app that answers with %s has taken the event', async (_name, raw, status, length) => {
  const server = createServer((socket) => socket.on('error', () => {}).once('data', () => socket.write(raw)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const { url } = await project().listen(`-f 127.0.0.1:${server.address().port}`);
  const answer = await post(url, delivery({ id: 'evt_1' }));
  expect([answer.status, answer.text.length]).toEqual([status, length]);
  expect((await post(url, delivery({ id: 'evt_1' }))).text).toContain('duplicate');
});

test("an answer that came while the machine slept is still the app's answer", async () => {
  const { url: target } = await app(() => {
    listener.child.kill('SIGSTOP');
    setTimeout(1500).then(() => listener.child.kill('SIGCONT'));
    return setTimeout(100, 200);
  });
  const listener = await project().listen(`-f ${target} --forward-timeout 1s`, BINARY);
  expect(await statusOf(listener.url, delivery())).toBe(200);
});

test('--forward-timeout sets the wait, and --forward-header replaces what the sender said and is not stored', async () => {
  const { url: target, requests } = await app((_request, _response, number) =>
    number === 1 ? undefined : 200,
  );
  const { listen, run } = project();
  const { url } = await listen([
    '-f',
    target,
    '--forward-timeout',
    '300ms',
    '--forward-header',
    'X-App: open-sesame',
  ]);
  expect(await statusOf(url, delivery({ headers: { 'X-App': 'guess' } }))).toBe(504);
  expect(requests[0].headers['x-app']).toBe('open-sesame');
  expect((await run('history show --json')).stdout).not.toContain('open-sesame');

  expect(await run('history replay --failed')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Pass the same --forward-header'),
  });
  expect(
    (await run('history replay --failed', { env: { ROLCHAT_FORWARD_HEADER: 'X-App: open-sesame' } })).code,
  ).toBe(0);
  expect(requests[1].headers['x-app']).toBe('open-sesame');
});

test('a target that is the listener stops the start, and one that leads back to it gets 508', async () => {
  const port = await freePort();
  const { run, listen } = project();
  expect((await run(`listen -p ${port} -f ${port} --json`)).json.error.code).toBe('forwarding_loop');
  const { url: target, requests } = await app(({ headers, body }) => statusOf(url, { headers, body }));
  const { url } = await listen(`--provider none -f ${target}`);
  expect([await statusOf(url, { body: 'x' }), requests.length]).toEqual([508, 1]);
});

test('health probes are answered, and not recorded', async () => {
  const { listen, run } = project();
  const { url } = await listen();
  expect([
    await statusOf(url, { method: 'GET' }),
    await statusOf(`${url}healthz`, { method: 'HEAD' }),
  ]).toEqual([405, 405]);
  expect((await run('history list --json')).json.deliveries).toEqual([]);
});
