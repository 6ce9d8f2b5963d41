import { addressFilter, isLoopback } from '../../../core/address.ts';
import { usageFailure } from '../../../core/errors.ts';
import { Secret, type Secrets } from '../../../core/secret.ts';
import { MB } from '../../../core/units.ts';
import type { Binding } from '../../../http/server.ts';
import { forwarder } from '../../../listen/forwarder.ts';
import { eventFilter, inTurn } from '../../../listen/handler.ts';
import type { ListenerOptions } from '../../../listen/listener.ts';
import { scriptedAnswers } from '../../../listen/scripted-answers.ts';
import type { Provider } from '../../../providers/provider.ts';
import type { Handler } from '../../../receive/receiver.ts';
import { createReceiver } from '../../../receive/receiver.ts';
import {
  type ListenerState,
  memoryState,
  sqliteState,
  withSharedStore,
} from '../../../storage/listener-state.ts';
import { openRedisStore } from '../../../storage/redis-store.ts';
import type { Cli } from '../../command.ts';
import { readText } from '../../files.ts';
import type { ListenOptions } from '../../flags/listening.ts';
import { listenFlags } from '../../flags/listening.ts';
import { connectTo, tlsSettings } from '../../open-client.ts';
import { usable } from '../../secrets/choose.ts';
import { deliveriesOf, requireTrust } from '../../trust.ts';

const IN_MEMORY_HISTORY_BYTES = 64 * MB;

/** The setting that opens the listener to others than this machine, if one does. */
export function exposedBy(cli: Cli, { host, publicUrl, trustProxy }: ListenOptions): string | undefined {
  const flag =
    (!isLoopback(host) && listenFlags.host) ||
    (publicUrl && listenFlags.publicUrl) ||
    (trustProxy && listenFlags.trustProxy);
  return flag ? cli.setting(flag).source : undefined;
}

export async function openState(cli: Cli, options: ListenOptions): Promise<ListenerState> {
  const {
    stateDir,
    context: { clock },
  } = cli;
  const limits = { count: options.historyCount, bytes: options.historySize, ageMs: options.historyAge };
  if (options.store === 'sqlite') return sqliteState(stateDir, clock, limits);
  if (options.store !== 'memory') {
    const cargo = { name: 'nonces and event ids', isReusable: false };
    await requireTrust(cli, {
      url: options.store,
      setting: cli.setting(listenFlags.store),
      flagName: '--store',
      cargo,
    });
    const shared = await openRedisStore({
      url: options.store,
      namespace: options.namespace,
      tls: await tlsSettings(cli, options),
    });
    return withSharedStore(await sqliteState(stateDir, clock, limits), shared);
  }
  // The inspector needs a history to show.
  return options.inspect
    ? sqliteState(undefined, clock, { ...limits, bytes: Math.min(limits.bytes, IN_MEMORY_HISTORY_BYTES) })
    : memoryState(clock);
}

async function bindingFor(
  { context }: Cli,
  { host, port, tlsCert, tlsKey }: ListenOptions,
): Promise<Binding> {
  if (tlsCert && tlsKey)
    return {
      host,
      port,
      tls: { cert: await readText(context, tlsCert), key: await readText(context, tlsKey) },
    };
  if (tlsCert || tlsKey)
    throw usageFailure(
      'conflicting_flags',
      'HTTPS needs both --tls-cert and --tls-key.',
      'Give both, or neither.',
    );
  return { host, port };
}

async function handlerFor(
  cli: Cli,
  provider: Provider,
  secrets: Secrets,
  options: ListenOptions,
): Promise<Handler | undefined> {
  const { clock, signal } = cli.context;
  const { events, respond: statuses, delay: delayMs = 0, forwardTo: url, forwardSecret } = options;
  const handlers: Handler[] = [];
  if (events.length > 0) handlers.push(eventFilter(events));
  if (statuses.length > 0 || delayMs > 0)
    handlers.push(scriptedAnswers({ statuses, delayMs }, clock, signal));
  if (url) {
    const secret =
      forwardSecret === undefined
        ? undefined
        : usable(provider, { secrets: [new Secret(forwardSecret)], source: '--forward-secret' }).secrets[0];
    const setting = cli.setting(listenFlags.forwardTo);
    const destination = { url, setting, flagName: '--forward-to', cargo: deliveriesOf(provider) };
    handlers.push(
      forwarder({
        provider,
        url,
        secret,
        secrets: [...secrets, ...(secret ? [secret] : [])],
        clock,
        transport: await connectTo(cli, destination, options),
      }),
    );
  } else if (cli.setting(listenFlags.forwardSecret).origin === 'flag')
    throw usageFailure('conflicting_flags', '--forward-secret signs what is forwarded.', 'Add --forward-to.');
  return inTurn(handlers);
}

export async function listenerOptions(
  cli: Cli,
  provider: Provider,
  secrets: Secrets,
  { store, journal }: ListenerState,
  options: ListenOptions,
): Promise<Omit<ListenerOptions, 'onDelivery'>> {
  const { path, allowIp, verifyToken, publicUrl } = options;
  const receiver = createReceiver({
    provider,
    secrets,
    store,
    journal,
    verifyToken: verifyToken === undefined ? undefined : new Secret(verifyToken),
    skipDedupe: options.noDedupe ? 'turned off by --no-dedupe' : undefined,
    handler: await handlerFor(cli, provider, secrets, options),
    clock: cli.context.clock,
  });
  const isAllowed = allowIp.length > 0 ? addressFilter(allowIp) : undefined;
  return {
    binding: await bindingFor(cli, options),
    trustsProxy: options.trustProxy,
    route: { path, scope: '', receiver, maxBodyBytes: options.maxBody, publicUrl, isAllowed },
  };
}
