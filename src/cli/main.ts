import { Failure, messageOf } from '../core/errors.ts';
import { printable } from '../core/text.ts';
import { type Context, EXIT, type ExitCode } from './context.ts';
import { resolveFlags } from './flags/resolve.ts';
import { type Invocation, parseArguments } from './parse-arguments.ts';
import { failureJson, failureLines } from './render/failure.ts';
import { Terminal } from './render/terminal.ts';
import { setUp } from './set-up.ts';

async function run(
  { command, words, given }: Invocation,
  context: Context,
  terminal: Terminal,
): Promise<ExitCode> {
  const cleanUps: (() => unknown)[] = [];
  try {
    const cli = await setUp(command, given, context, terminal, (cleanUp) => cleanUps.unshift(cleanUp));
    return await command.run(cli, resolveFlags(command.flags, cli.setting, context.clock.now()), words);
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }
}

function asFailure(error: unknown): Failure {
  if (error instanceof Failure) return error;
  const hint = 'This may be a bug in rolchat. Run it again with --debug, and report what that prints.';
  return new Failure('unavailable', 'unexpected', messageOf(error), hint, error);
}

function stackOf(error: unknown): string[] {
  return error instanceof Error ? [...(error.stack ?? '').split('\n'), ...stackOf(error.cause)] : [];
}

/** The one place where errors become output and exit codes. */
export async function main(argv: readonly string[], context: Context): Promise<ExitCode> {
  const terminal = new Terminal(context);
  try {
    const invocation = await parseArguments(argv, terminal);
    return invocation ? await run(invocation, context, terminal) : EXIT.ok;
  } catch (error) {
    const isInterrupted = error instanceof Error && ['AbortError', 'ExitPromptError'].includes(error.name);
    const failure = isInterrupted
      ? new Failure('unavailable', 'interrupted', 'Interrupted.', '')
      : asFailure(error);
    // Read from the words themselves, since the failure may be that they could not be parsed.
    if (argv.includes('--json')) terminal.jsonLine({ error: failureJson(failure) });
    else terminal.err.print(...failureLines(terminal.err, failure));
    if (argv.includes('--debug')) terminal.err.print(...stackOf(error).map(printable));
    return isInterrupted ? EXIT.interrupted : EXIT[failure.kind];
  }
}
