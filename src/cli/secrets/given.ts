import { usageFailure } from '../../core/errors.ts';
import { Secret } from '../../core/secret.ts';
import type { Provider } from '../../providers/provider.ts';
import type { Cli } from '../command.ts';
import type { VariableSource } from '../config/variables.ts';
import { companionsOf, SECRET_VARIABLE } from '../config/variables.ts';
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
  publicKey: list('--public-key <key>', 'verify with this public key (Telnyx, Standard Webhooks)', someText, {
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
  { name, get }: VariableSource,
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
  if (place.kind === 'variable')
    return fromVariables(cli, place.source, place.variable, options.previousUntil);
  const inFiles = await Promise.all(place.files.map((path) => readSecretFile(cli.context, path)));
  const source = place.texts.length > 0 ? '--secret' : place.files.join(' and ');
  return labelled([...place.texts, ...inFiles], source, options.previousUntil);
}
