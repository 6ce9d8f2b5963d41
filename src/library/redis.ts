import type { Store } from '../receive/store.ts';
import { connectionTo, RedisStore } from '../storage/redis-store.ts';

/** A connected client of the `redis` package, version 4 or later. */
interface RedisClient {
  readonly isOpen: boolean;
  sendCommand(words: string[]): Promise<unknown>;
}

/** Keeps nonces and event ids in Redis, for all copies of the app that `namespace` names. It never closes a client of yours. */
export function redisStore(
  client: RedisClient | string,
  namespace: string,
): Store & { close(): Promise<void> } {
  if (typeof namespace !== 'string' || namespace === '')
    throw new TypeError(
      "redisStore() needs a namespace: your app's name, so that two apps never share their event ids.",
    );
  if (typeof client === 'string' && /^rediss?:\/\//.test(client) && URL.canParse(client))
    return new RedisStore(namespace, () => connectionTo({ url: client }));
  if (typeof client !== 'object' || typeof client?.isOpen !== 'boolean')
    throw new TypeError('redisStore() takes a client of the "redis" package, or a redis:// URL.');
  return new RedisStore(namespace, () => ({
    call: (words) => client.sendCommand(words),
    isRefusal: () => true,
    drop: () => undefined,
  }));
}
