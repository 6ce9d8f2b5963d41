import { createHmac } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { project, SECRET } from '../support/cli.ts';
import { app, nowSeconds, post } from '../support/http.ts';

const hmac = (message, encoding = 'hex') => createHmac('sha256', SECRET).update(message).digest(encoding);
const BODY = '{"id":"e1","type":"invoice.paid"}';
const JSON_TYPE = { 'Content-Type': 'application/json' };
const acme = (now = nowSeconds()) => ({
  body: BODY,
  headers: { ...JSON_TYPE, 'Acme-Signature': `t=${now};v1=${hmac(`${BODY}|${now}`, 'base64')}` },
});
const capture = (headers) =>
  `POST /hook HTTP/1.1\n${Object.entries(headers)
    .map((entry) => entry.join(': '))
    .join('\n')}\n\n${BODY}`;

function configured(config) {
  const made = project();
  made.write('.rolchatrc', JSON.stringify(config));
  return made;
}

test('an unknown sender is captured, discovered, and then verified, forwarded and checked', async () => {
  const { run, listen, write } = project();
  const open = await listen('--provider none');
  await post(open.url, acme());
  expect((await run('verify latest')).stdout).toContain('rolchat provider discover');
  const found = await run('provider discover latest');
  expect(found.json).toEqual({
    providers: {
      acme: {
        signature: 'Acme-Signature: v1={}',
        timestamp: 'Acme-Signature: t={}',
        split: ';',
        message: '{body}|{timestamp}',
        encoding: 'base64',
      },
    },
  });
  expect(found.stderr).toContain('set "id" to "$.id"');

  write('.rolchatrc', found.stdout);
  expect((await run('verify latest --json')).json).toMatchObject({ valid: true, provider: 'acme' });
  const target = await app();
  const { url } = await listen(`--provider acme --forward-to ${target.url}`);
  expect([
    (await post(url, acme())).status,
    (await post(url, acme(1))).status,
    target.requests.length,
  ]).toEqual([200, 400, 1]);
  expect((await run(`check ${url} --provider acme --strict`)).code).toBe(0);
});

test("discovery names a built-in sender, corrects Telm's, and says what it tried", async () => {
  const { run } = project();
  const discover = async (headers) => await run('provider discover - --json', { input: capture(headers) });
  expect((await discover({ 'X-Razorpay-Signature': hmac(BODY) })).json).toMatchObject({
    provider: 'razorpay',
  });
  const telm = await discover({
    'X-Telm-Timestamp': 1713615825,
    'X-Telm-Signature': `sha256=${hmac(`1713615825:${BODY}`)}`,
  });
  expect(telm.json.config).toEqual({ telm: { prefix: 'sha256=', separator: ':' } });
  const none = await discover({ 'X-Sig': hmac('other') });
  expect([none.code, none.json.tried]).toEqual([1, expect.arrayContaining(['Signatures: X-Sig'])]);
});

test.each([
  [{ signatur: 'A' }, '"providers.acme.signatur"', 'Did you mean "signature"'],
  [{ message: '{body}' }, '"providers.acme.signature"', 'missing'],
  [{ signature: 'A', message: '{bdy}' }, '"providers.acme.message"', 'Did you mean "{body}"'],
  [{ signature: 'A', message: '{body' }, '"providers.acme.message"', 'brace'],
  [{ signature: 'A', message: '{timestamp}{body}' }, '"providers.acme.timestamp"', 'missing'],
  [{ signature: 'A: v1,{}', split: ',' }, '"providers.acme.split"', 'prefix'],
  [{ signature: 'A B' }, '"providers.acme.signature"', 'not a place'],
  [{ signature: 'A', message: '{url}' }, '"providers.acme.message"', 'bodyUnsigned'],
  [{ signature: 'A', algorithm: 'sha265' }, '"providers.acme.algorithm"', 'Did you mean "sha256"'],
])('the recipe %j is refused', async (recipe, path, words) => {
  const { code, json } = await configured({ providers: { acme: recipe } }).run('sign -d x --json');
  expect([code, json.error.message, JSON.stringify(json.error).replaceAll('\\', '')]).toEqual([
    2,
    expect.stringContaining(path),
    expect.stringContaining(words),
  ]);
});

test('a config cannot replace a built-in provider, and a key must decode whole', async () => {
  expect((await configured({ providers: { stripe: { signature: 'A' } } }).run('sign -d x')).stderr).toContain(
    'built-in',
  );
  expect(
    (
      await configured({ providers: { acme: { signature: 'A', key: 'hex' } } }).run(
        'sign -d x --provider acme',
      )
    ).stderr,
  ).toContain('is not hex');
});

test("a token is masked under any header's name and on any route, and restored on replay", async () => {
  const target = await app();
  const { run, listen, stateDir } = configured({
    providers: { acme: { signature: 'X-Acme-Word', algorithm: 'token' } },
    provider: 'acme',
    forwardTo: target.url,
    routes: { '/acme': {} },
  });
  const listener = await listen();
  for (const path of ['acme', 'elsewhere'])
    await post(listener.url + path, { body: BODY, headers: { 'X-Acme-Word': SECRET } });
  expect((await run('history replay dlv_1')).code).toBe(0);
  await listener.stop();
  expect(target.requests.map(({ headers }) => headers['x-acme-word'])).toEqual([SECRET, SECRET]);
  const printed = await Promise.all(
    ['history export --format har', 'trigger test.event --dry-run', 'sign -d x'].map((command) =>
      run(command),
    ),
  );
  const stored = readdirSync(stateDir)
    .filter((name) => name.startsWith('state.db'))
    .map((name) => readFileSync(join(stateDir, name), 'latin1'));
  for (const text of [...printed.map(({ stdout }) => stdout), stored.join()])
    expect([text.includes('X-Acme-Word') || text.includes('x-acme-word'), text.includes(SECRET)]).toEqual([
      true,
      false,
    ]);
});

test('a found config does not send a token to another host', async () => {
  const { code, stderr } = await configured({ provider: 'gitlab', target: 'https://hooks.invalid/' }).run(
    'send -d {}',
  );
  expect([code, stderr]).toEqual([2, expect.stringContaining('--to')]);
});

test("verify goes by the headers and the secret, whatever the config's provider is", async () => {
  const { run } = configured({ provider: 'rolchat' });
  const judged = async (headers) => (await run('verify - --json', { input: capture(headers) })).json;
  expect(await judged({ 'Webhook-Signature': hmac(BODY) })).toMatchObject({
    valid: true,
    provider: 'gocardless',
  });
  expect(await judged({ 'X-Signature': hmac(BODY) })).toMatchObject({
    valid: true,
    provider: 'lemonsqueezy',
  });
  expect(await judged({ 'X-Signature': hmac('other') })).toMatchObject({ valid: false, provider: 'rolchat' });
});

test("verify takes the secret of the provider's route", async () => {
  const { run } = configured({ routes: { '/pay': { provider: 'razorpay', secretEnv: 'PAY' } } });
  const env = { PAY: SECRET, ROLCHAT_WEBHOOK_SECRET: 'another' };
  expect((await run('verify -', { input: capture({ 'X-Razorpay-Signature': hmac(BODY) }), env })).code).toBe(
    0,
  );
});

test("a listener says whose a stranger's request looks like, and still refuses it", async () => {
  const { url, deliveries } = await project().listen();
  const now = nowSeconds();
  await post(url, { body: BODY, headers: { 'Stripe-Signature': `t=${now},v1=${hmac(`${now}.${BODY}`)}` } });
  const [{ status, diagnosis }] = await deliveries(1);
  expect([status, JSON.stringify(diagnosis)]).toEqual([400, expect.stringContaining('Stripe')]);
});

test('each recipe that provider show prints works under another name', async () => {
  const { providers } = (await project().run('provider list --json')).json;
  expect([providers.length, ...providers.slice(0, 3).map(({ id }) => id)]).toEqual([
    48,
    'rolchat',
    'rolchat-automation',
    'telm',
  ]);
  const { run, write } = project();
  for (const { id } of providers) {
    const { recipe } = (await run(`provider show ${id} --json`)).json;
    if (!recipe) continue;
    write('.rolchatrc', JSON.stringify({ providers: { copy: recipe } }));
    const { secret } = (await run(`secret generate --provider ${id} --json`)).json;
    const { bytes } = await run(`sign -d {"a":1} --format http --provider ${id} --secret=${secret}`);
    expect([id, (await run(`verify - --provider copy --secret=${secret}`, { input: bytes })).code]).toEqual([
      id,
      0,
    ]);
  }
});

test("GitHub's large bodies are taken, and a body's type is said", async () => {
  const { listen, run, write } = project();
  const { url } = await listen('--provider github');
  write('large.json', JSON.stringify('x'.repeat(6_000_000)));
  const { code, stderr } = await run(`send large.json --provider github --to ${url}`);
  expect([code, stderr]).toEqual([0, expect.stringContaining('"ping"')]);
});

test.each([
  ['slack', [0, 0, 60_000, 300_000], 3000],
  ['github', [0], 10_000],
])('%s retries and waits as published', async (provider, waits, timeoutMs) => {
  const { json } = await project().run(`trigger any.type --provider ${provider} --retry --dry-run --json`);
  expect([json.plan.map(({ waitMs }) => waitMs), json.timeoutMs]).toEqual([waits, timeoutMs]);
});

test("a replay keeps Twilio's idempotency token", async () => {
  const { run, listen } = project();
  const target = await app();
  const { url } = await listen(`--provider twilio --forward-to ${target.url}`);
  await run(`trigger message.received --provider twilio --to ${url} --event-id t1`);
  await run('history replay latest');
  expect(target.requests.map(({ headers }) => headers['i-twilio-idempotency-token'])).toEqual(['t1', 't1']);
});

test('a config that hides another says so', async () => {
  const { run, write } = configured({});
  write('.rolchatrc.json', '{}');
  expect((await run('sign -d x')).stderr).toContain('not .rolchatrc.json');
});

test("verify does not fall back on GitHub's weaker signature", async () => {
  const sha1 = createHmac('sha1', SECRET).update(BODY).digest('hex');
  const input = capture({
    'X-GitHub-Event': 'push',
    'X-Hub-Signature': `sha1=${sha1}`,
    'X-Hub-Signature-256': `sha256=${hmac('other')}`,
  });
  expect((await project().run('verify - --json', { input })).json).toMatchObject({
    valid: false,
    provider: 'github',
  });
});

test.each(['meta', 'twitch', 'zoom', 'slack'])(
  "an answer that merely repeats %s's request fails the handshake",
  async (provider) => {
    const { url } = await app((request, response) => void response.end(`got ${request.url} ${request.body}`));
    const { json } = await project().run(
      `check ${url} --provider ${provider} --only handshake/challenge --verify-token t --strict --json`,
    );
    expect(json.cases.at(-1).result).toBe('failed');
  },
);
