import type { IncomingMessage, ServerResponse } from 'node:http';
import type { RecordedDelivery } from '../history/delivery.ts';
import { type Binding, startServer } from '../http/server.ts';
import type { Route } from './route.ts';
import { serveWebhook } from './serve-webhook.ts';

export interface ListenerOptions {
  readonly route: Route;
  readonly trustsProxy?: boolean;
  readonly binding: Binding;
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
  // A sender may hang up while its delivery is being handled, which the server would not wait for.
  const inHand = new Set<Promise<void>>();

  function serve(incoming: IncomingMessage, response: ServerResponse): void {
    const serving = serveWebhook(
      options.route,
      { origin: server.origin, trustsProxy: options.trustsProxy },
      incoming,
      response,
    ).then((delivery) => {
      inHand.delete(serving);
      if (delivery) options.onDelivery(delivery);
    });
    inHand.add(serving);
  }

  const server = await startServer(options.binding, serve, options.onUnreadable);
  return {
    url: server.origin + (options.route.path ?? '/'),
    async close() {
      await server.close();
      await Promise.all(inHand);
    },
  };
}
