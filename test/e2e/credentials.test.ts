import { createHmac, generateKeyPairSync, sign, verify } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { maskUrl } from '../../src/core/mask.ts';
import { project, SECRET } from '../support/cli.ts';
import { app, delivery, nowSeconds, post, statusOf } from '../support/http.ts';

describe('a Standard Webhooks public key', () => {
  const pair = generateKeyPairSync('ed25519');
  const [publicBytes, seed] = ['x', 'd'].map((part) =>
    Buffer.from(pair.privateKey.export({ format: 'jwk' })[part], 'base64url'),
  );
  const publicKey = `whpk_${publicBytes.toString('base64')}`;
  const signed = (id, signatureOf) => {
    const timestamp = nowSeconds();
    const headers = {
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      'webhook-signature': signatureOf(Buffer.from(`${id}.${timestamp}.{}`)),
    };
    return { body: '{}', headers };
  };

  test.each(['listen --port 0', 'sign -d x', 'verify --body -'])('is no secret for %s', async (command) => {
    expect(await project().run(`${command} --provider standard -s ${publicKey}`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--public-key'),
    });
  });

  test('verifies v1a, and no HMAC keyed with it', async () => {
    const { url } = await project().listen(`--provider standard --public-key ${publicKey}`);
    const keyedWith = (key) => (message) =>
      `v1,${createHmac('sha256', key).update(message).digest('base64')}`;
    const statuses = [];
    for (const signatureOf of [
      (message) => `v1,AAAA v1a,${sign(null, message, pair.privateKey).toString('base64')}`,
      () => `v1a,${sign(null, Buffer.from('other'), pair.privateKey).toString('base64')}`,
      keyedWith(publicBytes),
      keyedWith(Buffer.from(publicKey, 'base64')),
    ])
      statuses.push(await statusOf(url, signed(`msg_${statuses.length}`, signatureOf)));
    expect(statuses).toEqual([200, 401, 401, 401]);
  });

  test('verifies what its whsk_ key signs', async () => {
    const { json } = await project().run(
      `sign -d {} --json --timestamp 1 --event-id m --provider standard -s whsk_${seed.toString('base64')}`,
    );
    expect(
      verify(
        null,
        Buffer.from('m.1.{}'),
        pair.publicKey,
        Buffer.from(json.signature.replace('v1a,', ''), 'base64'),
      ),
    ).toBe(true);
  });
});

test.each([
  ['redis://:hun/ter#2?@localhost:6379/0', 'redis://***@localhost:6379/0'],
  ['redis://:123/abc@localhost', 'redis://***@localhost'],
  ['https://me:hun/ter@example.com/', 'https://***@example.com/'],
  ['me:hunter@example.com/hook', '***@example.com/hook'],
  ['http://localhost:3000/@team/hook?to=a@example.com', 'http://localhost:3000/@team/hook?to=a@example.com'],
  [
    '/hook?api-key=1&key=2&code=3&auth=4&pass=5&sig=6',
    '/hook?api-key=***&key=***&code=***&auth=***&pass=***&sig=***',
  ],
  ['/hook?ErrorCode=1&monkey=2&design=3', '/hook?ErrorCode=1&monkey=2&design=3'],
])('%s is shown as %s', (url, shown) => {
  expect(maskUrl(url)).toBe(shown);
});

test('the history holds no credential of a gateway, nor a secret that the app echoes', async () => {
  const receiver = await app((_, response) => void response.writeHead(500).end(`secret is ${SECRET}`));
  const { listen, run } = project();
  const names = [
    'X-Functions-Key',
    'X-Auth-Key',
    'Ocp-Apim-Subscription-Key',
    'Cf-Access-Jwt-Assertion',
    'x-vercel-protection-bypass',
  ];
  const headers = {
    ...Object.fromEntries(names.map((name) => [name, 'hunter2'])),
    'X-Original-Uri': '/hook?code=hunter2',
    'Idempotency-Key': 'kept',
  };
  await post(`${(await listen(`-f ${receiver.url}`)).url}?key=hunter2`, delivery({ headers }));
  const { stdout } = await run('history show --json');
  expect([stdout.includes('hunter2'), stdout.includes(SECRET), stdout.includes('"kept"')]).toEqual([
    false,
    false,
    true,
  ]);
});

test.each(['check --only answer', 'send -d {}', 'send -d {} --json'])(
  '"%s" does not repeat a secret that the receiver echoes',
  async (command) => {
    const { url } = await app((_, response) => void response.writeHead(404).end(`My secret is ${SECRET}`));
    expect((await project().run(`${command} --to ${url}`)).stdout).toContain('My secret is ***');
  },
);

test('an error in a capture or a header does not repeat a token', async () => {
  const { run } = project();
  const inCapture = await run('verify -', { input: 'POST / HTTP/1.1\nAuthorization Bearer hunter2\n\n{}' });
  const inFlag = await run(['verify', '--body', '-', '-H', 'Authorization Bearer hunter2']);
  expect([inCapture.code, inFlag.code, inCapture.stderr + inFlag.stderr]).toEqual([
    2,
    2,
    expect.not.stringContaining('hunter2'),
  ]);
});
