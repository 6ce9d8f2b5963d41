import type { IncomingMessage, ServerResponse } from 'node:http';
import { pairHeaders, pathAndQuery, publicUrlOf } from '../core/request.ts';
import { formatBytes } from '../core/units.ts';
import { readBody, replyAndDrain } from '../http/read-body.ts';
import { writeReply } from '../http/server.ts';
import type { RecordedDelivery } from '../receive/delivery.ts';
import { clientAddress, type Gate, refusalAt } from './gate.ts';
import { type IntakeOptions, takeIn } from './intake.ts';
import { nextWave } from './wave.ts';

const NO_BODY = Buffer.alloc(0);

export interface WebhookOptions extends IntakeOptions {
  readonly gate: Gate;
  readonly maxBodyBytes: number;
  readonly publicUrl?: string;
}

/** Forwarded headers are not consulted: anyone can write them. */
function urlAsSent({ publicUrl }: WebhookOptions, origin: string, host: string, path: string): string {
  if (publicUrl) return publicUrlOf(publicUrl, path);
  return /^[\w.:[\]-]+$/.test(host)
    ? `${origin.startsWith('https') ? 'https' : 'http'}://${host}${path}`
    : origin + path;
}

/** Reads, judges and answers one request. `undefined` means that the client left before its body had come. */
export async function serveWebhook(
  options: WebhookOptions,
  origin: string,
  incoming: IncomingMessage,
  response: ServerResponse,
): Promise<RecordedDelivery | undefined> {
  const { gate, maxBodyBytes } = options;
  const path = pathAndQuery(incoming.url ?? '/');
  const method = incoming.method ?? '';
  const headers = pairHeaders(incoming.rawHeaders);
  const from = clientAddress(gate, incoming.socket.remoteAddress ?? '', headers);
  const atGate = refusalAt(gate, from, { method, url: path, headers });
  const body = atGate ? NO_BODY : await readBody(response, maxBodyBytes);
  if (body === 'vanished') return undefined;
  await nextWave();

  const refusal =
    body === 'too-large' ? { status: 413, reason: `the body is over ${formatBytes(maxBodyBytes)}` } : atGate;
  const url = urlAsSent(options, origin, incoming.headers.host ?? '', path);
  const request = { method, url, headers, body: body === 'too-large' ? NO_BODY : body };
  const { delivery, reply } = await takeIn(options, { request, from, localUrl: origin + path, refusal });
  if (refusal) replyAndDrain(response, reply);
  else writeReply(response, reply);
  return delivery;
}
