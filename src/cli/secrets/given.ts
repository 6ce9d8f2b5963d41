import { resolve } from 'node:path';
import { usageFailure } from '../../core/errors.ts';
import { Secret } from '../../core/secret.ts';
import type { SecretAddress } from '../../history/stored-route.ts';
import type { Provider } from '../../providers/provider.ts';
import type { Cli } from '../command.ts';
import { isFile } from '../config/project.ts';
import type { VariableSource } from '../config/variables.ts';
import {
  companionsOf,
  dotenvReader,
  environmentOf,
  SECRET_VARIABLE,
  valueIfClear,
} from '../config/variables.ts';
import { nameFrom, readText } from '../files.ts';
import { confidential, list, type OptionsOf, optional, repeated, toggle } from '../flags/flag.ts';
import { anyText, filePath, someText, time } from '../flags/parsers.ts';
import { dotenvFlag } from '../flags/shared.ts';
import type { FoundSecrets } from './place.ts';
import { locateSecret } from './place.ts';
import { readSecretFile } from './secret-file.ts';

export const secretFlags = {
  secret: confidential(
    repeated(
      '-s, --secret <secret>',
      `the secret; of several, the first signs and any verifies (env: ${SECRET_VARIABLE})`,
      anyText,
    ),
  ),
  secretFile: repeated('--secret-file <file>', 'read the secret from this file', filePath),
  dotenv: dotenvFlag,
  sandbox: toggle('--sandbox', "use the running sandbox's secrets"),
};

export const SECRET_SOURCES = Object.values(secretFlags);

export const verifyingFlags = {
  previousUntil: optional(
    '--previous-until <time>',
    'stop accepting all but the first secret at this time',
    time,
  ),
  publicKey: list('--public-key <key>', 'verify with this public key, where the provider has one', someText, {
    env: 'ROLCHAT_PUBLIC_KEY',
    configKey: 'publicKey',
  }),
};

export const verifyTokenFlag = optional(
  '--verify-token <token>',
  'the token of the subscription handshake (Meta)',
  someText,
  { env: 'ROLCHAT_VERIFY_TOKEN' },
);

export type SecretOptions = OptionsOf<typeof secretFlags> & Partial<OptionsOf<typeof verifyingFlags>>;

/** Whether the command line says which secret to use. */
export function isSecretStated(cli: Cli): boolean {
  return [...SECRET_SOURCES, verifyingFlags.publicKey].some((flag) => cli.setting(flag).origin === 'flag');
}

function labelled(texts: readonly string[], source: string, previousUntilMs?: number): FoundSecrets {
  const labels = ['current secret', 'previous secret'];
  const [first, ...others] = texts.map((text, index) => {
    const label = labels[index] ?? `secret number ${index + 1}`;
    if (text !== '') return new Secret(text, label, index > 0 ? previousUntilMs : undefined);
    throw usageFailure(
      'empty_secret',
      `The ${label} from ${source} is empty.`,
      'Anyone can sign with an empty secret. Set it, or leave it out.',
    );
  });
  return { secrets: [first as Secret, ...others], source };
}

function fromVariables(
  cli: Cli,
  { name, get }: Pick<VariableSource, 'name' | 'get'>,
  variable: string,
  previousUntilMs?: number,
): FoundSecrets {
  const { previous, previousUntil, createdAt } = companionsOf(variable);
  const timeIn = (key: string): number | undefined => {
    const text = get(key);
    const timeMs = text ? time.parse(text, cli.context.clock.now()) : undefined;
    if (!text || timeMs !== undefined) return timeMs;
    throw usageFailure('invalid_value', `${key} in ${name} is not a time.`, `It takes ${time.takes}.`);
  };
  const texts = [get(variable) ?? '', get(previous) || []].flat();
  return {
    ...labelled(texts, `${variable} in ${name}`, previousUntilMs ?? timeIn(previousUntil)),
    createdAtMs: timeIn(createdAt),
  };
}

/** The secrets that the user pointed to. They all come from one place. */
export async function givenSecrets(
  cli: Cli,
  provider: Provider,
  options: SecretOptions,
): Promise<FoundSecrets | undefined> {
  const place = locateSecret(cli, options);
  if (!place) return undefined;
  if (place.kind === 'sandbox') return (await import('./from-sandbox.ts')).sandboxSecrets(cli, provider);
  const { previousUntil: previousUntilMs } = options;
  if (place.kind === 'listed') {
    const files = place.files.map((name) => resolve(cli.context.cwd, name));
    const found = await fromFiles(cli, place.texts, place.files, previousUntilMs);
    if (files.length === 0 || !files.every(isFile)) return found;
    const read = (): Promise<FoundSecrets> => fromFiles(cli, place.texts, place.files, previousUntilMs);
    return {
      ...found,
      reread: { paths: files, read },
      address: place.texts.length > 0 ? undefined : { files, previousUntilMs },
    };
  }
  const { source, variable } = place;
  // direnv and the like export a copy, and it is the file that a rotation changes.
  const { path } =
    cli.variables.find((each) => each.path && valueIfClear(each.get, variable) === source.get(variable)) ??
    source;
  const found = fromVariables(cli, source, variable, previousUntilMs);
  return path && !isFile(path) ? found : following(cli, found, { variable, file: path, previousUntilMs });
}

async function fromFiles(
  { context }: Cli,
  texts: readonly string[],
  files: readonly string[],
  previousUntilMs?: number,
): Promise<FoundSecrets> {
  const inFiles = await Promise.all(files.map((path) => readSecretFile(context, path)));
  return labelled(
    [...texts, ...inFiles],
    texts.length > 0 ? '--secret' : files.join(' and '),
    previousUntilMs,
  );
}

function following(cli: Cli, found: FoundSecrets, address: SecretAddress): FoundSecrets {
  const paths = 'files' in address ? address.files : [address.file ?? []].flat();
  return {
    ...found,
    address,
    reread: paths.length > 0 ? { paths, read: () => secretsAt(cli, address) } : undefined,
  };
}

export async function secretsAt(cli: Cli, address: SecretAddress): Promise<FoundSecrets> {
  const { context } = cli;
  if ('files' in address) {
    const names = address.files.map((path) => nameFrom(context, path));
    return following(cli, await fromFiles(cli, [], names, address.previousUntilMs), address);
  }
  const name = address.file && nameFrom(context, address.file);
  const source = name
    ? { name, get: await dotenvReader(await readText(context, name), name) }
    : environmentOf(context);
  return following(cli, fromVariables(cli, source, address.variable, address.previousUntilMs), address);
}
