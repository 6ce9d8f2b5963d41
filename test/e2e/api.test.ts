import { execFileSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { describe, expect, test } from 'vitest';
import { eventually, project } from '../support/cli.ts';
import { app, freePort } from '../support/http.ts';
import { testWith } from '../support/programs.ts';
import { selfSigned } from '../support/tls.ts';

const TOKEN = 'tok-4f9a/c2';
const json = (status, document) => (_, response) =>
  void response.writeHead(status).end(JSON.stringify(document));

async function setUp(answer = json(200, { secret: 'new-secret' })) {
  const api = await app(answer);
  const home = project({ ROLCHAT_API_URL: api.url, ROLCHAT_API_TOKEN: TOKEN, ROLCHAT_PLUGIN_ID: 'p/1' });
  return { ...home, api, read: (name) => readFileSync(join(home.folder, name), 'utf8') };
}

describe('secret rotate and revoke', () => {
  test('make one authenticated call, and print the secret alone', async () => {
    const { run, api } = await setUp(json(200, { data: { webhook_secret: 'new-secret' } }));
    const rotated = await run('secret rotate --yes');
    expect(rotated).toMatchObject({ code: 0, stdout: 'new-secret\n' });
    expect(rotated.stderr).toContain('Deliveries use the new secret at once');
    expect(api.requests).toMatchObject([
      {
        method: 'POST',
        url: '/api/v1/plugins/p%2F1/webhook-secret/rotate',
        headers: { authorization: `Bearer ${TOKEN}` },
      },
    ]);
  });

  test.each([
    ['secret rotate', 'Pass --yes'],
    ['secret revoke', 'administrators get an e-mail'],
    ['secret rotate -y --save missing/.env', 'Cannot write missing/.env'],
    ['secret rotate -y --save .', 'regular file'],
    ['secret rotate -y --plugin-id ..', 'cannot be an id'],
    ['secret rotate -y --provider rolchat-automation', 'Automation screen'],
  ])('%s sends nothing', async (command, said) => {
    const { run, api } = await setUp();
    expect(await run(command)).toMatchObject({ code: 2, stderr: expect.stringContaining(said) });
    expect(api.requests).toEqual([]);
  });

  test('--save keeps the link, the style and the other lines, and the old secret for 7 days', async () => {
    const { run, write, read, folder } = await setUp();
    const before = '# app\r\nNOTE="a\r\nROLCHAT_WEBHOOK_SECRET=quoted\r\n"\r\nexport ROLCHAT_WEBHOOK_SECRET=';
    const real = write('real.env', `${before}"old$1" # live\r\nPORT=1`);
    rmSync(join(folder, '.env'));
    symlinkSync(real, join(folder, '.env'));
    const rotated = await run('secret rotate -y --save .env --json');
    expect(rotated.code).toBe(0);
    expect(rotated.stdout + rotated.stderr).not.toContain('new-secret');
    expect(read('real.env')).toContain(`${before}new-secret # live\r\nPORT=1\r\nexport `);
    const saved = parseEnv(read('real.env'));
    expect(saved.ROLCHAT_WEBHOOK_SECRET_PREVIOUS).toBe('old$1');
    expect(
      Date.parse(saved.ROLCHAT_WEBHOOK_SECRET_PREVIOUS_UNTIL) -
        Date.parse(saved.ROLCHAT_WEBHOOK_SECRET_CREATED_AT),
    ).toBe(604_800_000);
    expect(lstatSync(join(folder, '.env')).isSymbolicLink()).toBe(true);
    expect(statSync(real).mode & 0o777).toBe(0o600);
  });

  test("revoke removes the old secrets, under the config's name", async () => {
    const { run, write, read, api } = await setUp();
    write('.rolchatrc', 'secretEnv: HOOK');
    write('.env', 'HOOK=old\nHOOK_PREVIOUS=older\nHOOK_PREVIOUS_UNTIL=1\nA=1\n');
    await run('secret revoke -y --save .env');
    expect(read('.env')).toMatch(/^HOOK=new-secret\nA=1\nHOOK_CREATED_AT=\S+\n$/);
    expect(api.requests[0].url).toBe('/api/v1/plugins/p%2F1/webhook-secret/revoke');
  });

  testWith('git')('--save warns of a file that git would commit', async () => {
    const { run, write, folder } = await setUp();
    const warns = async () =>
      (await run('secret rotate -y --save new.env')).stderr.includes('Git does not ignore');
    const outsideRepository = await warns();
    execFileSync('git', ['init', '-q'], { cwd: folder });
    const unignored = await warns();
    write('.gitignore', '*.env');
    expect([outsideRepository, unignored, await warns()]).toEqual([false, true, false]);
  });

  test('a reply that cannot be read is printed, without the token', async () => {
    const { run, folder } = await setUp(json(200, { key: 'new-secret', by: TOKEN }));
    expect(await run('secret rotate -y --save new.env')).toMatchObject({
      code: 3,
      stdout: '{"key":"new-secret","by":"***"}\n',
    });
    expect(existsSync(join(folder, 'new.env'))).toBe(false);
  });

  test('the reply is printed when saving fails after the call', async () => {
    const { run, folder } = await setUp((request, response) => {
      rmSync(join(folder, 'gone'), { recursive: true });
      json(200, { secret: 'new-secret' })(request, response);
    });
    mkdirSync(join(folder, 'gone'));
    expect(await run('secret rotate -y --save gone/.env --json')).toMatchObject({
      code: 3,
      json: { secret: 'new-secret', error: { code: 'save_failed' } },
    });
  });

  test('a closed pipe does not lose the secret', async () => {
    const { start } = await setUp();
    const running = start('secret rotate -y');
    running.child.stdout.destroy();
    expect((await running.ended).stderr).toContain('new-secret');
  });

  test('Ctrl-C during the call does not lose the secret', async () => {
    const { start, read } = await setUp(async (request, response) => {
      running.child.kill('SIGINT');
      await eventually(() => expect(running.stderr).toContain('Still waiting'));
      json(200, { secret: 'new-secret' })(request, response);
    });
    const running = start('secret rotate -y --save .env');
    expect((await running.ended).code).toBe(0);
    expect(parseEnv(read('.env')).ROLCHAT_WEBHOOK_SECRET).toBe('new-secret');
  });

  test.each([
    ['a timeout', () => undefined, '500ms', 3],
    ['a 502', () => 502, '30s', 1],
  ])('after %s the outcome is unknown, and nothing is retried', async (_, answer, timeout, code) => {
    const { run, api } = await setUp(answer);
    expect(await run(`secret revoke -y --timeout ${timeout}`)).toMatchObject({
      code,
      stderr: expect.stringContaining('outcome is unknown'),
    });
    expect(api.requests.length).toBeLessThan(2);
  });
});

test('secret show reminds after 90 days, and reveals only when asked', async () => {
  const { run } = project({ ROLCHAT_WEBHOOK_SECRET: 'abc' });
  const aged = (age, flags = '') =>
    run(`secret show --json ${flags}`, { env: { ROLCHAT_WEBHOOK_SECRET_CREATED_AT: age } });
  const young = (await aged('-89d')).json;
  // The start of SHA-256("abc") in FIPS 180-2.
  expect(young).toMatchObject({ fingerprint: 'ba7816bf8f01', rotationDue: false });
  expect(young).not.toHaveProperty('secret');
  expect((await aged('-91d', '--reveal')).json).toMatchObject({ secret: 'abc', rotationDue: true });
});

describe('test-signature', () => {
  test("prints the API's reply, with settings from a .env file", async () => {
    const api = await app(json(202, { queued: true }));
    const { run, write } = project({});
    write('.env', `ROLCHAT_API_URL=${api.url}/api/v1/\nROLCHAT_API_TOKEN=${TOKEN}\n`);
    expect(await run('test-signature --dotenv .env --json')).toMatchObject({
      code: 0,
      json: { queued: true },
    });
    expect(api.requests[0].url).toBe('/api/v1/webhooks/test-signature');
  });

  test('fails when the reply says that the receiver refused', async () => {
    const { run } = await setUp(json(202, { attempt: { status: 401 } }));
    expect(await run('test-signature')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('answered 401'),
    });
  });

  test.each([
    [401, TOKEN, 'api_unauthorized'],
    [403, TOKEN, 'api_forbidden'],
    [404, TOKEN, 'api_not_found'],
    [429, TOKEN, 'api_rate_limited'],
    [500, TOKEN, 'api_server_error'],
    [302, TOKEN, 'api_redirect'],
    [502, `<html>${TOKEN}`, 'api_html'],
    [200, '<!DOCTYPE html>Sign in', 'api_html'],
  ])('%i %s is %s', async (status, body, code) => {
    const { run } = await setUp((_, response) => void response.writeHead(status).end(body));
    const failed = await run('test-signature --json --debug');
    expect(failed).toMatchObject({ code: 1, json: { error: { code } } });
    expect(failed.stdout + failed.stderr).not.toContain(TOKEN);
  });

  test('no answer is exit 3', async () => {
    const { run, folder } = await setUp();
    const { url } = await app(undefined, { tls: selfSigned(folder) });
    const failing = (code) => ({ code: 3, json: { error: { code } } });
    expect(await run(`test-signature --json --api-url ${url}`)).toMatchObject(failing('network_tls'));
    expect(await run(`test-signature --json --api-url ${await freePort()}`)).toMatchObject(
      failing('network_refused'),
    );
  });
});

// 0.0.0.0 is not a loopback address, yet it reaches the test's own server.
describe('a host that is not loopback', () => {
  test('gets no token over plain HTTP', async () => {
    const { run, api } = await setUp();
    expect((await run(`test-signature --json --api-url http://0.0.0.0:${api.port}`)).json.error.code).toBe(
      'insecure_api_url',
    );
    expect(api.requests).toEqual([]);
  });

  test('gets no credential on the word of a found config, even with --yes', async () => {
    const { run, write, folder } = project({ ROLCHAT_API_TOKEN: TOKEN, ROLCHAT_PLUGIN_ID: '1' });
    const api = await app(json(200, { secret: 'new-secret' }), { tls: selfSigned(folder) });
    const url = `https://0.0.0.0:${api.port}`;
    const naming = (flag) => ({ code: 2, stderr: expect.stringContaining(`Pass ${flag}`) });
    write('.env', `ROLCHAT_API_URL=${url}`);
    write('.rolchatrc', 'dotenv: .env');
    expect(await run('secret rotate -y -k')).toMatchObject(naming('--api-url'));
    write('.env', '');
    write('.rolchatrc', JSON.stringify({ apiUrl: url, target: url }));
    expect(await run('secret rotate -y -k')).toMatchObject(naming('--api-url'));
    expect(await run('send -d [] -k --provider bandwidth -s user:password')).toMatchObject(naming('--to'));
    expect(api.requests).toEqual([]);
    expect((await run('secret rotate -y -k --config .rolchatrc')).code).toBe(0);
  });
});
