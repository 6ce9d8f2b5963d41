import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { project } from '../support/cli.ts';
import { hexHmac } from '../support/http.ts';

const SIGN = 'sign -d x --timestamp 1 --json';
const signedWith = (secret) => `sha256=${hexHmac(secret, '1.x')}`;

describe('errors', () => {
  test.each([
    ['sing', 'Did you mean "sign"?'],
    ['sign -d x -H nocolon', 'with the colon'],
    ['sign -d x --provider telmm', 'Did you mean "telm"?'],
    ['sign missing.json', 'no such file'],
    ['sign -d x --secret=', 'empty'],
    ['listen --port 70000', '0 to 65535'],
    ['send -d x --speed 2', '--retry'],
    ['send -d x --fault future --timestamp -10m', '--timestamp'],
    ['send -d x -H Content-Length:3', 'Content-Length'],
    ['trigger a.b -d hello', 'JSON'],
  ])('"%s" exits 2 and says "%s"', async (command, advice) => {
    const { run } = project();
    const { code, stdout, stderr } = await run(command);
    expect([code, stdout, stderr]).toEqual([2, '', expect.stringContaining(advice)]);
    expect(stderr).not.toMatch(/\n +at /);
    expect(Object.keys((await run(`${command} --json`)).json.error)).toEqual(['code', 'message', 'hint']);
  });

  test('--debug adds the stack, and a mistyped flag does not echo its value', async () => {
    const { stderr } = await project().run('sign --secrt=hunter2 --debug');
    expect(stderr).toMatch(/\n +at /);
    expect(stderr).not.toContain('hunter2');
  });

  test('a closed pipe is no error', async () => {
    const running = project().start('sign --format http', { input: 'x'.repeat(5_000_000) });
    running.child.stdout.destroy();
    expect(await running.ended).toMatchObject({ code: 0, stderr: '' });
  });
});

describe('secrets', () => {
  test('a flag wins over the environment, which wins over the config', async () => {
    const { run, write } = project({});
    write('secret.txt', 'from-config\n');
    write('.rolchatrc', 'secretFile: secret.txt');
    write('.env', 'ROLCHAT_WEBHOOK_SECRET=from-dotenv');
    const env = { ROLCHAT_WEBHOOK_SECRET: 'from-env' };
    expect((await run(SIGN)).json.signature).toBe(signedWith('from-config'));
    expect((await run(SIGN, { env })).json.signature).toBe(signedWith('from-env'));
    expect((await run(`${SIGN} --dotenv .env`, { env })).json.signature).toBe(signedWith('from-dotenv'));
    expect((await run(`${SIGN} -s -V-h -s second`, { env })).json.signature).toBe(signedWith('-V-h'));
  });

  test.each([
    ['--secret-file', 'abc\n'],
    ['--secret-file', 'abc \t\n'],
    ['--secret-file', '\ufeffabc\r\n\r\n'],
    ['--dotenv', '\ufeffexport ROLCHAT_WEBHOOK_SECRET="abc"\r\n\r\n'],
    ['--dotenv', "# note\nA=1\nROLCHAT_WEBHOOK_SECRET = 'abc' # note\n"],
  ])('%s reads %j', async (flag, content) => {
    const { run, write } = project({});
    expect((await run(`${SIGN} ${flag} ${write('file', content)}`)).json.signature).toBe(signedWith('abc'));
  });

  test.each([
    ['--secret-file', '"abc"\n', 'quotes'],
    ['--secret-file', 'abc\u200b\n', 'invisible'],
    ['--secret-file', 'export MY_SECRET=abc', '--dotenv'],
    ['--secret-file', Buffer.from('\ufeffabc', 'utf16le'), 'UTF-8'],
    ['--dotenv', 'OTHER=abc', 'is not set in'],
  ])('%s refuses %j, naming the cause', async (flag, content, cause) => {
    const { run, write } = project();
    const { code, stdout } = await run(`${SIGN} ${flag} ${write('file', content)}`);
    expect([code, stdout]).toEqual([2, expect.stringContaining(cause)]);
  });
});

describe('config', () => {
  test.each([
    ['.rolchatrc', '{"provider":"telm"}'],
    ['.rolchatrc.json', '\ufeff{"provider":"telm"}\r\n'],
    ['.rolchatrc.yml', 'provider: telm\r\n'],
    ['package.json', '{"rolchat":{"provider":"telm"}}'],
  ])('is found in %s, from a subfolder too', async (name, content) => {
    const { run, write, folder } = project();
    write(name, content);
    mkdirSync(join(folder, 'sub'));
    expect((await run(SIGN, { cwd: join(folder, 'sub') })).json.provider).toBe('telm');
  });

  test('a profile lies over the top level, and under the environment', async () => {
    const { run, write } = project();
    write('.rolchatrc', 'target: 1111\nprofiles:\n  moderation:\n    provider: telm');
    expect((await run(`${SIGN} --profile moderation`)).json).toMatchObject({
      provider: 'telm',
      url: 'http://localhost:1111/',
    });
    expect(
      (await run(`--profile moderation ${SIGN}`, { env: { ROLCHAT_PROVIDER: 'rolchat' } })).json.provider,
    ).toBe('rolchat');
    expect((await run(`${SIGN} --profile moderatoin`)).json.error.hint).toContain('"moderation"');
  });

  test.each([
    ['provder: telm', 'Did you mean "provider"?'],
    ['profiles: {a: {telm: {prefx: v1}}}', 'Did you mean "prefix"?'],
    ['secret: hunter2', 'must not hold'],
    ['a: [hunter2', 'not valid YAML'],
    ['target: not a url', '"target" in .rolchatrc'],
  ])('%j is refused', async (content, advice) => {
    const { run, write } = project();
    write('.rolchatrc', content);
    const { code, stderr } = await run('sign -d x');
    expect([code, stderr]).toEqual([2, expect.stringContaining(advice)]);
    expect(stderr).not.toContain('hunter2');
  });

  test('never runs JavaScript', async () => {
    const { run, write, folder } = project();
    const trap = `require('node:fs').writeFileSync(${JSON.stringify(join(folder, 'ran'))}, '')`;
    for (const name of [
      '.config/config.js',
      '.config/config.cjs',
      '.rolchatrc.js',
      '.rolchatrc.cjs',
      'rolchat.config.js',
    ])
      write(name, trap);
    expect((await run(SIGN)).code).toBe(0);
    expect((await run(`${SIGN} --config rolchat.config.js`)).code).toBe(2);
    write('.rolchatrc', '$import: rolchat.config.js');
    expect((await run(SIGN)).code).toBe(2);
    expect(existsSync(join(folder, 'ran'))).toBe(false);
  });
});
