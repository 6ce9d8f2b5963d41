import { usageFailure } from '../../../core/errors.ts';
import type { WireRequest } from '../../../core/request.ts';
import { header } from '../../../core/request.ts';
import type { Secrets } from '../../../core/secret.ts';
import { isProofMasked } from '../../../history/replay-request.ts';
import type { Provider } from '../../../providers/provider.ts';
import { recognisedProviders } from '../../../providers/registry.ts';
import type { FoundCapture } from '../../captures/read-capture.ts';
import type { Cli } from '../../command.ts';
import { resolveFlags } from '../../flags/resolve.ts';
import { providerFlag } from '../../flags/shared.ts';
import { providerNamed } from '../../provider.ts';
import { configuredRoutes, namingRoute, onRoute } from '../../routes.ts';
import { verifyingSecrets } from '../../secrets/choose.ts';
import type { SecretOptions } from '../../secrets/given.ts';
import { isSecretStated, secretFlags, secretsAt, verifyingFlags } from '../../secrets/given.ts';

export interface Choice {
  readonly provider: Provider;
  readonly secrets: Secrets;
  readonly notes: readonly string[];
}

const DISCOVER =
  'Its headers fit no provider. If the sender is not built in, "rolchat provider discover" works out how it signs.';

/** The secrets of each route that takes this provider. Without one, or with a flag for it, the usual ones. */
async function secretsFor(cli: Cli, provider: Provider, options: SecretOptions): Promise<Secrets> {
  const routes = isSecretStated(cli)
    ? []
    : configuredRoutes(cli).filter(([, own]) => own.provider?.toLowerCase() === provider.id);
  const [first, ...others] = await Promise.all(
    routes.map(async ([path, own]) => {
      const view = onRoute(cli, path, own);
      const given = resolveFlags(
        { ...secretFlags, ...verifyingFlags },
        view.setting,
        cli.context.clock.now(),
      );
      return (await namingRoute(path, () => verifyingSecrets(view, provider, given))).secrets;
    }),
  );
  return first ? [...first, ...others.flat()] : (await verifyingSecrets(cli, provider, options)).secrets;
}

async function ofStored(
  cli: Cli,
  { delivery, secretAddress }: NonNullable<FoundCapture['stored']>,
  options: SecretOptions,
): Promise<Choice | undefined> {
  const provider = providerNamed(cli, delivery.provider);
  if (provider.isUnsigned) return undefined;
  // It is judged with its route's secret, unless another is asked for.
  const recorded =
    secretAddress && !isSecretStated(cli)
      ? await secretsAt(cli, secretAddress).catch(() => undefined)
      : undefined;
  return { provider, secrets: recorded?.secrets ?? (await secretsFor(cli, provider, options)), notes: [] };
}

/** Headers such as X-Signature identify nobody, so those providers count only if the secret proves them. */
async function byHeaders(
  cli: Cli,
  usual: Provider,
  request: WireRequest,
  options: SecretOptions,
): Promise<Choice> {
  const recognised = recognisedProviders(cli.providers, request).toSorted(
    (left, right) => Number(right === usual) - Number(left === usual),
  );
  // Beside a signature that names its sender, a weaker one must not get the request accepted.
  const isNamed = recognised.some(({ scheme }) => !scheme.sendsSecret);
  const possible = (isNamed ? [] : cli.providers).filter(
    ({ scheme }) => header(request, scheme.signatureHeaders[0]) !== undefined,
  );
  const candidates = [...new Set([...recognised, ...possible])];
  const isConfigured = (provider: Provider): boolean =>
    provider === usual && cli.setting(providerFlag).origin !== 'default';
  for (const provider of candidates.length > 1 || recognised.length === 0 ? candidates : []) {
    const secrets = await secretsFor(cli, provider, options).catch(() => undefined);
    if (secrets && 'secret' in provider.scheme.match(request, secrets))
      return {
        provider,
        secrets,
        notes: isConfigured(provider) ? [] : [`Judged as ${provider.id}, whose signature matched.`],
      };
  }
  const [provider = usual] = recognised;
  const note = recognised.length === 0 ? DISCOVER : `Judged as ${provider.id}, going by its headers.`;
  return {
    provider,
    secrets: await secretsFor(cli, provider, options),
    notes: recognised.length > 0 && isConfigured(provider) ? [] : [note],
  };
}

/** Only the flag rules the headers out: a project's usual provider says little about one capture. */
export async function chooseProvider(
  cli: Cli,
  capture: FoundCapture,
  options: SecretOptions & { provider: string },
): Promise<Choice> {
  const named = providerNamed(cli, options.provider);
  const choice =
    cli.setting(providerFlag).origin === 'flag'
      ? { provider: named, secrets: await secretsFor(cli, named, options), notes: [] }
      : ((capture.stored && (await ofStored(cli, capture.stored, options))) ??
        (await byHeaders(cli, named, capture.request, options)));
  const delivery = capture.stored?.delivery;
  if (delivery && isProofMasked(choice.provider, delivery))
    throw usageFailure(
      'masked_credentials',
      `The credentials of ${delivery.id} were masked before it was stored, so it cannot be verified again.`,
      `See its verdict with: rolchat history show ${delivery.id}`,
    );
  return choice;
}
