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
  const cargo = { name: 'nonces and event ids', isReusable: false };
  await requireTrust(cli, { url, setting: cli.setting(listenFlags.store), flagName: '--store', cargo });
  const store = await openRedisStore({ url, namespace, tls: await tlsSettings(cli, tls) });
  cli.defer(() => store.close());
  return store;
}
