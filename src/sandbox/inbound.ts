import type { IncomingMessage, ServerResponse } from 'node:http';
import { newId } from '../core/ids.ts';
import { parseJson } from '../core/json.ts';
import { pathOf, queryOf, type WireRequest } from '../core/request.ts';
import { Secret } from '../core/secret.ts';
import type { AddressFilter } from '../http/address.ts';
import { ACCEPTED, type Handler } from '../listen/handler.ts';
import { serveWebhook } from '../listen/serve-webhook.ts';
import { MAX_INBOUND_BYTES } from '../providers/assumptions.ts';
import { INBOUND_PROVIDER_IDS, PLUGIN_RULES } from '../providers/platform-rules.ts';
import { rolchatEvent } from '../providers/rolchat.ts';
import type { RecordedDelivery } from '../receive/delivery.ts';
import type { ListenerState } from '../storage/listener-state.ts';
import type { Dispatcher } from './dispatcher.ts';
import { defaultEndpointId } from './endpoints.ts';
import type { Owner } from './keyring.ts';
import type { World } from './world.ts';

const INBOUND_PATH = /^\/api\/v1\/webhooks\/([\w-]+)\/([\w-]+)$/;

export interface Inbound {
  readonly world: World;
  readonly dispatcher: Dispatcher;
  readonly state: ListenerState;
  /** The plugin's `allowed_source_ips`, for a customer's own posts. */
  readonly isAllowed?: AddressFilter;
}

export function isInbound({ url = '' }: IncomingMessage): boolean {
  return INBOUND_PATH.test(pathOf(url));
}

/** JSON goes in as it came, so that no number is rounded on the way. */
function payloadText({ method, url, body }: WireRequest): string {
  if (parseJson(body) !== undefined) return body.toString();
  return JSON.stringify(
    Object.fromEntries(new URLSearchParams(method === 'GET' ? queryOf(url) : body.toString())),
  );
}

/** The shape of a normalised event is not published; this one is our own. */
function republish({ world, dispatcher }: Inbound, category: string, adapter: string | undefined): Handler {
  return async (request, { eventId, eventType = 'event' }) => {
    if (adapter === undefined) {
      dispatcher.publish(PLUGIN_RULES.providerId, {
        id: eventId ?? newId('evt'),
        type: eventType,
        body: request.body,
      });
      return ACCEPTED;
    }
    const [id, type] = [newId('evt'), `${adapter}.${eventType}`];
    const envelope = JSON.stringify(
      rolchatEvent(type, { id, nowMs: world.clock.now() }, { category, adapter, source_id: eventId }),
    );
    dispatcher.publish(PLUGIN_RULES.providerId, {
      id,
      type,
      body: Buffer.from(`${envelope.slice(0, -2)},"payload":${payloadText(request)}}}`),
    });
    return ACCEPTED;
  };
}

/** The path decides the scheme, never the headers. An adapter that is no provider's is a customer's own. */
export function serveInbound(
  inbound: Inbound,
  origin: string,
  incoming: IncomingMessage,
  response: ServerResponse,
): Promise<RecordedDelivery | undefined> {
  const { endpoints, keyring, providers, vault, clock } = inbound.world;
  const [, category = '', name = ''] = INBOUND_PATH.exec(pathOf(incoming.url ?? '')) ?? [];
  const adapter = providers.find(({ id }) => id === name && INBOUND_PROVIDER_IDS.includes(id));
  const pluginId =
    endpoints.find(name)?.provider === PLUGIN_RULES.providerId ? name : defaultEndpointId(PLUGIN_RULES);
  const owner: Owner = adapter ? { id: name, provider: adapter } : endpoints.ownerOf(endpoints.get(pluginId));
  const { provider } = owner;
  const secrets = keyring.secretsOf(owner).map(({ secret }) => secret);
  const options = {
    gate: { methods: provider.methods ?? ['POST'], isAllowed: adapter ? undefined : inbound.isAllowed },
    maxBodyBytes: MAX_INBOUND_BYTES,
    receiver: {
      provider,
      secrets,
      store: inbound.state.store,
      leaseMs: provider.timeoutMs,
      verifyToken: new Secret(vault.token('verify')),
    },
    journal: inbound.state.journal,
    handler: republish(inbound, category, adapter?.id),
    clock: clock.wall,
  };
  return serveWebhook(options, origin, incoming, response);
}
