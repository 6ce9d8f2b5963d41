import { describe, expect, test } from 'vitest';
import { launch, project } from '../support/cli.ts';
import { app, hexHmac } from '../support/http.ts';
import { testWith } from '../support/programs.ts';

const BODY = '{"id":"evt_1"}';
// printf '1713615825.{"id":"evt_1"}' | openssl dgst -sha256 -hmac test-secret
const DIGEST = 'c8471a131ed8b5b388e4c237e5e4c4534c17ccb53b8effd20a82dc7f329f46eb';
const AT = '--timestamp 1713615825';
const CAPTURE = `POST /hook HTTP/1.1\r\nX-RolChat-Timestamp: 1713615825\r\nX-RolChat-Signature: sha256=${DIGEST}\r\nContent-Length: 14\r\n\r\n${BODY}`;

describe('sign', () => {
  test('gives the same signature from -d, a file and standard input', async () => {
    const { run, write } = project();
    write('body.json', BODY);
    for (const source of [`-d ${BODY}`, 'body.json', '-', '']) {
      expect((await run(`sign ${source} ${AT} --format signature`, { input: BODY })).stdout).toBe(
        `sha256=${DIGEST}\n`,
      );
    }
  });

  test("prints RolChat's headers", async () => {
    const { json } = await project().run(`sign -d ${BODY} ${AT} --json`);
    expect(json).toMatchObject({ provider: 'rolchat', timestamp: 1713615825, signature: `sha256=${DIGEST}` });
    expect(json.headers).toEqual({
      'Content-Type': 'application/json',
      'User-Agent': 'RolChat-Webhook/1.0',
      'X-RolChat-Timestamp': '1713615825',
      'X-RolChat-Signature': `sha256=${DIGEST}`,
      'X-RolChat-Nonce': expect.stringMatching(/^nonce_[0-9A-Z]{26}$/),
      'X-RolChat-Event-Id': 'evt_1',
    });
  });

  test('sends both signatures for an automation', async () => {
    const { json } = await project().run(
      `sign -d ${BODY} ${AT} --provider rolchat-automation --event-id d1 --json`,
    );
    expect(json.headers).toEqual({
      'Content-Type': 'application/json',
      'X-RolChat-Timestamp': '1713615825',
      'X-RolChat-Signature': 'sha256=c0bd8e4de35355b11e7e98d53bb0d0122736ca05c58eb9c138a2dfa24725ac6d',
      'X-RolChat-Signature-V2': `sha256=${DIGEST}`,
      'X-RolChat-Delivery-Id': 'd1',
      'X-RolChat-Attempt': '1',
    });
  });

  test("keys Telm's signature with the whole secret", async () => {
    const { json } = await project().run(`sign -d ${BODY} ${AT} --provider telm -s whsec_abc123 --json`);
    expect(json.headers).toMatchObject({
      'X-Telm-Signature': 'v1=acd7b742049679b15be13f5c6b4104d0f219b03d6f7b5b6357d3a306b5d75d21',
      'X-Telm-Delivery': 'evt_1',
    });
  });

  test('shows a person the invisible, and gives a pipe the exact bytes', async () => {
    const { run } = project();
    const input = '\ufeffż\r\n';
    const shown = await run(`sign ${AT}`, { input });
    expect(shown.stdout).toContain('(18 bytes)\n1713615825.\\ufeffż\\r\\n\n');
    expect(shown.stderr).toContain('BOM');
    expect((await run(`sign ${AT} --format canonical`, { input })).stdout).toBe(`1713615825.${input}`);
  });

  for (const [name, body] of Object.entries({
    'shell syntax': `@it's $(touch x) \`y\` "z" \\n %s ż`,
    'every byte': Buffer.from(Array.from({ length: 256 }, (_, byte) => (byte + 45) % 256)),
    'nothing in it': '',
    '300 KB': 'x'.repeat(300_000),
  })) {
    testWith('curl', 'sh')(`--format curl works for a body with ${name}`, async () => {
      const { run, folder } = project();
      const { url, requests } = await app();
      const { stdout } = await run(
        ['sign', '--format', 'curl', '--url', `${url}/a?b=[1]&c`, '--timestamp', '5', '-H', "X-A: it's ż"],
        { input: body },
      );
      await launch('sh', [], { input: stdout, cwd: folder }).ended;
      expect(requests[0]).toMatchObject({ url: '/a?b=[1]&c', body: Buffer.from(body) });
      expect(requests[0].headers['x-rolchat-signature']).toBe(`sha256=${hexHmac('test-secret', '5.', body)}`);
      expect(Buffer.from(requests[0].headers['x-a'], 'latin1').toString()).toBe("it's ż");
    });
  }
});

describe('verify', () => {
  const results = ({ checks }) => checks.map(({ name, result }) => `${name} ${result}`);

  test('accepts a capture that OpenSSL signed', async () => {
    const { code, json } = await project().run('verify - --now 1713615825 --json', { input: `${CAPTURE}\n` });
    expect([code, json.valid, json.diagnosis.causes]).toEqual([0, true, []]);
    expect(results(json)).toEqual([
      'freshness passed',
      'signature passed',
      'nonce skipped',
      'parse passed',
      'dedupe skipped',
    ]);
  });

  test('judges the signature of a stale capture too', async () => {
    const { code, json } = await project().run('verify - --now 1713616126 --json', { input: CAPTURE });
    expect([code, ...results(json).slice(0, 2)]).toEqual([1, 'freshness failed', 'signature passed']);
    expect(json.checks[0].ageSeconds).toBe(301);
  });

  test('takes a body and headers, and does not need JSON', async () => {
    const { run, write } = project();
    const headers = [
      '-H',
      'x-rolchat-timestamp: 7',
      '-H',
      `x-rolchat-signature: sha256=${hexHmac('test-secret', '7.hello')}`,
    ];
    const words = ['verify', '--body', write('body', 'hello'), ...headers, '--now', '7'];
    expect((await run(words)).code).toBe(0);
    expect((await run([...words, '-s', 'other'])).code).toBe(1);
    expect((await run([...words, '-s', 'other', '-s', 'test-secret'])).stdout).toContain('previous secret');
  });

  test('reads what sign writes', async () => {
    const { run } = project();
    const { bytes } = await run('sign --format http', { input: Buffer.from([0, 255, 13, 10, 13, 10]) });
    expect((await run('verify', { input: bytes })).code).toBe(0);
  });
});

test.each([
  ['rolchat', /^[\w-]{86}\n$/],
  ['telm', /^whsec_\w+\n$/],
])('secret generate makes a %s secret', async (provider, shape) => {
  const generate = async () => (await project().run(`secret generate --provider ${provider}`)).stdout;
  expect(await generate()).toMatch(shape);
  expect(await generate()).not.toBe(await generate());
});
