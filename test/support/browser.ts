import { chromium } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { project } from './cli.ts';
import { post } from './http.ts';
import { findProgram, testWith } from './programs.ts';

export const inBrowser = testWith('chromium');

export async function inspected(flags = '', made = project()) {
  const listener = await made.listen(`--inspect --inspect-port 0 ${flags}`);
  const { origin, hash } = new URL(listener.ready.inspectorUrl);
  const api = (path, { headers, ...options } = {}) =>
    post(`${origin}/api${path}`, {
      method: 'GET',
      ...options,
      headers: { Authorization: `Bearer ${hash.slice(1)}`, ...headers },
    });
  return Object.assign(listener, { origin, api, run: made.run });
}

export async function open(url, options) {
  const browser = await chromium.launch({
    executablePath: findProgram('chromium'),
    args: ['--disable-gpu', '--disable-quic'],
  });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ permissions: ['clipboard-read', 'clipboard-write'], ...options });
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
