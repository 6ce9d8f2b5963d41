import { expect, test } from 'vitest';
import { project, SECRET } from '../support/cli.ts';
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
