import { type LookupAddress, type LookupOptions, lookup } from 'node:dns';
import type { LookupFunction } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setTimeout as pause } from 'node:timers/promises';
import type { Dispatcher } from 'undici';
import { isLocalhostName } from '../core/address.ts';
import type { NetworkError, Reply, Transport } from '../core/answer.ts';
import { usageFailure } from '../core/errors.ts';
import { type Header, header, pathAndQuery, type WireRequest, withHeaders } from '../core/request.ts';
import { formatDuration, MB } from '../core/units.ts';
import { BlockedAddress, describeError } from './network-error.ts';
import type { ProxySettings } from './proxy.ts';
import { proxyFor } from './proxy.ts';

const CHUNK_GAP_MS = 15;

export interface TlsSettings {
  /** Every certificate to trust, where those are not Node's usual ones. */
  readonly ca?: string[];
  readonly rejectUnauthorized: boolean;
}

export interface ClientOptions {
  readonly tls?: TlsSettings;
  readonly proxy?: ProxySettings;
  /** Refuses to connect to a resolved address for which this is true. */
  readonly isBlocked?: (address: string) => boolean;
}

export interface Client {
  readonly send: Transport;
  close(): Promise<void>;
}

/** Many hosts files give `localhost` one family only, and a dev server may be bound to the other. */
function resolveAll(
  hostname: string,
  options: LookupOptions,
  done: (error: Error | null, all: LookupAddress[]) => void,
): void {
  if (!isLocalhostName(hostname)) lookup(hostname, { ...options, all: true }, done);
  else
    setImmediate(done, null, [
      { address: '127.0.0.1', family: 4 },
      { address: '::1', family: 6 },
    ]);
}

function resolver({ isBlocked }: ClientOptions): LookupFunction {
  return (hostname, options, done) =>
    resolveAll(hostname, options, (error, addresses) => {
      const blocked = addresses?.find(({ address }) => isBlocked?.(address));
      done(error ?? (blocked ? new BlockedAddress(`${hostname} is ${blocked.address}`) : null), addresses);
    });
}

async function* spaced(chunks: readonly Buffer[]): AsyncGenerator<Buffer> {
  for (const [index, chunk] of chunks.entries()) {
    if (index > 0) await pause(CHUNK_GAP_MS);
    yield chunk;
  }
}

function withUrlCredentials(request: WireRequest, { username, password }: URL): WireRequest {
  if (username + password === '' || header(request, 'Authorization') !== undefined) return request;
  const credentials = Buffer.from(`${percentDecode(username)}:${percentDecode(password)}`).toString('base64');
  return withHeaders(request, [['Authorization', `Basic ${credentials}`]]);
}

/** undici's proxy agent keeps only the last of repeated headers, unless they come as one list. */
function groupedHeaders(headers: readonly Header[]): Record<string, string | string[]> {
  const grouped = new Map<string, string | string[]>();
  for (const [name, value] of headers) {
    const earlier = grouped.get(name);
    grouped.set(name, earlier === undefined ? value : [earlier, value].flat());
  }
  return Object.fromEntries(grouped);
}

/** Fills as the reply comes, so that one which breaks off is not lost. */
interface Received {
  head?: Omit<Reply, 'body'>;
  readonly pieces: Buffer[];
}

async function readReply(
  response: Dispatcher.ResponseData,
  maxBytes: number,
  received: Received,
): Promise<Reply> {
  const headers = Object.entries(response.headers).flatMap(([name, values]) =>
    [values ?? []].flat().map((value): Header => [name, value]),
  );
  received.head = { status: response.statusCode, headers };
  let size = 0;
  response.body.on('data', (piece: Buffer) => {
    received.pieces.push(piece);
    size += piece.length;
    if (size > maxBytes) response.body.destroy();
  });
  await finished(response.body).catch((error) => {
    if (size <= maxBytes) throw error;
  });
  return { ...received.head, body: Buffer.concat(received.pieces, Math.min(size, maxBytes)) };
}

/** Never follows a redirect and never retries. */
export async function openClient(options: ClientOptions = {}): Promise<Client> {
  const { Agent, ProxyAgent } = await import('undici');
  const { tls } = options;
  const connect = { ...tls, lookup: resolver(options), autoSelectFamily: true, timeout: 0 };
  const dispatchers = new Map<string | undefined, Dispatcher>([[undefined, new Agent({ connect })]]);

  function dispatcherFor(proxy: string | undefined): Dispatcher {
    try {
      const dispatcher =
        dispatchers.get(proxy) ??
        new ProxyAgent({ uri: proxy ?? '', requestTls: tls, proxyTls: tls, proxyTunnel: false });
      dispatchers.set(proxy, dispatcher);
      return dispatcher;
    } catch (error) {
      const hint = 'Write it as http://host:port, or unset it.';
      throw usageFailure('invalid_proxy', 'HTTP_PROXY or HTTPS_PROXY is not a proxy URL.', hint, error);
    }
  }

  const send: Transport = async (request, { timeoutMs, signal, chunks, maxReplyBytes = MB }) => {
    signal?.throwIfAborted();
    const url = new URL(request.url);
    const proxy = options.proxy && proxyFor(url, options.proxy);
    const dispatcher = dispatcherFor(proxy);
    const { headers } = withUrlCredentials(request, url);
    const startedAt = performance.now();
    const elapsed = (): number => Math.round((performance.now() - startedAt) * 10) / 10;
    const stop = new AbortController();
    const abort = (): void => stop.abort();
    const timer = setTimeout(abort, timeoutMs);
    signal?.addEventListener('abort', abort);
    // undici notices an abort only once it has a connection, which may be never.
    const stopped = new Promise<never>((_, reject) => stop.signal.addEventListener('abort', reject));
    const received: Received = { pieces: [] };
    try {
      const exchange = dispatcher
        .request({
          origin: url.origin,
          path: pathAndQuery(request.url),
          method: request.method,
          headers: proxy ? groupedHeaders(headers) : headers.flat(),
          body: chunks ? Readable.from(spaced(chunks)) : request.body,
          signal: stop.signal,
          headersTimeout: 0,
          bodyTimeout: 0,
        })
        .then((response) => readReply(response, maxReplyBytes, received));
      return { ...(await Promise.race([exchange, stopped])), durationMs: elapsed() };
    } catch (error) {
      signal?.throwIfAborted();
      const timeout: NetworkError = {
        code: 'timeout',
        message: `no answer within ${formatDuration(timeoutMs)}`,
      };
      return {
        error: stop.signal.aborted ? timeout : describeError(error, proxy),
        partial: received.head && { ...received.head, body: Buffer.concat(received.pieces) },
        durationMs: elapsed(),
      };
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    }
  };

  return {
    send,
    async close() {
      await Promise.all([...dispatchers.values()].map((dispatcher) => dispatcher.destroy()));
    },
  };
}
