import { Failure, messageOf } from '../core/errors.ts';
import type { ExitCode } from './context.ts';
import { EXIT } from './context.ts';

export function asFailure(error: unknown): Failure {
  if (error instanceof Failure) return error;
  if (error instanceof Error && ['AbortError', 'ExitPromptError'].includes(error.name))
    return new Failure('unavailable', 'interrupted', 'Interrupted.', '');
  const hint = 'This may be a bug in rolchat. Run it again with --debug, and report what that prints.';
  return new Failure('unavailable', 'unexpected', messageOf(error), hint, error);
}

export function exitCodeOf({ code, kind }: Failure): ExitCode {
  return code === 'interrupted' ? EXIT.interrupted : EXIT[kind];
}
