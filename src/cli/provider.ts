import { usageFailure } from '../core/errors.ts';
import { didYouMean } from '../core/suggest.ts';
import { quoted } from '../core/text.ts';
import type { Provider } from '../providers/provider.ts';
import { unsigned } from '../providers/unsigned.ts';
import type { Cli } from './command.ts';
import { providerFlag } from './flags/shared.ts';

export function providerNamed(cli: Pick<Cli, 'providers' | 'setting'>, id: string): Provider {
  const provider = [...cli.providers, unsigned].find((candidate) => candidate.id === id);
  if (provider) return provider;
  const { source, words } = cli.setting(providerFlag);
  const isSet = words[0]?.toLowerCase() === id;
  throw usageFailure(
    isSet ? 'invalid_value' : 'unknown_provider',
    isSet ? `${source} cannot be ${quoted(id)}.` : `There is no provider ${quoted(id)}.`,
    `${didYouMean(
      id,
      cli.providers.map((each) => each.id),
    )}"rolchat provider list" shows them all, and "providers" in the config adds more.`,
  );
}
