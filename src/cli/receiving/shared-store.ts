import { usageFailure } from '../../core/errors.ts';
import type { QueueEngine } from '../../queue/job.ts';
import { openRedisStore, type RedisStore } from '../../storage/redis-store.ts';
import type { Cli } from '../command.ts';
import { listenFlags } from '../flags/listening.ts';
import type { TlsOptions } from '../open-client.ts';
import { tlsSettings } from '../open-client.ts';
import { requireTrust } from '../trust.ts';

export const isRedisUrl = (store: string): boolean => /^rediss?:/.test(store);

/** It closes with the command. */
export async function connectToRedis(
  cli: Cli,
  url: string,
  namespace: string,
  tls: TlsOptions,
): Promise<RedisStore> {
  const cargo = { name: 'nonces, event ids and queued events', isReusable: false };
  await requireTrust(cli, { url, setting: cli.setting(listenFlags.store), flagName: '--store', cargo });
  const store = await openRedisStore({ url, namespace, tls: await tlsSettings(cli, tls) });
  cli.defer(() => store.close());
  return store;
}

export function requireNamespace(namespace: string | undefined): string {
  if (namespace !== undefined) return namespace;
  throw usageFailure(
    'no_namespace',
    'Redis needs a namespace, since nothing else tells copies of one app from two apps.',
    'Name your app with --namespace. "--namespace rolchat" finds the event ids of version 0.1.',
  );
}

/** It closes with the command. */
export async function connectToBullQueue(
  cli: Cli,
  redis: RedisStore,
  options: TlsOptions & { store: string; namespace?: string },
): Promise<QueueEngine> {
  const { openBullQueue } = await import('../../storage/open-bullmq.ts');
  const address = {
    url: options.store,
    namespace: requireNamespace(options.namespace),
    tls: await tlsSettings(cli, options),
  };
  const engine = await openBullQueue(redis, address, cli.context.clock);
  cli.defer(() => engine.close());
  return engine;
}
