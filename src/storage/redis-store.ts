import { isIP } from 'node:net';
import { bareHost } from '../core/address.ts';
import { SECOND } from '../core/clock.ts';
import { messageOf, unavailableFailure } from '../core/errors.ts';
import { maskUrl } from '../core/mask.ts';
import type { TlsSettings } from '../http/client.ts';
import type { ClaimResult, Store } from '../receive/store.ts';

/** A delivery stops at its first failed call, so this keeps the 503 within 2 s. */
const DEADLINE_MS = 1.2 * SECOND;
const COMMITTED = 'committed';
const IF_OWNED = "local owner = redis.call('GET', KEYS[1]) if owner == ARGV[1]";
const RENEW = `${IF_OWNED} then return redis.call('PEXPIRE', KEYS[1], ARGV[2]) end return 0`;
const COMMIT = `${IF_OWNED} or not owner then redis.call('SET', KEYS[1], '${COMMITTED}', 'PX', ARGV[2]) end`;
const RELEASE = `${IF_OWNED} then redis.call('DEL', KEYS[1]) end`;

export interface RedisOptions {
  readonly url: string;
  readonly namespace: string;
  readonly tls?: TlsSettings;
}

interface Connection {
  call(words: string[]): Promise<unknown>;
  drop(): void;
}

function expiry(lifeMs: number): string[] {
  return lifeMs % SECOND === 0 ? ['EX', String(lifeMs / SECOND)] : ['PX', String(Math.ceil(lifeMs))];
}

/** Shared by any number of listeners. It never queues a call and never falls back: it answers or it rejects. */
export class RedisStore implements Store {
  #connection: Connection | undefined;

  constructor(
    private readonly namespace: string,
    private readonly connect: () => Connection,
  ) {}

  async claim(key: string, owner: string, lifeMs: number): Promise<ClaimResult> {
    if ((await this.call('SET', this.#named(key), owner, 'NX', ...expiry(lifeMs))) !== null) return 'won';
    // This read only tells two kinds of loss apart. A key that has gone meanwhile counts as held.
    return (await this.call('GET', this.#named(key))) === COMMITTED ? 'committed' : 'held';
  }

  async renew(key: string, owner: string, lifeMs: number): Promise<boolean> {
    return (await this.call('EVAL', RENEW, '1', this.#named(key), owner, String(lifeMs))) === 1;
  }

  async commit(key: string, owner: string, lifeMs: number): Promise<void> {
    await this.call('EVAL', COMMIT, '1', this.#named(key), owner, String(lifeMs));
  }

  async release(key: string, owner: string): Promise<void> {
    await this.call('EVAL', RELEASE, '1', this.#named(key), owner);
  }

  async close(): Promise<void> {
    this.#connection?.drop();
  }

  async call(...words: string[]): Promise<unknown> {
    this.#connection ??= this.connect();
    const connection = this.#connection;
    let timer: NodeJS.Timeout | undefined;
    const deadline = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error('Redis did not answer in time')), DEADLINE_MS);
    });
    try {
      return await Promise.race([connection.call(words), deadline]);
    } catch (error) {
      // It may be hung, or to a primary that has become a replica. The next call connects afresh.
      if (this.#connection === connection) this.#connection = undefined;
      connection.drop();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  #named(key: string): string {
    return `${this.namespace}:${key}`;
  }
}

export async function openRedisStore({ url, namespace, tls }: RedisOptions): Promise<RedisStore> {
  const { createClient } = await import('@redis/client');

  function connect(): Connection {
    const socket = { reconnectStrategy: false as const, connectTimeout: DEADLINE_MS };
    const { hostname } = new URL(url);
    // Node sends no server name unless it is told to, and hosted Redis picks its certificate by that.
    const servername = isIP(bareHost(hostname)) ? undefined : hostname;
    const secure = url.startsWith('rediss:') ? { ...socket, ...tls, servername, tls: true as const } : socket;
    const client = createClient({ url, socket: secure, disableOfflineQueue: true, RESP: 2 });
    // Each failure also rejects the call that met it.
    client.on('error', () => undefined);
    let ready: Promise<unknown> | undefined;
    return {
      async call(words) {
        // A connection that Redis closed while idle is opened again, rather than costing a delivery.
        if (!ready || !client.isOpen) ready = client.connect();
        await ready;
        return client.sendCommand(words);
      },
      drop: () => (client.isOpen ? client.destroy() : undefined),
    };
  }

  const store = new RedisStore(namespace, connect);
  try {
    await store.call('PING');
    return store;
  } catch (error) {
    const hint = 'Check that it is running, and the URL and password.';
    throw unavailableFailure(
      'store_unavailable',
      `Cannot use Redis at ${maskUrl(url)}: ${messageOf(error)}`,
      hint,
    );
  }
}
