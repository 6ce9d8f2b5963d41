import { usageFailure } from '../../core/errors.ts';
import type { Context } from '../context.ts';
import { readText } from '../files.ts';

const SLIPS: readonly [pattern: RegExp, problem: string, fix: string][] = [
  [/^\s*(export\s+)?[A-Z][A-Z\d]*_[A-Z\d_]+\s*=./m, 'has NAME=value lines', 'Read it with --dotenv instead.'],
  [/[\r\n]/, 'has more than one line', 'Keep only the secret in it.'],
  [
    /^\s|\s$/,
    'has white space before or after the secret',
    'Remove it. If it belongs to the secret, use --secret.',
  ],
  [/[\p{Cc}\p{Cf}]/u, 'has an invisible character in it', 'Copy the secret again.'],
  [
    /^["'“‘].*["'”’]$/,
    'has quotes around the secret',
    'Remove them. If they belong to the secret, use --secret.',
  ],
];

/** Line ends and empty lines around the secret are dropped. Whatever else might be a slip is refused by name. */
export async function readSecretFile(context: Context, path: string): Promise<string> {
  const text = (await readText(context, path)).replace(/^[\r\n]+|(?<![\r\n])[\r\n]+$/g, '');
  for (const [pattern, problem, fix] of SLIPS) {
    if (pattern.test(text)) throw usageFailure('invalid_secret', `The secret file ${path} ${problem}.`, fix);
  }
  return text;
}
