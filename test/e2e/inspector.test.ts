import { chromium } from 'playwright-core';
import { expect, onTestFinished, test, vi } from 'vitest';
import { LiveFeed } from '../../src/inspector/live-feed.ts';
import { launch, project, SECRET } from '../support/cli.ts';
import { app, delivery, hexHmac, nowSeconds, post, statusOf } from '../support/http.ts';
import { findProgram, testWith } from '../support/programs.ts';

const inBrowser = testWith('chromium');

async function inspected(flags = '') {
  const listener = await project().listen(`--inspect --inspect-port 0 ${flags}`);
  const { origin, hash } = new URL(listener.ready.inspectorUrl);
  const api = (path, { headers, ...options } = {}) =>
    post(`${origin}/api${path}`, {
      method: 'GET',
      ...options,
      headers: { Authorization: `Bearer ${hash.slice(1)}`, ...headers },
    });
  return Object.assign(listener, { origin, api });
}

async function open(url) {
  const browser = await chromium.launch({
    executablePath: findProgram('chromium'),
    args: ['--disable-gpu', '--disable-quic'],
  });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ permissions: ['clipboard-read', 'clipboard-write'] });
  const errors = [];
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  await page.goto(url);
  return {
    page,
    errors,
    rows: page.getByRole('listbox').getByRole('option'),
    button: (name) => page.getByRole('button', { name, exact: true }),
    textOf: (selector) =>
      expect.poll(async () => (await page.locator(selector).allTextContents()).join('\n')),
  };
}

inBrowser('a delivery arrives live, is diagnosed, and is edited and replayed once confirmed', async () => {
  const receiver = await app();
  const { url, ready } = await inspected(`--forward-to ${receiver.url}`);
  const { page, rows, button, textOf, errors } = await open(ready.inspectorUrl);
  await textOf('.empty').toContain('rolchat trigger');

  await post(url, delivery({ id: 'evt_1', secret: `${SECRET}\n` }));
  await textOf('.row').toContain('401 rejected');
  await textOf('.checks .failed').toContain('signature');
  await textOf('.diagnosis').toMatch(/secret.*(newline|line break)/i);

  const edited = '{"id":"evt_1","type":"user.edited","total":1.0,"big":12345678901234567890}';
  await button('Edit and replay').click();
  await page.getByRole('textbox', { name: 'Body' }).fill(edited);
  expect(await button('Sign and send').isDisabled()).toBe(true);
  await page.getByLabel('Sign this unverified request').check();
  await button('Sign and send').click();

  await textOf('article h2').toBe('user.edited');
  await expect.poll(() => rows.count()).toBe(2);
  const [{ body, headers }] = receiver.requests;
  const canonical = `${headers['x-rolchat-timestamp']}.${edited}`;
  expect(body.toString()).toBe(edited);
  expect(headers['x-rolchat-signature']).toBe(`sha256=${hexHmac(SECRET, canonical)}`);
  await textOf('pre').toContain('"total": 1.0,\n  "big": 12345678901234567890');
  await button('Hex').click();
  await textOf('pre').toMatch(/^00000000 {2}7b 22 69 64 22 3a/);
  await button('Canonical string').click();
  await textOf('pre').toBe(canonical);
  await button('App’s answer').click();
  await textOf('pre').toBe('answered 200');

  await page.keyboard.press('r');
  await textOf('.row.nested').toContain('1 of 2');
  expect(receiver.requests).toHaveLength(2);
  expect(errors).toEqual([]);
});

inBrowser('markup in a body, a header, an event type or the answer of the app stays text', async () => {
  const markup = '<img id=injected src=x onerror=alert(1)>';
  const receiver = await app((_, response) => void response.end(markup));
  const { url, ready } = await inspected(`--forward-to ${receiver.url}`);
  await post(url, delivery({ type: markup, headers: { 'X-Note': markup } }));
  const { page, button, textOf, errors } = await open(ready.inspectorUrl);

  await textOf('.row strong').toBe(markup);
  await textOf('article h2').toBe(markup);
  for (const view of ['JSON', 'Raw', 'Headers', 'Canonical string', 'App’s answer']) {
    await button(view).click();
    await textOf('.panel').toContain(markup);
    expect(await page.locator('#injected').count()).toBe(0);
  }
  expect(errors).toEqual([]);
});

testWith(
  'chromium',
  'curl',
  'sh',
)('"Copy as curl" sends the same request again', async () => {
  const { url, ready, deliveries } = await inspected();
  await post(url, delivery({ type: "it's $HOME" }));
  const { page, button } = await open(ready.inspectorUrl);
  await button('Copy as curl').click();
  await button('Copied').waitFor();
  await launch('sh', ['-c', await page.evaluate('navigator.clipboard.readText()')], {
    env: { PATH: process.env.PATH },
  }).ended;
  const [, again] = await deliveries(2);
  expect(again.checks.slice(1, 3).map(({ name, result }) => `${name} ${result}`)).toEqual([
    'signature passed',
    'nonce failed',
  ]);
});

inBrowser('a long list renders a window of rows, and is moved and filtered by keyboard', async () => {
  const { url, ready, stop } = await inspected();
  await post(url, delivery({ type: 'the.oldest' }));
  await Promise.all(Array.from({ length: 199 }, () => post(url, delivery())));
  const { page, rows, textOf } = await open(ready.inspectorUrl);
  await textOf('footer').toContain('200 deliveries');
  expect(await rows.count()).toBeLessThan(50);

  await page.getByRole('listbox').press('End');
  await textOf('.row[aria-selected=true]').toContain('the.oldest');
  await textOf('article h2').toBe('the.oldest');
  await page.keyboard.press('/');
  await page.keyboard.type('OLDEST 200');
  await textOf('.row strong').toBe('the.oldest');
  await page.getByLabel('Outcome').selectOption('rejected');
  await textOf('footer').toContain('0 of 200');

  expect((await stop()).code).toBe(0);
  await textOf('[role=status]').toBe('disconnected');
});

test('the API wants the token, its own Host and its own Origin, and is not on the webhook port', async () => {
  const { url, origin, api, deliveries } = await inspected();
  await post(url, delivery());
  await deliveries(1);
  const status = async (headers) => (await api('/deliveries/dlv_1', { headers })).status;
  expect(await status({ Origin: origin })).toBe(200);
  expect(await status({ Authorization: 'Bearer wrong' })).toBe(401);
  expect(await status({ Host: 'localhost.example' })).toBe(403);
  expect(await status({ Origin: new URL(url).origin })).toBe(403);
  expect(await statusOf(`${origin}/api/live`, { method: 'GET' })).toBe(401);
  expect(await statusOf(`${origin}/api/deliveries/dlv_1/replay`, { body: '{}' })).toBe(401);
  expect(await statusOf(new URL('/main.js', url).href, { method: 'GET' })).toBeGreaterThanOrEqual(400);

  const policy = (await post(origin, { method: 'GET' })).headers['content-security-policy'];
  expect(policy).toContain("default-src 'none'");
  expect(policy).not.toContain('unsafe');
});

test('no secret, credential or expected signature reaches the page', async () => {
  const { url, origin, ready, api } = await inspected();
  const headers = { Authorization: `Bearer ${new URL(ready.inspectorUrl).hash.slice(1)}` };
  const live = (await fetch(`${origin}/api/live`, { headers })).body.pipeThrough(new TextDecoderStream());
  const timestamp = nowSeconds();
  const forged = delivery({ timestamp, secret: 'other', headers: { Authorization: 'Bearer hunter2' } });
  await post(`${url}?token=hunter2`, forged);

  let seen = '';
  for await (const piece of live) {
    seen += piece;
    if (seen.includes('dlv_1')) break;
  }
  seen += (await api('/deliveries/dlv_1')).text;
  expect(seen).toContain('Bearer ***');
  for (const hidden of ['hunter2', SECRET, hexHmac(SECRET, `${timestamp}.`, forged.body)])
    expect(seen).not.toContain(hidden);
  expect((await api('/deliveries/dlv_1/replay', { method: 'POST', body: '{}' })).status).toBe(422);
});

test('deliveries go out in batches, and a page that stops reading is cut off', async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const feed = new LiveFeed();
  const unread = feed.open({ deliveries: [] });
  const announced = { checks: [], request: { method: 'POST' }, localUrl: `/${'a'.repeat(199)}` };
  for (let batch = 0; batch < 60; batch++) {
    for (let index = 0; index < 1000; index++) feed.announce(announced);
    vi.runOnlyPendingTimers();
  }
  const sizes = [];
  for await (const line of unread) sizes.push(JSON.parse(line).deliveries.length);
  // A batch is about 250 kB, so the 34th crosses 8 MB.
  expect(sizes).toEqual([0, ...Array(34).fill(1000)]);
});
