import { type LookupAddress, type LookupOptions, lookup } from 'node:dns';
import type { LookupFunction } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { Readable } from 'node:stream';
import { setTimeout as pause } from 'node:timers/promises';
import { rootCertificates } from 'node:tls';
import type { Dispatcher } from 'undici';
import type { NetworkError, Reply, SendOptions, Transport } from '../core/answer.ts';
import { codeOf, messageOf, usageFailure } from '../core/errors.ts';
import { type Header, header, pathAndQuery, type WireRequest, withHeaders } from '../core/request.ts';
import { formatDuration, MB } from '../core/units.ts';
import { BLOCKED_ADDRESS, isLocalhostName, isLoopback } from './address.ts';

const CHUNK_GAP_MS = 15;

export interface ClientOptions {
  /** PEM certificates to trust as well as the usual ones. */
  readonly ca?: string;
  readonly insecure?: boolean;
  readonly proxy?: { readonly httpProxy: string; readonly httpsProxy: string; readonly noProxy: string };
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
      done(
        error ?? (blocked ? new Error(`${BLOCKED_ADDRESS}: ${hostname} is ${blocked.address}`) : null),
        addresses,
      );
    });
}

function describeError(error: unknown): NetworkError {
  const code = codeOf(error) ?? '';
  if (code === 'ECONNREFUSED') return { code: 'refused', message: 'connection refused' };
  if (code === 'ENOTFOUND' || code === 'EAI_AGAIN') return { code: 'dns', message: 'host name not found' };
  if (/WRONG_VERSION|PACKET_LENGTH/.test(code))
    return { code: 'tls', message: 'TLS failed: the server does not speak HTTPS' };
  if (/CERT|SSL|TLS|UNABLE_TO_/.test(code))
    return { code: 'tls', message: `TLS failed: ${messageOf(error).trim()}` };
  return { code: 'network', message: messageOf(error) };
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

async function readReply(response: Dispatcher.ResponseData, maxBytes: number): Promise<Reply> {
  const pieces: Buffer[] = [];
  let size = 0;
  for await (const piece of response.body) {
    pieces.push(piece);
    size += piece.length;
    if (size >= maxBytes) break;
  }
  const headers = Object.entries(response.headers).flatMap(([name, values]) =>
    [values ?? []].flat().map((value): Header => [name, value]),
  );
  return {
    status: response.statusCode,
    headers,
    body: Buffer.concat(pieces, Math.min(size, maxBytes)),
  };
}

/** Never follows a redirect and never retries. */
export async function openClient(options: ClientOptions = {}): Promise<Client> {
  const { Agent, EnvHttpProxyAgent } = await import('undici');
  const ca = options.ca === undefined ? undefined : [...rootCertificates, options.ca];
  const tls = { ca, rejectUnauthorized: !options.insecure };
  const connect = { ...tls, lookup: resolver(options), autoSelectFamily: true, timeout: 0 };
  const direct = new Agent({ connect });
  let proxied: Dispatcher | undefined;

  function dispatcherFor(url: URL): Dispatcher {
    if (!options.proxy || isLoopback(url.hostname)) return direct;
    try {
      proxied ??= new EnvHttpProxyAgent({ ...options.proxy, connect, requestTls: tls, proxyTunnel: false });
      return proxied;
    } catch (error) {
      const hint = 'Write it as http://host:port, or unset it.';
      throw usageFailure('invalid_proxy', 'HTTP_PROXY or HTTPS_PROXY is not a proxy URL.', hint, error);
    }
  }

  async function exchange(
    dispatcher: Dispatcher,
    request: WireRequest,
    signal: AbortSignal,
    { chunks, maxReplyBytes = MB }: SendOptions,
  ): Promise<Reply> {
    const url = new URL(request.url);
    const response = await dispatcher.request({
      origin: url.origin,
      path: pathAndQuery(request.url),
      method: request.method,
      headers: withUrlCredentials(request, url).headers.flat(),
      body: chunks ? Readable.from(spaced(chunks)) : request.body,
      signal,
      headersTimeout: 0,
    });
    return readReply(response, maxReplyBytes);
  }

  const send: Transport = async (request, sendOptions) => {
    const { timeoutMs, signal } = sendOptions;
    signal?.throwIfAborted();
    const dispatcher = dispatcherFor(new URL(request.url));
    const startedAt = performance.now();
    const elapsed = (): number => Math.round((performance.now() - startedAt) * 10) / 10;
    const stop = new AbortController();
    const abort = (): void => stop.abort();
    const timer = setTimeout(abort, timeoutMs);
    signal?.addEventListener('abort', abort);
    // undici notices an abort only once it has a connection, which may be never.
    const stopped = new Promise<never>((_, reject) => stop.signal.addEventListener('abort', reject));
    try {
      const reply = await Promise.race([exchange(dispatcher, request, stop.signal, sendOptions), stopped]);
      return { ...reply, durationMs: elapsed() };
    } catch (error) {
      signal?.throwIfAborted();
      const timeout: NetworkError = {
        code: 'timeout',
        message: `no answer within ${formatDuration(timeoutMs)}`,
      };
      return { error: stop.signal.aborted ? timeout : describeError(error), durationMs: elapsed() };
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    }
  };

  return {
    send,
    async close() {
      await Promise.all([direct.destroy(), proxied?.destroy()]);
    },
  };
}
