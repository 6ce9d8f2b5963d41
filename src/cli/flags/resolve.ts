import { usageFailure } from '../../core/errors.ts';
import { maskUrl } from '../../core/mask.ts';
import { didYouMean } from '../../core/suggest.ts';
import { quoted } from '../../core/text.ts';
import type { Config } from '../config/load.ts';
import type { Context } from '../context.ts';
import { type Flag, type Flags, longName, type OptionsOf } from './flag.ts';

/** Every word that the command line gave, by the flag's long name. */
export type GivenWords = ReadonlyMap<string, readonly string[]>;

export interface Setting {
  readonly origin: 'flag' | 'environment' | 'config' | 'default';
  /** The flag, the variable or the config key, as a person would name it. */
  readonly source: string;
  readonly words: readonly string[];
}

/** Flag, then environment, then config, then default. */
export function findSetting(
  flag: Flag<unknown>,
  given: GivenWords,
  { env }: Context,
  config?: Config,
): Setting {
  const words = given.get(longName(flag));
  if (words) return { origin: 'flag', source: longName(flag), words };
  const variable = flag.env && env[flag.env];
  if (flag.env && variable) return { origin: 'environment', source: flag.env, words: [variable] };
  const configured = flag.configKey && config?.settings[flag.configKey];
  if (config && configured !== undefined) {
    return {
      origin: 'config',
      source: `"${flag.configKey}" in ${config.name}`,
      words: [configured].flat().map(String),
    };
  }
  return {
    origin: 'default',
    source: 'default',
    words: flag.defaultText === undefined ? [] : [flag.defaultText],
  };
}

export function parseSetting<Value>(flag: Flag<Value>, { source, words }: Setting, nowMs: number): Value {
  const { parser } = flag;
  const values = words.map((word) => {
    const value = parser ? parser.parse(word, nowMs) : word;
    if (value !== undefined) return value;
    const hint = `${didYouMean(word, parser?.choices ?? [])}It takes ${parser?.takes}.`;
    throw usageFailure(
      'invalid_value',
      `${source} cannot be ${quoted(maskUrl(word.replace(/^([a-z]+:\/*).*@/is, '$1***@')))}.`,
      hint,
    );
  });
  return flag.combine(values);
}

export function resolveFlags<Given extends Flags>(
  flags: Given,
  given: GivenWords,
  context: Context,
  config?: Config,
): OptionsOf<Given> {
  const nowMs = context.clock.now();
  const entries = Object.entries(flags).map(([name, flag]) => [
    name,
    parseSetting(flag, findSetting(flag, given, context, config), nowMs),
  ]);
  return Object.fromEntries(entries);
}
