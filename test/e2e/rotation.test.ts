import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { project } from '../support/cli.ts';
import { manualClock } from '../support/clock.ts';
import { delivery, statusOf } from '../support/http.ts';

const [OLD, NEW] = ['whsec_0123456789abcdef', 'whsec_fedcba9876543210'];
const FILES = {
  '.env': { flags: '', text: (secret) => `ROLCHAT_WEBHOOK_SECRET=${secret}\n` },
  'hook.key': { flags: '--secret-file hook.key', text: (secret) => `${secret}\n` },
};

async function listening(name, env = {}) {
  const { flags, text } = FILES[name];
  const [here, clock] = [project(env), manualClock(Date.now())];
  here.write(name, text(OLD));
  const listener = await here.listen(flags, { clock });
  return {
    ...here,
    listener,
    clock,
    text,
    statusWith: (secret) => statusOf(listener.url, delivery({ secret })),
  };
}

test.each(Object.keys(FILES))(
  'a new secret in %s is taken at once, and the removed one is refused a second later',
  async (name) => {
    const { write, text, statusWith, clock } = await listening(name);
    expect([await statusWith(OLD), await statusWith(NEW)]).toEqual([200, 401]);
    write(name, text(NEW));
    expect(await statusWith(NEW)).toBe(200);
    clock.advance(1000);
    await expect.poll(() => statusWith(OLD)).toBe(401);
    expect(await statusWith(NEW)).toBe(200);
  },
);

test('an exported copy of the secret does not hide a rotation in .env', async () => {
  const { write, text, statusWith } = await listening('.env', { ROLCHAT_WEBHOOK_SECRET: OLD });
  write('.env', text(NEW));
  expect(await statusWith(NEW)).toBe(200);
});

test.each([
  ['.env', 'missing'],
  ['.env', ''],
  ['.env', 'ROLCHAT_WEBHOOK_SECRET=whsec_fe'],
  ['.env', 'ROLCHAT_WEBHOOK_SECRET="whsec_fedcba987654321'],
  ['hook.key', 'missing'],
  ['hook.key', ''],
  ['hook.key', OLD.slice(0, -2)],
])(
  '%s that is %j keeps the last good secret for a few seconds, and then gives 503',
  async (name, content) => {
    const { folder, write, text, statusWith, clock, listener } = await listening(name);
    if (content === 'missing') rmSync(join(folder, name));
    else write(name, content);
    expect([await statusWith(NEW), await statusWith(OLD)]).toEqual([503, 200]);
    clock.advance(4000);
    await expect.poll(() => statusWith(OLD)).toBe(503);
    expect(listener.stderr).toContain('answers 503');
    write(name, text(NEW));
    expect(await statusWith(NEW)).toBe(200);
  },
);

test('a rotation under load refuses nothing', async () => {
  const { folder, write, statusWith } = await listening('.env');
  let secret = OLD;
  const statuses = [];
  await Promise.all(
    Array.from({ length: 10 }, async () => {
      while (statuses.length < 600) {
        if (statuses.push(await statusWith(secret)) !== 300) continue;
        renameSync(
          write('.env.new', `ROLCHAT_WEBHOOK_SECRET=${NEW}\nROLCHAT_WEBHOOK_SECRET_PREVIOUS=${OLD}\n`),
          join(folder, '.env'),
        );
        secret = NEW;
      }
    }),
  );
  expect([secret, new Set(statuses)]).toEqual([NEW, new Set([200])]);
});
