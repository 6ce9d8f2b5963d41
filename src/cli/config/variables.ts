import { isUtf8 } from 'node:buffer';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Failure, orUndefined, usageFailure } from '../../core/errors.ts';
import type { Context } from '../context.ts';
import { decodeText, MAX_TEXT_BYTES, nameFrom, notUtf8, readBytes, readText } from '../files.ts';
import { ambiguityOf, assignmentsIn } from './dotenv-text.ts';
import type { Config } from './load.ts';
import { isFile } from './project.ts';

export const SECRET_VARIABLE = 'ROLCHAT_WEBHOOK_SECRET';
/** For a rehearsal's secret. `init` adds it to .gitignore. */
export const SANDBOX_ENV_FILE = '.env.sandbox';

/** The variables that travel with a secret, named after it. */
export function companionsOf(name: string): { previous: string; previousUntil: string; createdAt: string } {
  return {
    previous: `${name}_PREVIOUS`,
    previousUntil: `${name}_PREVIOUS_UNTIL`,
    createdAt: `${name}_CREATED_AT`,
  };
}

export function secretVariable(config: Config | undefined): string {
  return config?.settings.secretEnv ?? SECRET_VARIABLE;
}

/** The environment, or a .env file. */
export interface VariableSource {
  /** `flag` is the file of --dotenv, and `config` the project's own. */
  readonly origin: 'flag' | 'environment' | 'config';
  /** "the environment", or the file's path from here. */
  readonly name: string;
  readonly path?: string;
  /** Nobody named it, so it may have come with a cloned repository. */
  readonly wasFound?: boolean;
  /** Why it could not be read. That matters only to a command that lacks a credential. */
  readonly problem?: Failure;
  /** Throws for a value that programs would read in different ways. */
  get(variable: string): string | undefined;
}

export function environmentOf({ env }: Context): VariableSource {
  return { origin: 'environment', name: 'the environment', get: (variable) => env[variable] };
}

export async function dotenvReader(text: string, name: string): Promise<VariableSource['get']> {
  const { default: dotenv } = await import('dotenv');
  // The other parser takes quadratic time over empty lines.
  const values = dotenv.parse(text, { fast: true });
  const assignments = new Map(assignmentsIn(text).map((assignment) => [assignment.name, assignment]));
  return (variable) => {
    const assignment = assignments.get(variable);
    const [problem, fix = ''] = (assignment && ambiguityOf(assignment)) ?? [];
    if (problem) throw usageFailure('invalid_value', `${variable} in ${name} ${problem}.`, fix);
    return values[variable];
  };
}

/** In whatever encoding, so that a file which is meant for us is never passed over in silence. */
function mentions(bytes: Buffer, word: string): boolean {
  return bytes.includes(word) || bytes.includes(Buffer.from(word, 'utf16le').subarray(0, -1));
}

/** The file belongs to the project's other tools too, so it is left alone unless it names a variable of ours. */
async function projectSource(
  context: Context,
  path: string,
  config?: Config,
): Promise<VariableSource | undefined> {
  const name = nameFrom(context, path);
  const wasFound = !config?.settings.dotenv || config.wasFound;
  const source = { origin: 'config', name, path, wasFound, get: () => undefined } as const;
  if (!existsSync(path)) {
    const hint = `Create it with the line ${secretVariable(config)}=<secret>. "rolchat secret generate" makes one for local work.`;
    const problem = usageFailure(
      'unreadable_file',
      `${config?.name} names ${name}, which does not exist.`,
      hint,
    );
    return { ...source, problem };
  }
  const bytes = await readBytes(context, name, MAX_TEXT_BYTES).catch((error) => {
    if (error instanceof Failure) return error;
    throw error;
  });
  if (bytes instanceof Failure) return { ...source, problem: bytes };
  const ofRoutes = Object.values(config?.settings.routes ?? {}).flatMap(({ secretEnv }) => secretEnv ?? []);
  const ours = ['ROLCHAT_', secretVariable(config), ...ofRoutes];
  if (!ours.some((word) => mentions(bytes, word))) return undefined;
  if (isUtf8(bytes) && ours.some((word) => bytes.includes(word)))
    return { ...source, get: await dotenvReader(decodeText(bytes, name), name) };
  // Only a command that needs one of its variables is stopped.
  const get = (variable: string): undefined => {
    if (mentions(bytes, variable)) throw notUtf8(name);
  };
  return { ...source, get };
}

export interface VariablePlaces {
  readonly config?: Config;
  /** The value of --dotenv, which takes the place of the project's file. */
  readonly dotenv?: string;
  /** Where the project's .env may be, nearest first. */
  readonly folders: readonly string[];
}

/** In the order that they count. */
export async function loadVariables(
  context: Context,
  { config, dotenv, folders }: VariablePlaces,
): Promise<VariableSource[]> {
  const environment = environmentOf(context);
  if (dotenv) {
    const get = await dotenvReader(await readText(context, dotenv), dotenv);
    return [{ origin: 'flag', name: dotenv, path: resolve(context.cwd, dotenv), get }, environment];
  }
  const configured = config?.settings.dotenv;
  for (const path of configured
    ? [configured]
    : folders.map((folder) => join(folder, '.env')).filter(isFile)) {
    const source = await projectSource(context, path, config);
    if (source) return [environment, source];
  }
  return [environment];
}

/** For where a value that cannot be read for sure is no reason to stop, as when a leaked secret is replaced. */
export function valueIfClear(get: VariableSource['get'], variable: string): string | undefined {
  return orUndefined(() => get(variable)) || undefined;
}
