import { checkOf } from '../core/checks.ts';
import { usageFailure } from '../core/errors.ts';
import { newId } from '../core/ids.ts';
import { childOf, parseJsonTree } from '../core/json-tree.ts';
import { withoutMasked } from '../core/mask.ts';
import {
  appendQuery,
  type Header,
  header,
  headerText,
  queryOf,
  type WireRequest,
  withHeaders,
  withoutHopHeaders,
  withQuery,
} from '../core/request.ts';
import { utf8OrUndefined } from '../core/text.ts';
import type { Provider } from '../providers/provider.ts';
import { idInBody, type Stamp, signWith } from '../send/outgoing.ts';
import type { RecordedDelivery } from './delivery.ts';

export interface Replay extends Pick<Stamp, 'secret' | 'timestamp' | 'publicUrl'> {
  /** Without it, the request goes back to the listener that took it. */
  readonly to?: string;
  readonly body?: Buffer;
  readonly newId?: boolean;
}

/** A real signature on a request that never had one would turn a forgery into a delivery. */
export function isUnverified({ outcome, status, checks }: RecordedDelivery): boolean {
  // A 503 after a good signature was our own trouble, and says nothing against the request.
  return checkOf({ checks }, 'signature').result !== 'passed' || (outcome === 'rejected' && status !== 503);
}

/** The stored request, addressed anew and otherwise as it came. */
export function resendable(provider: Provider, delivery: RecordedDelivery, to?: string): WireRequest {
  const { id, request, localUrl, status, checks } = delivery;
  if (
    status !== 401 &&
    request.body.length === 0 &&
    checkOf({ checks }, 'freshness').code === 'not_reached'
  ) {
    throw usageFailure(
      'not_replayable',
      `${id} was answered before its body was read, so there is nothing to send.`,
      'Have the sender send it again.',
    );
  }
  const stored = withoutMasked({
    ...withoutHopHeaders(request),
    url: to === undefined ? localUrl : appendQuery(to, queryOf(localUrl)),
  });
  // The listener works out the signed URL from this header.
  const host = to === undefined && provider.scheme.signsUrl ? header(request, 'Host') : undefined;
  return host ? withHeaders(stored, [['Host', host]]) : stored;
}

/** Changes the id where it stands, and no other byte. */
function withIdInBody(body: Buffer, path: readonly string[], id: string): Buffer {
  const text = utf8OrUndefined(body) ?? '';
  const old = path.reduce(childOf, parseJsonTree(text));
  return old?.kind === 'scalar'
    ? Buffer.from(text.slice(0, old.offset) + JSON.stringify(id) + text.slice(old.offset + old.source.length))
    : body;
}

/** The same bytes, with a fresh timestamp, nonce and signature. */
export function replayRequest(provider: Provider, delivery: RecordedDelivery, replay: Replay): WireRequest {
  const { eventId: rule, nonce } = provider;
  const stored = resendable(provider, delivery, replay.to);
  const freshId = replay.newId ? rule?.generate() : undefined;
  const given = replay.body ?? stored.body;
  const body = freshId && rule?.bodyPath ? withIdInBody(given, rule.bodyPath, freshId) : given;
  const id = freshId ?? (replay.body && idInBody(provider, body));

  const headers: Header[] = nonce ? [[nonce.header, newId('nonce')]] : [];
  if (id && rule?.header)
    headers.push([
      rule.header.find((name) => header(stored, name) !== undefined) ?? rule.header[0],
      headerText(id),
    ]);
  const publicUrl =
    replay.publicUrl ?? (replay.to === undefined ? withQuery(delivery.request.url, '') : undefined);
  return signWith(provider.scheme, withHeaders({ ...stored, body }, headers), { ...replay, publicUrl });
}
