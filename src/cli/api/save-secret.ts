import type { SandboxClient } from '../../api/sandbox-client.ts';
import type { IssuedFingerprints, SandboxSecrets } from '../../api/sandbox-routes.ts';
import { rfc3339 } from '../../core/clock.ts';
import { usageFailure } from '../../core/errors.ts';
import { Secret } from '../../core/secret.ts';
import type { Provider } from '../../providers/provider.ts';
import type { Cli } from '../command.ts';
import { companionsOf, secretVariable } from '../config/variables.ts';
import { EnvFile } from './env-file.ts';

/** `init` has git ignore it. */
export const SANDBOX_ENV_FILE = '.env.sandbox';

export interface SavePlan {
  readonly file: EnvFile;
  readonly variable: string;
  /** The secret that is about to be replaced, if we can know it. */
  readonly oldSecret?: string;
}

async function refuseForeignSecrets(
  sandbox: SandboxClient,
  texts: (string | undefined)[],
  name: string,
): Promise<void> {
  const { fingerprints } = await sandbox.call<IssuedFingerprints>('GET', '/fingerprints');
  if (texts.some((text) => text && !fingerprints.includes(new Secret(text).fingerprint())))
    throw usageFailure(
      'foreign_secret',
      `${name} holds a secret that the sandbox did not issue, which may be a real one.`,
      `Save to another file, such as ${SANDBOX_ENV_FILE}.`,
    );
}

export async function planSave(
  cli: Cli,
  name: string,
  provider: Provider,
  sandbox?: SandboxClient,
): Promise<SavePlan> {
  const file = new EnvFile(cli.context, name);
  const get = await file.read();
  const variable = secretVariable(cli.config);
  if (!sandbox)
    return {
      file,
      variable,
      oldSecret: get(variable) || cli.variables.map((source) => source.get(variable)).find(Boolean),
    };
  await refuseForeignSecrets(sandbox, [get(variable), get(companionsOf(variable).previous)], name);
  const { secret } = await sandbox.call<SandboxSecrets>('GET', `/secrets/${provider.id}`);
  return { file, variable, oldSecret: secret };
}

/** Without `previousUntilMs`, every older secret is removed. */
export function saveSecret(
  { file, variable, oldSecret }: SavePlan,
  secret: string,
  nowMs: number,
  previousUntilMs?: number,
): Promise<void> {
  const { previous, previousUntil, createdAt } = companionsOf(variable);
  const until = previousUntilMs && oldSecret ? rfc3339(previousUntilMs) : undefined;
  return file.save({
    [variable]: secret,
    [createdAt]: rfc3339(nowMs),
    [previous]: until && oldSecret,
    [previousUntil]: until,
  });
}
