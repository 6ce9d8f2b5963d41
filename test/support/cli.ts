import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { USUAL_PROJECT, writeFiles } from './folders.ts';
import { callMain, outputOf } from './in-process.ts';

export const BIN = resolve('bin/rolchat.js');
export const BINARY = { binary: true };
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
  const running = Object.assign(outputOf(child.stdout, child.stderr), {
    child,
    ended: once(child, 'close').then(([code]) => Object.assign(running, { code })),
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return running.ended;
    },
  });
  child.stdin.on('error', () => {});
  if (input !== null) child.stdin.end(input);
  onTestFinished(() => running.stop('SIGKILL'));
  return running;
}

const words = (command) => (typeof command === 'string' ? command.split(' ').filter(Boolean) : command);

/**
 * A project that already has other things in it, with a state folder of its own. Commands go through
 * `main` in this process. `start`, and a server with the option `binary`, are the built program.
 */
export function project(variables = { ROLCHAT_WEBHOOK_SECRET: SECRET }, files = USUAL_PROJECT) {
  const home = scratchFolder();
  const folder = join(home, 'żółw');
  mkdirSync(folder);
  writeFiles(folder, files);
  const stateDir = join(folder, 'state');
  const env = { PATH: process.env.PATH, HOME: home, ROLCHAT_STATE_DIR: stateDir, ...variables };
  const here = (options = {}) => ({ cwd: folder, ...options, env: { ...env, ...options.env } });
  const start = (command, options) => launch(process.execPath, [BIN, ...words(command)], here(options));
  // `history clear` waits for the write lock without yielding, so a listener in this thread could never give it up.
  const call = (command, options) =>
    words(command).join(' ').startsWith('history clear') && !options?.terminal
      ? start(command, options)
      : callMain(words(command), here(options));

  /** Starts a server command, and waits for its first line. */
  async function serve(command, { binary, ...options } = {}) {
    const running = (binary ? start : call)([...words(command), '--json'], options);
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
    call,
    run: (command, options) => call(command, options).ended,
    listen: (flags = '', options) =>
      serve(
        ['listen', ...(words(flags).includes('--port') ? [] : ['--port', '0']), ...words(flags)],
        options,
      ),
    read: (name) => readFileSync(join(folder, name), 'utf8'),
    write(name, content) {
      writeFiles(folder, { [name]: content });
      return join(folder, name);
    },
  };
}
