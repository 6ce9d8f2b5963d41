import { once } from 'node:events';
import {
  createServer,
  type IncomingMessage,
  type Server,
  type ServerOptions,
  type ServerResponse,
  STATUS_CODES,
} from 'node:http';
import { type AddressInfo, isIPv6, type Socket } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import type { Reply } from '../core/answer.ts';
import { SECOND } from '../core/clock.ts';
import { codeOf, type Failure, messageOf, unavailableFailure, usageFailure } from '../core/errors.ts';
import { KB } from '../core/units.ts';

/** No provider waits longer than 15 s, so a request that is still arriving by then is not a delivery. */
const LIMITS: ServerOptions = {
  maxHeaderSize: 16 * KB,
  headersTimeout: 10 * SECOND,
  requestTimeout: 15 * SECOND,
  keepAliveTimeout: 5 * SECOND,
  connectionsCheckingInterval: SECOND / 2,
};
const UNREADABLE: Record<string, [status: number, problem: string]> = {
  HPE_HEADER_OVERFLOW: [431, 'has over 16 KB of headers'],
  ERR_HTTP_REQUEST_TIMEOUT: [408, 'stalled'],
};
const MAX_CONNECTIONS = 2048;
const UPLOAD_GRACE_MS = SECOND;

export interface Binding {
  readonly host: string;
  readonly port: number;
  readonly tls?: { readonly cert: string; readonly key: string };
}

export interface RunningServer {
  /** With no slash at its end. */
  readonly origin: string;
  /** Answers the requests that have arrived, then drops every connection. */
  close(): Promise<void>;
}

export type RequestHandler = (request: IncomingMessage, response: ServerResponse) => void;

function bindFailure(error: unknown, { host, port }: Binding): Failure {
  if (codeOf(error) === 'EADDRINUSE') {
    const hint = 'Stop what is using it, or choose another port (0 picks a free one).';
    return unavailableFailure('port_in_use', `Port ${port} on ${host} is already in use.`, hint, error);
  }
  const hint = 'Use an address of this machine, and a port above 1023.';
  return unavailableFailure(
    'cannot_listen',
    `Cannot listen on ${host}, port ${port}: ${messageOf(error)}`,
    hint,
    error,
  );
}

async function create({ tls }: Binding): Promise<Server> {
  if (!tls) return createServer(LIMITS);
  const https = await import('node:https');
  try {
    return https.createServer({ ...LIMITS, ...tls, handshakeTimeout: LIMITS.headersTimeout });
  } catch (error) {
    const hint = 'Both must be PEM, and the key must be the unencrypted one of that certificate.';
    throw usageFailure(
      'invalid_tls',
      `The TLS certificate and key cannot be used: ${messageOf(error)}`,
      hint,
      error,
    );
  }
}

function originOf(server: Server, { host, tls }: Binding): string {
  const reachable = { '0.0.0.0': '127.0.0.1', '::': '::1' }[host] ?? host;
  const { port } = server.address() as AddressInfo;
  return `${tls ? 'https' : 'http'}://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${port}`;
}

export async function startServer(
  binding: Binding,
  handle: RequestHandler,
  onUnreadable?: (problem: string) => void,
): Promise<RunningServer> {
  const server = await create(binding);
  const sockets = new Set<Socket>();
  const latestResponse = new Map<Socket, ServerResponse>();
  let isClosing = false;

  server.maxConnections = MAX_CONNECTIONS;
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.on('close', () => sockets.delete(socket));
  });
  server.on('request', (request, response) => {
    const { socket } = request;
    if (!latestResponse.has(socket)) socket.on('close', () => latestResponse.delete(socket));
    latestResponse.set(socket, response);
    if (isClosing) response.shouldKeepAlive = false;
    handle(request, response);
  });

  server.on('clientError', (error, socket) => {
    const [status, problem] = UNREADABLE[codeOf(error) ?? ''] ?? [400, 'is not valid HTTP'];
    const latest = latestResponse.get(socket as Socket);
    const isGone = !socket.writable || ['ECONNRESET', 'HPE_INVALID_EOF_STATE'].includes(codeOf(error) ?? '');
    if (!isGone && (!latest?.headersSent || latest.writableFinished)) {
      socket.write(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n`);
      if ((socket as Socket).bytesRead > 0)
        onUnreadable?.(`Answered ${status} to a request that ${problem}.`);
    }
    socket.destroy();
  });

  try {
    await once(server.listen(binding.port, binding.host), 'listening');
  } catch (error) {
    throw bindFailure(error, binding);
  }

  return {
    origin: originOf(server, binding),
    async close() {
      isClosing = true;
      server.close();
      const graceEndsAt = performance.now() + UPLOAD_GRACE_MS;
      const isOwed = (response: ServerResponse): boolean =>
        !response.writableFinished &&
        ((response.req.complete && !response.headersSent) || performance.now() < graceEndsAt);
      while ([...latestResponse.values()].some(isOwed)) await setTimeout(10);
      for (const socket of sockets) socket.destroy();
    },
  };
}

export function writeReply(response: ServerResponse, { status, headers, body }: Reply): void {
  const flat = status === 204 || status === 304 ? [] : ['Content-Length', String(body.length)];
  for (const [name, value] of headers) flat.push(name, value);
  // Node joins a string to the head, and sends both in one write.
  response.writeHead(status, flat).end(body.toString('latin1'), 'latin1');
}
