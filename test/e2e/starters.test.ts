import { readFileSync, rmSync } from 'node:fs';
import { describe, expect, onTestFinished } from 'vitest';
import { eventually, launch, project, SECRET } from '../support/cli.ts';
import { delivery, freePort, statusOf } from '../support/http.ts';
import { testWith } from '../support/programs.ts';

// `failure` is a statement that makes the handler fail for as long as a file named "broken" exists.
const STARTERS = [
  {
    program: 'node',
    file: 'node/receiver.mjs',
    command: 'node receiver.mjs',
    failure: `if ((await import('node:fs')).existsSync('broken')) throw new Error('broken');`,
  },
  {
    program: 'python3',
    file: 'python/receiver.py',
    command: 'python3 receiver.py',
    failure: '    assert not os.path.exists("broken")',
  },
  {
    program: 'go',
    file: 'go/receiver.go',
    command: 'go run receiver.go',
    failure: 'if _, err := os.Stat("broken"); err == nil { panic("broken") }',
  },
  {
    program: 'ruby',
    file: 'ruby/receiver.rb',
    command: 'ruby receiver.rb',
    failure: `raise 'broken' if File.exist?('broken')`,
  },
  {
    program: 'php',
    file: 'php/receiver.php',
    command: 'php -S 127.0.0.1:$PORT receiver.php',
    failure: `if (file_exists('broken')) throw new Exception('broken');`,
  },
];

describe.each(STARTERS)('$file', ({ program, file, command, failure }) => {
  const test = testWith(program);
  const source = readFileSync(`examples/${file}`, 'utf8');

  function copy(text = source) {
    const here = project({});
    here.write(file.split('/')[1], text);
    // PHP keeps its claims under TMPDIR.
    return { ...here, variables: { TMPDIR: here.folder } };
  }

  async function start(here, variables) {
    const port = await freePort();
    const env = { ...here.env, ...here.variables, PORT: String(port), ...variables };
    const running = launch('sh', ['-c', command], { cwd: here.folder, env, detached: true });
    // The whole group, because `go run` leaves its child behind.
    onTestFinished(() => void (running.code === undefined && process.kill(-running.child.pid, 'SIGKILL')));
    return { running, send: (request) => statusOf(`http://127.0.0.1:${port}/any/path`, request) };
  }

  async function serve(here) {
    const server = await start(here, { ROLCHAT_WEBHOOK_SECRET: SECRET, ROLCHAT_WEBHOOK_SECRET_PREVIOUS: '' });
    await eventually(() => server.send({ body: '' }));
    return server;
  }

  test('passes check --strict', async () => {
    const here = copy();
    const args = ['check', String(await freePort()), '--strict', '--json', '--run', command];
    const { code, stdout, stderr } = await here.run(args, { env: here.variables });
    expect(code, stdout + stderr).toBe(0);
  });

  test('handles an event once, on the retry after its handler failed', async () => {
    const here = copy(source.replace(/^.*["`]handled.*$/m, (line) => `${failure}\n${line}`));
    const broken = here.write('broken', '');
    const { running, send } = await serve(here);
    expect(await send(delivery({ id: 'evt_1' }))).toBe(500);

    rmSync(broken);
    const retries = Array.from({ length: 20 }, () => send(delivery({ id: 'evt_1' })));
    expect(await Promise.all(retries)).toEqual(Array(20).fill(200));
    await send(delivery({ id: 'evt_1', headers: { 'X-RolChat-Event-Id': 'evt_changed' } }));
    await send(delivery({ id: 'evt_2' }));
    await expect.poll(() => running.stdout).toBe('handled evt_1\nhandled evt_2\n');
  });

  test('takes 5 MB and no more, whole or chunked', async () => {
    const { send } = await serve(copy());
    for (const headers of [{}, { 'Transfer-Encoding': 'chunked' }]) {
      const sized = (bytes) => send(delivery({ body: '{"id":"evt_1"}'.padEnd(bytes), headers }));
      expect([await sized(5_242_880), await sized(5_242_881)]).toEqual([200, 413]);
    }
  });

  test('does not take an empty previous secret for a key', async () => {
    const { send } = await serve(copy());
    expect(await send(delivery({ secret: '' }))).toBe(401);
  });

  test('takes nothing without a secret', async () => {
    const { running, send } = await start(copy(), { ROLCHAT_WEBHOOK_SECRET: '' });
    if (program === 'php') expect(await eventually(() => send(delivery({ secret: '' })))).toBe(500);
    else expect((await running.ended).code).toBe(1);
    await expect.poll(() => running.stderr).toContain('Set ROLCHAT_WEBHOOK_SECRET.');
  });
});
