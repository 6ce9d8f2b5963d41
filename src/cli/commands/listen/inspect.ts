import type { Clock } from '../../../core/clock.ts';
import { usageFailure } from '../../../core/errors.ts';
import { queryOf, withQuery } from '../../../core/request.ts';
import type { Secret } from '../../../core/secret.ts';
import type { RecordedDelivery } from '../../../history/delivery.ts';
import { isUnverified, replayRequest } from '../../../history/replay-request.ts';
import type { Inspector } from '../../../inspector/inspector.ts';
import type { InspectorSource, ReplayChanges } from '../../../inspector/source.ts';
import type { ListenerOptions } from '../../../listen/listener.ts';
import { timestampAt } from '../../../send/outgoing.ts';
import type { History } from '../../../storage/history.ts';
import { findDelivery } from '../../open-history.ts';

export interface Inspected extends Pick<InspectorSource, 'listenerUrl' | 'providers' | 'triggerLine'> {
  readonly listener: ListenerOptions;
  readonly history: History;
  readonly clock: Clock;
  /** Absent where the listener has only a public key. */
  readonly secret?: Secret;
}

/** In process rather than over the port, whose allow-list and certificate are meant for others. */
async function replay(
  { listener, history, secret, clock }: Inspected,
  id: string,
  { body, newId, signRejected }: ReplayChanges,
): Promise<RecordedDelivery> {
  const { receiver } = listener.route;
  const original = findDelivery(history, id);
  if (original.provider !== receiver.provider.id || !secret) {
    throw usageFailure(
      'not_replayable',
      `This listener has no secret that could sign ${id}.`,
      `Use: rolchat history replay ${id}`,
    );
  }
  if (isUnverified(original) && !signRejected) {
    throw usageFailure(
      'unverified_delivery',
      `${id} was not accepted as genuine.`,
      'Signing it would turn a forgery into a real delivery.',
    );
  }
  const signed = replayRequest(receiver.provider, original, {
    secret,
    body,
    newId,
    timestamp: timestampAt(clock.now()),
  });
  const request = { ...signed, url: withQuery(original.request.url, queryOf(signed.url)) };
  const arrival = { request, from: 'the inspector', localUrl: signed.url, replayOf: original.id };
  const { delivery } = await receiver.receive(arrival);
  listener.onDelivery(delivery);
  return findDelivery(history, delivery.id);
}

export async function openInspector(inspected: Inspected, port: number): Promise<Inspector> {
  const { startInspector } = await import('../../../inspector/inspector.ts');
  const { history, listenerUrl, providers, triggerLine } = inspected;
  const source: InspectorSource = {
    listenerUrl,
    providers,
    triggerLine,
    list: (limit) => history.list(limit),
    find: (id) => history.find(id),
    replay: (id, changes) => replay(inspected, id, changes),
  };
  return startInspector(source, port);
}
