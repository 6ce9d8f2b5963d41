import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { onTestFinished, vi } from 'vitest';

export const BIN = resolve('bin/rolchat.js');
export const SECRET = 'test-secret';

export function scratchFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'rolchat-test-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 10 });

/** Starts a program that ends with the test at the latest. */
export function launch(command, args, { input = '', ...options } = {}) {
  const child = spawn(command, args, options);
  const pieces = [];
  const running = {
    child,
    stderr: '',
    get bytes() {
      return Buffer.concat(pieces);
    },
    get stdout() {
      return running.bytes.toString();
    },
    get json() {
      return JSON.parse(running.stdout);
    },
    get lines() {
      return running.stdout
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line));
    },
    code: undefined,
    ended: once(child, 'close').then(([code]) => Object.assign(running, { code })),
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return running.ended;
    },
  };
  child.stdout.on('data', (piece) => pieces.push(piece));
  child.stderr.on('data', (piece) => {
    running.stderr += piece;
  });
  child.stdin.on('error', () => {});
  if (input !== null) child.stdin.end(input);
  onTestFinished(() => running.stop('SIGKILL'));
  return running;
}

const words = (command) => (typeof command === 'string' ? command.split(' ').filter(Boolean) : command);

/** An empty project with its own state folder, in which to run the built binary. */
export function project(variables = { ROLCHAT_WEBHOOK_SECRET: SECRET }) {
  const folder = scratchFolder();
  const stateDir = join(folder, 'state');
  const env = { PATH: process.env.PATH, HOME: folder, ROLCHAT_STATE_DIR: stateDir, ...variables };
  const start = (command, options = {}) =>
    launch(process.execPath, [BIN, ...words(command)], {
      cwd: folder,
      ...options,
      env: { ...env, ...options.env },
    });

  /** Starts a server command, and waits for its first line. */
  async function serve(command, options) {
    const running = start([...words(command), '--json'], options);
    await eventually(() => {
      if (running.lines.length === 0 && running.code === undefined) throw new Error('not ready yet');
    });
    const [ready] = running.lines;
    if (ready?.event !== 'ready') throw new Error(`did not start: ${running.stdout}${running.stderr}`);
    const deliveries = (count) =>
      eventually(() => {
        const found = running.lines.filter(({ event }) => event === 'delivery');
        if (found.length < count) throw new Error(`${found.length} of ${count} deliveries`);
        return found;
      });
    return Object.assign(running, { ready, url: ready.url, deliveries });
  }

  return {
    folder,
    stateDir,
    env,
    start,
    serve,
    run: (command, options) => start(command, options).ended,
    listen: (flags = '', options) => serve(['listen', '--port', '0', ...words(flags)], options),
    write(name, content) {
      writeFileSync(join(folder, name), content);
      return join(folder, name);
    },
  };
}
