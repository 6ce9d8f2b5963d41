import { Failure, usageFailure } from '../core/errors.ts';
import { printable } from '../core/text.ts';
import type { Cli } from './command.ts';

export interface Choice {
  readonly label: string;
  readonly value: string;
}

type Question =
  | { type: 'confirm'; default: boolean }
  | { type: 'checkbox'; choices: { name: string; short: string; value: string }[]; loop: boolean };

async function ask<Value>(
  { context }: Cli,
  text: string,
  flagName: string,
  question: Question,
): Promise<Value> {
  const { stdin: input, stderr: output, signal } = context;
  if (!input.isTTY || !output.isTTY)
    throw usageFailure(
      'needs_terminal',
      `There is no terminal on which to ask: ${text}`,
      `Pass ${flagName}.`,
    );
  const { default: inquirer } = await import('inquirer');
  const prompt = inquirer.createPromptModule({ input, output, signal });
  try {
    return (await prompt([{ ...question, name: 'answer', message: printable(text) }])).answer;
  } catch (error) {
    // Ctrl-C reaches inquirer as a key, and a signal as its own kind of error. Both are an interruption.
    if (error instanceof Error && error.name === 'AbortPromptError') throw new DOMException('', 'AbortError');
    throw error;
  }
}

/** Returns on "yes" only. `flagName` is what a script passes instead of answering. */
export async function confirm(cli: Cli, question: string, flagName: string): Promise<void> {
  if (!(await ask<boolean>(cli, question, flagName, { type: 'confirm', default: false })))
    throw new Failure('refused', 'declined', 'Cancelled. Nothing was done.', '');
}

/** The values of the choices that were ticked. */
export function pick(
  cli: Cli,
  question: string,
  choices: readonly Choice[],
  flagName: string,
): Promise<string[]> {
  return ask(cli, question, flagName, {
    type: 'checkbox',
    loop: false,
    choices: choices.map(({ label, value }) => ({ name: printable(label), short: printable(value), value })),
  });
}
