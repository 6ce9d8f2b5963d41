import { existsSync } from 'node:fs';
import { relative } from 'node:path';
import { usageFailure } from '../../core/errors.ts';
import type { Cli } from '../command.ts';
import type { Environment } from '../context.ts';
import { readText } from '../files.ts';

export const SECRET_VARIABLE = 'ROLCHAT_WEBHOOK_SECRET';

/** The variables that travel with a secret, named after it. */
export function companionsOf(name: string): { previous: string; previousUntil: string; createdAt: string } {
  return {
    previous: `${name}_PREVIOUS`,
    previousUntil: `${name}_PREVIOUS_UNTIL`,
    createdAt: `${name}_CREATED_AT`,
  };
}

export interface VariableSource {
  readonly origin: 'flag' | 'environment' | 'config';
  /** "the environment", or a file's path. */
  readonly name: string;
  readonly values: Environment;
}

export async function parseDotenv(text: string): Promise<Environment> {
  const { default: dotenv } = await import('dotenv');
  return dotenv.parse(text);
}

/** In the order that they count. A file is read only if the search gets as far as it. */
export async function* variableSources(
  { context, config }: Cli,
  dotenvPath: string | undefined,
): AsyncGenerator<VariableSource> {
  const read = async (path: string): Promise<Environment> => parseDotenv(await readText(context, path));
  if (dotenvPath) yield { origin: 'flag', name: dotenvPath, values: await read(dotenvPath) };
  yield { origin: 'environment', name: 'the environment', values: context.env };
  const configured = config?.settings.dotenv;
  if (!configured || dotenvPath) return;
  const name = relative(context.cwd, configured);
  // As it is in every fresh clone.
  if (!existsSync(configured))
    throw usageFailure(
      'unreadable_file',
      `${config.name} names ${name}, which does not exist.`,
      `Create it with the line ${config.settings.secretEnv ?? SECRET_VARIABLE}=<secret>. "rolchat secret generate" makes one for local work.`,
    );
  yield { origin: 'config', name, values: await read(configured) };
}
