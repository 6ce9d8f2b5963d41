import { printable } from '../../core/text.ts';
import type { Cli } from '../command.ts';

/** Shows that something is under way, on a terminal only. */
export async function withSpinner<Result>(
  { terminal, context }: Cli,
  text: string,
  work: () => Promise<Result>,
): Promise<Result> {
  const { stream, hasColour } = terminal.err;
  if (!stream.isTTY || !stream.columns || context.env.TERM === 'dumb') return work();
  const { default: ora } = await import('ora');
  // Hiding the cursor and discarding input would each take over SIGINT.
  const spinner = ora({
    text: printable(text),
    stream,
    color: hasColour && 'cyan',
    discardStdin: false,
    hideCursor: false,
  }).start();
  try {
    return await work();
  } finally {
    spinner.stop();
  }
}
