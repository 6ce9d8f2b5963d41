import { EventEmitter, once } from 'node:events';
import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { inBrowser, inspected, open } from '../support/browser.ts';
import { project, SECRET } from '../support/cli.ts';
import { app, delivery, hexHmac, post } from '../support/http.ts';

const idsAt = ({ requests }, from) => requests.slice(from).map(({ body }) => JSON.parse(body).id);

async function withEvents(ids, answer, flags = '') {
  const target = await app(answer);
  const listener = await inspected(`--forward-to ${target.url} ${flags}`);
  for (const id of ids) await post(listener.url, delivery({ id }));
  const opened = await open(listener.ready.inspectorUrl);
  await expect.poll(() => opened.rows.count()).toBe(ids.length);
  return { target, listener, ...opened };
}

inBrowser('after filtering to one event, Enter and r replay that event', async () => {
  const { page, target, textOf } = await withEvents(['evt_old', 'evt_new']);
  await page.keyboard.type('/evt_old\nr');
  await textOf('[role=log]').toContain('Your app answered 200');
  expect(idsAt(target, 2)).toEqual(['evt_old']);
  await page.getByLabel('Filter').fill('no such text');
  await page.keyboard.type('\nr');
  await textOf('[role=listbox]').toContain('No stored delivery matches');
  expect(target.requests).toHaveLength(3);
});

inBrowser('r and j go through the failures once each, and each then shows as recovered', async () => {
  const { page, target, textOf, rows } = await withEvents(
    ['a', 'b', 'c', 'd'],
    (_request, _response, count) => (count <= 4 ? 500 : 200),
  );
  await page.keyboard.type('/failed\n');
  await textOf('footer').toContain('4 of 4');
  await page.keyboard.type('rjrjrjrj');
  await expect.poll(() => rows.getByText('recovered').count()).toBe(4);
  expect(idsAt(target, 4).sort()).toEqual(['a', 'b', 'c', 'd']);
  expect(await page.evaluate('document.activeElement.id')).toBe('deliveries');
});

inBrowser('a filter starts at its first match, and a recovered event is not sent again unasked', async () => {
  const { page, target, listener, rows, textOf } = await withEvents(['a'], (_request, _response, count) =>
    count <= 2 ? 500 : 200,
  );
  await post(listener.url, delivery({ id: 'b' }));
  await expect.poll(() => rows.count()).toBe(2);
  await page.keyboard.type('/failed\n');
  await textOf('footer').toContain('2 of 2');
  await page.keyboard.type('rjrj');
  await expect.poll(() => rows.getByText('recovered').count()).toBe(2);
  await page.keyboard.press('r');
  await textOf('dialog').toContain('a second time');
  expect(idsAt(target, 2).sort()).toEqual(['a', 'b']);
});

inBrowser('with no filter too, j passes over the replay that r has just made', async () => {
  const { page, target, rows } = await withEvents(['a', 'b']);
  await page.keyboard.press('r');
  await expect.poll(() => rows.count()).toBe(3);
  await page.keyboard.type('jr');
  await expect.poll(() => idsAt(target, 2)).toEqual(['b', 'a']);
});

inBrowser('a double click is one replay', async () => {
  const { button, target, textOf, rows } = await withEvents(['a']);
  await button('Replay').dblclick({ delay: 60 });
  await textOf('[role=log]').toContain('Your app answered 200');
  await expect.poll(() => rows.count()).toBe(2);
  expect(target.requests).toHaveLength(2);
});

inBrowser('a slow replay says that it is running, and leaves an edit of another delivery alone', async () => {
  const gate = new EventEmitter();
  const slow = once(gate, 'open').then(() => 200);
  const { page, button, textOf } = await withEvents(['a', 'b'], (_request, _response, count) =>
    count > 2 ? slow : 200,
  );
  await page.keyboard.press('r');
  await textOf('[role=log]').toBe('Replaying dlv_2…');
  await page.keyboard.type('je');
  const editor = page.getByRole('textbox', { name: 'Body' });
  await editor.fill('{"typo":');
  gate.emit('open');
  await textOf('[role=log]').toContain('Replayed dlv_2');

  const questions = [];
  page.once('dialog', (question) => questions.push(question.message()) && question.dismiss());
  await page.keyboard.press('Escape');
  await button('Format JSON').click();
  await textOf('dialog [role=alert]').toContain('not valid JSON');
  await button('Sign and send').click();
  await textOf('dialog [role=alert]').toContain('the body is not JSON');
  expect([questions, await editor.inputValue()]).toEqual([['Discard your edit?'], '{"typo":']);
});

inBrowser('a replay says what it lacks, and offers a new id only where there is one', async () => {
  const { url, ready } = await inspected('--provider meta');
  await post(`${url}?token=t`, {
    body: '{}',
    headers: { Authorization: 'Bearer t', 'X-Hub-Signature-256': `sha256=${hexHmac(SECRET, '{}')}` },
  });
  const { page, button, textOf } = await open(ready.inspectorUrl);
  await textOf('article').toContain('does not keep Authorization or ?token');
  await page.keyboard.press('e');
  await textOf('dialog').toContain('Edit and replay dlv_1');
  expect(await page.getByLabel('new event id').count()).toBe(0);
  await button('Sign and send').click();
  await textOf('[role=log]').toMatch(/no app.*lacks Authorization and \?token/);
});

inBrowser('the queue is listed, and its events are retried and discarded', async () => {
  let status = 422;
  const { page, button, textOf, target } = await withEvents(['a', 'b'], () => status, '--queue');
  await page.keyboard.press('q');
  const jobs = page.getByRole('list', { name: 'Queue' }).getByRole('listitem');
  await expect.poll(() => jobs.getByText('the app answered 422').count()).toBe(2);
  page.once('dialog', (question) => question.accept());
  await jobs.filter({ hasText: 'conversation.created a' }).getByText('Discard').click();
  await expect.poll(() => jobs.count()).toBe(1);
  const before = target.requests.length;
  await button('Retry').click();
  await textOf('[role=log]').toContain('is due now');
  status = 200;
  await textOf('.queue').toContain('Nothing waits');
  expect(new Set(idsAt(target, before))).toEqual(new Set(['b']));
});

inBrowser('a delivery is saved as a fixture that send takes', async () => {
  const made = project();
  const { url, ready } = await inspected('', made);
  await post(url, delivery({ body: '{"id":"evt_1","token":"t1"}' }));
  const { page, button, textOf } = await open(ready.inspectorUrl);
  await textOf('pre').toContain('t1');
  const [download] = await Promise.all([page.waitForEvent('download'), button('Save as fixture').click()]);
  await textOf('[role=log]').toContain('Replaced: token');
  made.write(download.suggestedFilename(), readFileSync(await download.path()));
  expect(made.read('rolchat-1.http')).not.toMatch(/signature|t1/i);
  expect((await made.run(`send rolchat-1.http --new-id --to ${url}`)).code).toBe(0);
});
