import { usageFailure } from '../core/errors.ts';
import type { Provider } from '../providers/provider.ts';
import { unsigned } from '../providers/unsigned.ts';
import type { Cli } from './command.ts';

export function providerNamed({ providers }: Pick<Cli, 'providers'>, id: string): Provider {
  const provider = [...providers, unsigned].find((candidate) => candidate.id === id);
  if (provider) return provider;
  throw usageFailure('unknown_provider', `There is no provider "${id}".`, 'It may need a newer rolchat.');
}
