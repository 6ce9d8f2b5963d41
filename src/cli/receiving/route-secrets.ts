import { Failure, usageFailure } from '../../core/errors.ts';
import { pathOf } from '../../core/request.ts';
import type { RecordedDelivery } from '../../history/delivery.ts';
import { isVouchedFor } from '../../history/replay-request.ts';
import type { StoredRoute } from '../../history/stored-route.ts';
import { matcher } from '../../listen/router.ts';
import type { Cli } from '../command.ts';
import { listenFlags } from '../flags/listening.ts';
import { resolveFlags } from '../flags/resolve.ts';
import { providerNamed } from '../provider.ts';
import { configuredRoutes, onRoute } from '../routes.ts';
import { givenKeys, usable } from '../secrets/choose.ts';
import { findDevelopmentSecret } from '../secrets/development.ts';
import { secretFlags, secretsAt, verifyingFlags } from '../secrets/given.ts';
import type { FoundSecrets } from '../secrets/place.ts';

const flags = { provider: listenFlags.provider, ...secretFlags, ...verifyingFlags };

async function orNothing<Found>(find: () => Promise<Found | undefined>): Promise<Found | undefined> {
  try {
    return await find();
  } catch (error) {
    if (error instanceof Failure) return undefined;
    throw error;
  }
}

/**
 * The present secrets of the route that took a delivery: from where its listener read them, or else as a listener
 * started here would find them. `isStated` says that the secret flags were given for this very purpose.
 */
export async function secretsOfRoute(
  cli: Cli,
  route: StoredRoute,
  delivery: RecordedDelivery,
  isStated: boolean,
): Promise<FoundSecrets | undefined> {
  const provider = providerNamed(cli, route.provider);
  if (provider.isUnsigned) return undefined;
  const now = cli.context.clock.now();
  if (isStated)
    return givenKeys(cli, provider, resolveFlags(flags, cli.setting, now)).then(
      (found) => found && usable(provider, found),
    );
  const { secretAddress, project } = route;
  const recorded = secretAddress && (await orNothing(() => secretsAt(cli, secretAddress)));
  if (recorded) return usable(provider, recorded);

  // Nothing says whose app it was that a delivery from before there were routes went to.
  const isOurs = project === undefined ? !(route.scope === '' && route.target) : project === cli.project;
  const own = isOurs && matcher(configuredRoutes(cli))(pathOf(delivery.localUrl));
  const here = own ? onRoute(cli, route.path, own) : cli;
  const options = resolveFlags({ ...secretFlags, ...verifyingFlags }, here.setting, now);
  const isMeant = isOurs && here.setting(flags.provider).words[0]?.toLowerCase() === provider.id;
  const given = await (isMeant
    ? givenKeys(here, provider, options)
    : orNothing(() => givenKeys(here, provider, options)));
  // A secret that was set for another sender or project counts only if it proves to be this route's.
  const development = findDevelopmentSecret(cli.stateDir, provider);
  const found = given && (isMeant || isVouchedFor(provider, delivery, given.secrets)) ? given : development;
  if (found) return usable(provider, found);
  throw usageFailure(
    'no_secret',
    `The ${provider.name} secret of route ${route.path} cannot be found from here.`,
    'Pass --secret or --secret-file.',
  );
}
