import { type Failure, usageFailure } from '../../core/errors.ts';
import type { Provider } from '../../providers/provider.ts';
import type { Cli } from '../command.ts';
import { ensureDevelopmentSecret, findDevelopmentSecret } from './development.ts';
import { type FoundSecrets, givenSecrets, type SecretOptions } from './given.ts';
import { SECRET_VARIABLE } from './variables.ts';

const HOW_TO_GIVE = `Pass --secret, --secret-file or --dotenv, or set ${SECRET_VARIABLE}.`;

function noSecret(hint: string): Failure {
  return usageFailure('no_secret', 'No secret was given.', hint);
}

export function usable(provider: Provider, found: FoundSecrets): FoundSecrets {
  for (const secret of found.secrets) {
    const problem = provider.scheme.secretProblem?.(secret.reveal());
    if (problem)
      throw usageFailure(
        'invalid_secret',
        `The secret from ${found.source} ${problem}.`,
        `Copy it again from ${provider.name}.`,
      );
  }
  return found;
}

/** For the commands that sign: the user's secret, or else the one that `listen` made. */
export async function signingSecrets(
  cli: Cli,
  provider: Provider,
  options: SecretOptions,
): Promise<FoundSecrets> {
  const given = await givenSecrets(cli, options);
  if (given) return usable(provider, given);
  const development = findDevelopmentSecret(cli.stateDir, provider);
  if (!development)
    throw noSecret(`${HOW_TO_GIVE} Or start "rolchat listen" first, which makes a development secret.`);
  cli.terminal.note('Using the development secret that "rolchat listen" made.');
  return development;
}

export async function listeningSecrets(
  cli: Cli,
  provider: Provider,
  options: SecretOptions,
): Promise<FoundSecrets> {
  const given = await givenSecrets(cli, options);
  if (given) return usable(provider, given);
  cli.terminal.warn(
    `No secret was given, so a development secret is in use. Real ${provider.name} deliveries would be refused${provider.retry ? ' and dead-lettered' : ''}.`,
  );
  return ensureDevelopmentSecret(cli.stateDir, provider);
}

/** Never the development secret: a verdict on a real capture would then be about the wrong key. */
export async function verifyingSecrets(cli: Cli, options: SecretOptions): Promise<FoundSecrets> {
  const given = await givenSecrets(cli, options);
  if (given) return given;
  throw noSecret(HOW_TO_GIVE);
}
