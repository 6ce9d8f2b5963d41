import type { IncomingMessage, ServerResponse } from 'node:http';
import { pairHeaders, pathAndQuery, publicUrlOf } from '../core/request.ts';
import { formatBytes } from '../core/units.ts';
import type { RecordedDelivery } from '../history/delivery.ts';
import { readBody, replyAndDrain } from '../http/read-body.ts';
import { writeReply } from '../http/server.ts';
import { clientAddress, refusal, refusalAt } from './gate.ts';
import type { Route } from './route.ts';
import { nextWave } from './wave.ts';

const NO_BODY = Buffer.alloc(0);

export interface Doorway {
  readonly origin: string;
  readonly trustsProxy?: boolean;
}

/** Forwarded headers are not consulted: anyone can write them. */
function urlAsSent({ publicUrl }: Route, origin: string, host: string, path: string): string {
  if (publicUrl) return publicUrlOf(publicUrl, path);
  return /^[\w.:[\]-]+$/.test(host)
    ? `${origin.startsWith('https') ? 'https' : 'http'}://${host}${path}`
    : origin + path;
}

/** Reads, judges and answers one request. `undefined` means that the client left before its body had come. */
export async function serveWebhook(
  route: Route,
  { origin, trustsProxy = false }: Doorway,
  incoming: IncomingMessage,
  response: ServerResponse,
): Promise<RecordedDelivery | undefined> {
  const { maxBodyBytes } = route;
  const path = pathAndQuery(incoming.url ?? '/');
  const method = incoming.method ?? '';
  const headers = pairHeaders(incoming.rawHeaders);
  const from = clientAddress(trustsProxy, incoming.socket.remoteAddress ?? '', headers);
  const atGate = refusalAt(route, from, method, path);
  const body = atGate ? NO_BODY : await readBody(response, maxBodyBytes);
  if (body === 'vanished') return undefined;
  await nextWave();

  const refused =
    body === 'too-large' ? refusal(413, `the body is over ${formatBytes(maxBodyBytes)}`) : atGate;
  const url = urlAsSent(route, origin, incoming.headers.host ?? '', path);
  const request = { method, url, headers, body: body === 'too-large' ? NO_BODY : body };
  const { delivery, reply } = await route.receiver.receive({
    request,
    from,
    localUrl: origin + path,
    refusal: refused,
  });
  if (refused) replyAndDrain(response, reply);
  else writeReply(response, reply);
  return delivery;
}
