import { usageFailure } from '../../core/errors.ts';
import { Secret, type Secrets } from '../../core/secret.ts';
import type { Provider } from '../../providers/provider.ts';
import type { Cli } from '../command.ts';
import { list, type OptionsOf, optional, repeated, toggle } from '../flags/flag.ts';
import { anyText, filePath, someText, time } from '../flags/parsers.ts';
import { readSecretFile } from './secret-file.ts';
import { companionsOf, SECRET_VARIABLE, type VariableSource, variableSources } from './variables.ts';

export const dotenvFlag = optional('--dotenv <file>', 'read secrets from this .env file', filePath);

export const secretFlags = {
  secret: repeated(
    '-s, --secret <secret>',
    `the secret; of several, the first signs and any verifies (env: ${SECRET_VARIABLE})`,
    anyText,
  ),
  secretFile: repeated('--secret-file <file>', 'read the secret from this file', filePath),
  dotenv: dotenvFlag,
  sandbox: toggle('--sandbox', "use the running sandbox's secrets"),
};

export const verifyingFlags = {
  previousUntil: optional(
    '--previous-until <time>',
    'stop accepting all but the first secret at this time',
    time,
  ),
  publicKey: list('--public-key <key>', 'verify with this public key (Telnyx)', someText, {
    env: 'ROLCHAT_PUBLIC_KEY',
  }),
};

export const verifyTokenFlag = optional(
  '--verify-token <token>',
  'the token of the subscription handshake (Meta)',
  someText,
  { env: 'ROLCHAT_VERIFY_TOKEN' },
);

export type SecretOptions = OptionsOf<typeof secretFlags> & Partial<OptionsOf<typeof verifyingFlags>>;

export interface FoundSecrets {
  readonly secrets: Secrets;
  /** Where they came from, as a person would say it. */
  readonly source: string;
  readonly createdAtMs?: number;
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
  { name, values }: VariableSource,
  variable: string,
  previousUntilMs?: number,
): FoundSecrets {
  const { previous, previousUntil, createdAt } = companionsOf(variable);
  const timeIn = (key: string): number | undefined => {
    const text = values[key];
    const timeMs = text ? time.parse(text, cli.context.clock.now()) : undefined;
    if (!text || timeMs !== undefined) return timeMs;
    throw usageFailure('invalid_value', `${key} in ${name} is not a time.`, `It takes ${time.takes}.`);
  };
  const texts = [values[variable], values[previous]].filter((text) => text !== undefined);
  return {
    ...labelled(texts, `${variable} in ${name}`, previousUntilMs ?? timeIn(previousUntil)),
    createdAtMs: timeIn(createdAt),
  };
}

/** The secrets that the user pointed to. They all come from one place: the first that has any. */
export async function givenSecrets(
  cli: Cli,
  provider: Provider,
  options: SecretOptions,
): Promise<FoundSecrets | undefined> {
  const { context, config } = cli;
  if (options.sandbox) {
    if (options.secret.length + options.secretFile.length > 0)
      throw usageFailure(
        'conflicting_flags',
        '--sandbox brings its own secrets.',
        'Leave out --secret and --secret-file.',
      );
    return (await import('./from-sandbox.ts')).sandboxSecrets(cli, provider);
  }
  const inFiles = await Promise.all(options.secretFile.map((path) => readSecretFile(context, path)));
  if (options.secret.length + inFiles.length > 0) {
    const source = options.secret.length > 0 ? '--secret' : options.secretFile.join(' and ');
    return labelled([...options.secret, ...inFiles], source, options.previousUntil);
  }

  const { secretEnv, secretFile, dotenv } = config?.settings ?? {};
  for await (const source of variableSources(cli, options.dotenv)) {
    // The config's own .env file is read for the name that the config gives, and for no other.
    const names =
      source.origin === 'config'
        ? [secretEnv ?? SECRET_VARIABLE]
        : [SECRET_VARIABLE, secretEnv ?? SECRET_VARIABLE];
    const variable = names.find((name) => source.values[name] !== undefined);
    if (variable) return fromVariables(cli, source, variable, options.previousUntil);
    if (source.origin === 'flag') break;
  }
  if (secretFile && !options.dotenv) return labelled([await readSecretFile(context, secretFile)], secretFile);

  // Having been told where to look, we must not quietly use some other secret.
  const place = options.dotenv ?? dotenv ?? (secretEnv && 'the environment');
  if (!place) return undefined;
  throw usageFailure(
    'no_secret',
    `${secretEnv ?? SECRET_VARIABLE} is not set in ${place}.`,
    'Set it there, or pass --secret.',
  );
}
