import type { IncomingMessage, ServerResponse } from 'node:http';
import { pairHeaders, pathAndQuery, publicUrlOf } from '../core/request.ts';
import { formatBytes } from '../core/units.ts';
import { readBody, replyAndDrain } from '../http/read-body.ts';
import { type Binding, startServer, writeReply } from '../http/server.ts';
import type { RecordedDelivery } from '../receive/delivery.ts';
import { type Gate, refusalAt } from './gate.ts';
import { type IntakeOptions, takeIn } from './intake.ts';

const NO_BODY = Buffer.alloc(0);

export interface ListenerOptions extends IntakeOptions {
  readonly binding: Binding;
  readonly gate: Gate;
  readonly maxBodyBytes: number;
  readonly publicUrl?: string;
  /** Called once the answer has gone out. */
  onDelivery(delivery: RecordedDelivery): void;
  /** Called for what never became a request. */
  onUnreadable?(problem: string): void;
}

export interface Listener {
  readonly url: string;
  /** Finishes the requests in hand. */
  close(): Promise<void>;
}

export async function startListener(options: ListenerOptions): Promise<Listener> {
  const { binding, gate, maxBodyBytes, publicUrl } = options;
  const tooLarge = { status: 413, reason: `the body is over ${formatBytes(maxBodyBytes)}` };
  // A sender may hang up while its delivery is being handled, which the server would not wait for.
  const inHand = new Set<Promise<void>>();

  /** Forwarded headers are not consulted: anyone can write them. */
  function urlAsSent({ headers: { host = '' } }: IncomingMessage, path: string): string {
    if (publicUrl) return publicUrlOf(publicUrl, path);
    return /^[\w.:[\]-]+$/.test(host)
      ? `${binding.tls ? 'https' : 'http'}://${host}${path}`
      : server.origin + path;
  }

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const from = incoming.socket.remoteAddress ?? '';
    const path = pathAndQuery(incoming.url ?? '/');
    const head = {
      method: incoming.method ?? '',
      url: server.origin + path,
      headers: pairHeaders(incoming.rawHeaders),
    };
    const atGate = refusalAt(gate, from, head);
    const body = atGate ? NO_BODY : await readBody(incoming, maxBodyBytes);
    if (body === 'vanished') return;

    const refusal = body === 'too-large' ? tooLarge : atGate;
    const request = { ...head, url: urlAsSent(incoming, path), body: body === 'too-large' ? NO_BODY : body };
    const { delivery, reply } = await takeIn(options, { request, from, localUrl: head.url, refusal });
    if (refusal) replyAndDrain(response, reply);
    else writeReply(response, reply);
    options.onDelivery(delivery);
  }

  const server = await startServer(
    binding,
    (incoming, response) => {
      const serving = serve(incoming, response).finally(() => inHand.delete(serving));
      inHand.add(serving);
    },
    options.onUnreadable,
  );

  return {
    url: server.origin + (gate.path ?? '/'),
    async close() {
      await server.close();
      await Promise.all(inHand);
    },
  };
}
