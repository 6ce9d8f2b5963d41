import { usageFailure } from '../core/errors.ts';
import type { Provider } from '../providers/provider.ts';
import { allProviders } from '../providers/registry.ts';
import type { Cli } from './command.ts';

export function configuredProviders({ config }: Cli): Provider[] {
  return allProviders(config?.settings);
}

export function providerNamed(cli: Cli, id: string): Provider {
  const provider = configuredProviders(cli).find((candidate) => candidate.id === id);
  if (provider) return provider;
  throw usageFailure('unknown_provider', `There is no provider "${id}".`, 'It may need a newer rolchat.');
}
