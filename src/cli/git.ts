import { spawnSync } from 'node:child_process';
import type { Context } from './context.ts';

/** Outside a repository, or without git, the status is neither 0 nor 1. */
function gitStatus({ cwd, env }: Context, ...words: string[]): number | null {
  return spawnSync('git', words, { cwd, env }).status;
}

export function isTracked(context: Context, path: string): boolean {
  return gitStatus(context, 'ls-files', '--error-unmatch', '--', path) === 0;
}

/** Whether `git add .` would take the file. */
export function wouldBeCommitted(context: Context, path: string): boolean {
  return gitStatus(context, 'check-ignore', '--quiet', '--', path) === 1;
}
