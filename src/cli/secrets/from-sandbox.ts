import { join } from 'node:path';
import type { SandboxClient } from '../../api/sandbox-client.ts';
import type { SandboxSecrets } from '../../api/sandbox-routes.ts';
import { Secret } from '../../core/secret.ts';
import type { Provider } from '../../providers/provider.ts';
import type { Cli } from '../command.ts';
import { connectToSandbox } from '../platform/sandbox.ts';
import type { FoundSecrets } from './place.ts';

async function secretsNow(cli: Cli, sandbox: SandboxClient, provider: Provider): Promise<FoundSecrets> {
  const {
    secret,
    previous,
    previousUntilMs = 0,
    createdAtMs,
    nowMs,
  } = await sandbox.call<SandboxSecrets>('GET', `/secrets/${provider.id}`);
  // The sandbox's clock may be days ahead of ours.
  const toWallTime = (virtualMs: number): number => virtualMs - nowMs + cli.context.clock.now();
  const older =
    previous === undefined ? [] : [new Secret(previous, 'previous secret', toWallTime(previousUntilMs))];
  return {
    secrets: [new Secret(secret), ...older],
    source: 'the sandbox',
    createdAtMs: toWallTime(createdAtMs),
  };
}

/** A listener asks again when the sandbox has written something. While that is stopped, the last secrets stay. */
export async function sandboxSecrets(cli: Cli, provider: Provider): Promise<FoundSecrets> {
  const sandbox = await connectToSandbox(cli);
  let last = await secretsNow(cli, sandbox, provider);
  async function read(): Promise<FoundSecrets> {
    last = await secretsNow(cli, sandbox, provider).catch(() => last);
    return last;
  }
  return { ...last, reread: { paths: [join(cli.stateDir, 'sandbox.db-wal')], read } };
}
