import { chmodSync, existsSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { inBrowser, inspected, open } from '../support/browser.ts';
import { eventually, project, SECRET } from '../support/cli.ts';
import { app, delivery, hexHmac, nowSeconds, post } from '../support/http.ts';

inBrowser(
  'the whole history is searched and paged, and a reload keeps the filter and the selection',
  async () => {
    const { url, ready, run } = await inspected('--quiet');
    await post(url, delivery({ body: '{"id":"evt_1","type":"the.oldest","to":"\\u017caneta@example.com"}' }));
    await post(url, delivery({ id: 'evt_forged', secret: 'other' }));
    for (let batch = 0; batch < 7; batch += 1)
      await Promise.all(Array.from({ length: 100 }, () => post(url, delivery())));
    const { page, textOf, rows } = await open(ready.inspectorUrl);
    await textOf('footer').toContain('702 deliveries');
    await expect
      .poll(async () => {
        await page.getByRole('listbox').press('End');
        return page.locator('article h2').textContent();
      })
      .toBe('the.oldest');
    await page.reload();
    await textOf('.row[aria-selected=true]').toContain('the.oldest');

    await page.getByLabel('Filter').fill('evt_forged');
    await textOf('.row .badge').toBe('401 rejected');
    await page.getByLabel('Filter').fill('żaneta@example');
    await textOf('.row strong').toBe('the.oldest');
    await page.reload();
    await textOf('.row strong').toBe('the.oldest');

    await run('history clear --yes');
    await expect.poll(() => rows.count()).toBe(0);
    await textOf('main').toContain('702 older deliveries are gone');
  },
);

inBrowser('a long line is shown in parts, and a large mismatch is diagnosed when it is opened', async () => {
  const { url, ready } = await inspected();
  const bodyOf = (repeats) => `{"id":"evt_1","text":"${'ż😀 '.repeat(repeats)}","end":"here"}`;
  await post(url, delivery({ body: bodyOf(28_000), secret: `${SECRET}\n` }));
  await post(url, delivery({ body: bodyOf(300_000) }));
  const { page, button, textOf } = await open(ready.inspectorUrl);
  for (const view of ['Raw', 'Canonical string']) {
    await button(view).click();
    await textOf('nav[aria-label=Parts]').toContain('Part 1 of');
    await button('Last').click();
    await textOf('pre').toMatch(/^[ż😀 ]+","end":"here"\}$/u);
  }
  await page.keyboard.press('j');
  await textOf('.diagnosis').toContain('newline');
});

inBrowser('a form shows as fields, a gzip answer as text, and a 413 as unread', async () => {
  const target = await app(
    (_request, response) =>
      void response.writeHead(200, { 'Content-Encoding': 'gzip' }).end(gzipSync(`packed ${SECRET}`)),
  );
  const { url, ready } = await inspected(`--provider slack --max-body 1kb --forward-to ${target.url}`);
  const [body, now] = ['command=%2Fnote&text=two+words', nowSeconds()];
  await post(url, { body: 'x'.repeat(2000) });
  await post(url, {
    body,
    headers: {
      'Content-Type': 'application/x-www-form-urlencoded',
      'X-Slack-Request-Timestamp': now,
      'X-Slack-Signature': `v0=${hexHmac(SECRET, `v0:${now}:${body}`)}`,
    },
  });
  const { page, button, textOf } = await open(ready.inspectorUrl);
  await textOf('pre').toBe('command = /note\ntext = two words');
  expect(await page.title()).toBe(`Slack → 127.0.0.1:${target.port} · rolchat`);
  await button('App’s answer').click();
  await textOf('pre').toBe('packed ***');
  await page.keyboard.press('j');
  await textOf('article .nothing').toBe('Not forwarded, since its outcome was "rejected".');
  await button('Body').click();
  await textOf('article .nothing').toContain('before its body was read');
});

inBrowser('routes are named and filtered, and what is unsigned says so', async () => {
  const made = project();
  made.write('.rolchatrc', '{"routes":{"/a":{"provider":"rolchat"},"/b":{"provider":"none"}}}');
  const { url, ready } = await inspected('--store memory --history-count 2', made);
  await post(`${url}b`, { body: 'hello' });
  for (let sent = 0; sent < 3; sent += 1) await post(`${url}a`, delivery());
  const { page, textOf } = await open(ready.inspectorUrl);
  await textOf('footer').toMatch(/1 older delivery is gone.*--store memory/);
  await page.getByLabel('Route').selectOption('/b');
  await textOf('.row .badge').toBe('200 accepted unverified');
});

inBrowser(
  "Telm's advice is given once, and a request that is signed but malformed is not called unverified",
  async () => {
    const { url, ready } = await inspected('--provider telm');
    const now = nowSeconds();
    const send = (body, signature) =>
      post(url, { body, headers: { 'X-Telm-Timestamp': now, 'X-Telm-Signature': signature } });
    await send('{"id":', `v1=${hexHmac(SECRET, `${now}.{"id":`)}`);
    await send('{}', `sha256=${hexHmac(SECRET, `${now}:{}`)}`);
    const { page, textOf } = await open(ready.inspectorUrl);
    await textOf('.diagnosis').toMatch(/^(?!.*is a guess.*is a guess).*is a guess/);
    await page.keyboard.type('jr');
    await textOf('dialog').toContain('Its signature held');
  },
);

/** WCAG's ratio between each badge's text and its background, which is opaque. */
const CONTRASTS = `[...document.querySelectorAll('.badge')].map((badge) => {
  const light = (colour) => {
    const paint = Object.assign(document.createElement('canvas').getContext('2d'), { fillStyle: colour });
    paint.fillRect(0, 0, 1, 1);
    const [r, g, b, a] = [...paint.getImageData(0, 0, 1, 1).data].map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
    return a === 1 ? 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05 : Number.NaN;
  };
  const { color, backgroundColor } = getComputedStyle(badge);
  return Math.max(light(color) / light(backgroundColor), light(backgroundColor) / light(color));
})`;

for (const colorScheme of ['light', 'dark'])
  inBrowser(`a narrow window in ${colorScheme} mode fits, is readable, and dates old rows`, async () => {
    const { url, ready } = await inspected();
    for (const changes of [{ id: 'a' }, { id: 'a' }, { secret: 'other' }]) await post(url, delivery(changes));
    const { page, textOf } = await open(ready.inspectorUrl, {
      colorScheme,
      viewport: { width: 380, height: 700 },
    });
    await textOf('.diagnosis').toContain('No known mistake');
    expect(Math.min(...(await page.evaluate(CONTRASTS)))).toBeGreaterThanOrEqual(4.5);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(380);
    await page.locator('article').evaluate((pane) => pane.scrollTo(0, 200));
    await page.clock.setFixedTime(Date.now() + 3 * 86_400_000);
    await page.keyboard.press('j');
    await textOf('.row[aria-selected=true] time').toMatch(/^\w+ \w+ \d\d:/);
    expect(await page.locator('article').evaluate((pane) => pane.scrollTop)).toBe(0);
  });

test.skipIf(process.platform !== 'linux')(
  '--open hands the browser a link that works once, and not the token',
  async () => {
    const made = project();
    const browser = made.write(
      'browser',
      `#!/bin/sh\necho "$1" > "${made.folder}/part" && mv "${made.folder}/part" "${made.folder}/opened"\n`,
    );
    chmodSync(browser, 0o755);
    const { ready } = await made.listen('--open', { binary: true, env: { BROWSER: browser } });
    await eventually(() => expect(existsSync(`${made.folder}/opened`)).toBe(true));
    const follow = async () => (await post(made.read('opened').trim(), { method: 'GET' })).headers.location;
    expect([await follow(), await follow()]).toEqual([`/${new URL(ready.inspectorUrl).hash}`, '/']);
  },
);
