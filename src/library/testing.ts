import { listed } from '../core/text.ts';
import { FAULTS, faultyRequests, whyUndetectable } from '../send/faults.ts';
import { eventFor, signedRequest } from '../send/outgoing.ts';
import { sampleEvent } from '../send/sample-event.ts';
import { bytesOf, headersOf, providerOf, withHint } from './options.ts';
import type { SignOptions } from './sign.ts';
import { plainRequest, stampOf } from './sign.ts';
import type { SignedRequest } from './types.ts';

export interface SignedOptions extends Omit<SignOptions<unknown>, 'body'> {
  /** Makes the sample event of this type. */
  readonly type?: string;
  /** In place of `type`: text or bytes as they are, or an object to write as JSON. */
  readonly body?: string | Uint8Array | object;
  /** The event's id. Give one twice to make a retry. */
  readonly id?: string;
  /** Makes a request that a receiver must refuse. */
  readonly fault?: 'stale' | 'future' | 'bad-signature' | 'tampered' | 'unsigned';
}

const ONE_REQUEST_FAULTS = FAULTS.filter((fault) => fault !== 'replay' && fault !== 'duplicate');

/** A request for your tests, signed as its sender would. The body is text unless bytes were given. */
export function signed(options: SignedOptions & { readonly body: Uint8Array }): SignedRequest<Buffer>;
export function signed(options: SignedOptions): SignedRequest<string>;
export function signed(options: SignedOptions): SignedRequest<string | Buffer> {
  const { type, body, id, fault } = options;
  const provider = providerOf(options);
  const stamp = stampOf(provider, options);
  if ((type === undefined) === (body === undefined)) throw new TypeError('Give either "type" or "body".');
  if (fault && !ONE_REQUEST_FAULTS.includes(fault))
    throw new TypeError(
      `"fault" takes ${listed(ONE_REQUEST_FAULTS, 'or')}. For a replay, send one request twice. For a duplicate, give one "id" twice.`,
    );
  const reason = fault && whyUndetectable(provider, fault);
  if (reason) throw new TypeError(`No receiver could notice the fault "${fault}": ${reason}.`);

  const headers = headersOf(options.headers);
  const event =
    type === undefined
      ? eventFor(provider, bytesOf(body) ?? Buffer.from(JSON.stringify(body)), headers, id)
      : withHint(() => sampleEvent(provider, type, Number(stamp.timestamp) * 1000, { id, headers }));
  const [request = signedRequest(provider, event, stamp)] = fault
    ? faultyRequests(provider, event, stamp, fault)
    : [];
  return plainRequest(request, !ArrayBuffer.isView(body));
}
