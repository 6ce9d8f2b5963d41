import type { SandboxSecrets } from '../../api/sandbox-routes.ts';
import { Secret } from '../../core/secret.ts';
import type { Provider } from '../../providers/provider.ts';
import type { Cli } from '../command.ts';
import { connectToSandbox } from '../platform/sandbox.ts';
import type { FoundSecrets } from './place.ts';

/** As they are now: like any receiver, a listener must be restarted to learn of a rotation. */
export async function sandboxSecrets(cli: Cli, provider: Provider): Promise<FoundSecrets> {
  const sandbox = await connectToSandbox(cli);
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
