import { setMaxListeners } from 'node:events';
import { PassThrough } from 'node:stream';
import { onTestFinished } from 'vitest';
import { main } from '../../src/cli/main.ts';
import { systemClock } from '../../src/core/clock.ts';

/** What a command has printed so far, in the forms that tests read it. */
export function outputOf(stdout, stderr) {
  const pieces = [];
  const output = {
    stderr: '',
    code: undefined,
    get bytes() {
      return Buffer.concat(pieces);
    },
    get stdout() {
      return output.bytes.toString();
    },
    get json() {
      return JSON.parse(output.stdout);
    },
    get lines() {
      return output.stdout
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line));
    },
  };
  stdout.on('data', (piece) => pieces.push(piece));
  stderr.setEncoding('utf8').on('data', (piece) => {
    output.stderr += piece;
  });
  return output;
}

/** Calls `main` as the binary does. With `terminal`, prompts are shown, and `type` answers them. */
export function callMain(argv, { cwd, env, input = '', clock = systemClock, terminal = false }) {
  const [stdin, stdout, stderr] = [new PassThrough(), new PassThrough(), new PassThrough()];
  // A prompt ends the stream that it wrote to, which the process's own ignores.
  stderr.end = () => stderr;
  if (terminal) for (const stream of [stdin, stderr]) Object.assign(stream, { isTTY: true });
  else if (input !== null) stdin.end(input);
  const interruption = new AbortController();
  setMaxListeners(0, interruption.signal);
  const colour = { stdout: false, stderr: false };
  const running = outputOf(stdout, stderr);
  const ended = main(argv, {
    stdin,
    stdout,
    stderr,
    colour,
    env,
    cwd,
    clock,
    signal: interruption.signal,
  }).then(async (code) => {
    await new Promise(setImmediate);
    return Object.assign(running, { code });
  });
  const stop = () => {
    interruption.abort();
    return ended;
  };
  onTestFinished(async () => void (await stop()));
  return Object.assign(running, { ended, stop, type: (keys) => stdin.write(keys) });
}
