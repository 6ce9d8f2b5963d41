import { dirname, relative, resolve } from 'node:path';
import { usageFailure } from '../../core/errors.ts';
import { didYouMean } from '../../core/suggest.ts';
import { findConfigFile } from './find.ts';
import type { Settings } from './schema.ts';

export interface Config {
  readonly path: string;
  /** The path as a person would write it from here. */
  readonly name: string;
  /** Nobody named it, so it may have come with a cloned repository. */
  readonly wasFound: boolean;
  readonly profile?: string;
  /** The chosen profile laid over the top level, with file paths made absolute. */
  readonly settings: Settings;
}

export async function loadConfig(
  cwd: string,
  namedPath: string | undefined,
  profile: string | undefined,
): Promise<Config | undefined> {
  const file = findConfigFile(cwd, namedPath && resolve(cwd, namedPath));
  if (!file) {
    if (profile === undefined) return undefined;
    throw usageFailure(
      'unknown_profile',
      `There is no config file, so no profile "${profile}".`,
      'Name one with --config.',
    );
  }

  const name = namedPath ?? relative(cwd, file.filepath);
  const { validateConfig } = await import('./validate.ts');
  const { $schema: _, profiles = {}, ...base } = validateConfig(file.config ?? {}, name);
  const names = Object.keys(profiles);
  if (profile !== undefined && !names.includes(profile)) {
    throw usageFailure(
      'unknown_profile',
      `${name} has no profile "${profile}".`,
      `${didYouMean(profile, names)}It has: ${names.join(', ') || 'none'}.`,
    );
  }

  const chosen = (profile !== undefined && profiles[profile]) || {};
  // A profile that says where its secret is must not fall back on another place from the top level.
  const inherited =
    chosen.secretEnv || chosen.secretFile || chosen.dotenv ? { ...base, secretFile: undefined } : base;
  const settings = { ...inherited, ...chosen, telm: { ...base.telm, ...chosen.telm } };
  for (const key of ['secretFile', 'dotenv'] as const)
    settings[key] &&= resolve(dirname(file.filepath), settings[key]);
  return { path: file.filepath, name, wasFound: namedPath === undefined, profile, settings };
}
