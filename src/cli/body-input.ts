import { isUtf8 } from 'node:buffer';
import { usageFailure } from '../core/errors.ts';
import type { Cli } from './command.ts';
import { readBytes } from './files.ts';

/** The exact bytes of a body, from a file, `-d` or standard input. */
export async function readBodyInput(
  { context, terminal }: Cli,
  file: string | undefined,
  data?: string,
): Promise<Buffer> {
  if (file !== undefined && data !== undefined) {
    throw usageFailure('two_bodies', `Both ${file} and -d were given as the body.`, 'Keep one of them.');
  }
  if (file === undefined && data === undefined && context.stdin.isTTY) {
    throw usageFailure(
      'no_body',
      'No body was given.',
      "Name a file, pass -d '<text>', or pipe the body in.",
    );
  }
  const body = data === undefined ? await readBytes(context, file ?? '-') : Buffer.from(data);
  if (!isUtf8(body) || body.toString('utf8', 0, 3) === '\ufeff')
    terminal.note(
      'The body has a BOM or is not UTF-8. Its bytes are used as they are; save it as plain UTF-8 if that is not meant.',
    );
  if (body.length === 0 && data === undefined) terminal.note('The body is empty.');
  return body;
}
