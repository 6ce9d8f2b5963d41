import type { WireRequest } from '../core/request.ts';
import type { Secret } from '../core/secret.ts';
import type { Provider } from '../providers/provider.ts';
import type { Stamp } from '../send/outgoing.ts';
import { eventFor, signedRequest, timestampAt } from '../send/outgoing.ts';
import { bytesOf, headersOf, millisecondsOf, providerOf, secretsOf } from './options.ts';
import type { Credentials, HeadersInput, SignedRequest, Time } from './types.ts';

export interface SignOptions<Body> extends Omit<Credentials, 'publicKey'> {
  readonly body: Body;
  /** Now, by default. */
  readonly timestamp?: Time;
  /** Only a sender that signs its URL needs it. */
  readonly url?: string;
  /** These replace any of the sender's with the same name. */
  readonly headers?: HeadersInput;
}

export function stampOf(provider: Provider, options: Omit<SignOptions<unknown>, 'body'>): Stamp {
  const [secret] = secretsOf(provider, { secret: options.secret }) as [Secret];
  if (provider.scheme.signsUrl && options.url === undefined)
    throw new TypeError(`${provider.name} signs the URL, so "url" is required.`);
  return {
    secret,
    url: options.url ?? '/',
    timestamp: timestampAt(millisecondsOf(options.timestamp ?? new Date(), 'timestamp')),
  };
}

export function plainRequest(
  { headers, body, url }: WireRequest,
  isText: boolean,
): SignedRequest<string | Buffer> {
  return { headers: Object.fromEntries(headers), body: isText ? body.toString() : body, url };
}

/** Signs a body as its sender would. Text comes back as text, and bytes as bytes. */
export function sign(options: SignOptions<string>): SignedRequest<string>;
export function sign(options: SignOptions<Uint8Array>): SignedRequest<Buffer>;
export function sign(options: SignOptions<string | Uint8Array>): SignedRequest<string | Buffer> {
  const provider = providerOf(options);
  const body = bytesOf(options.body);
  if (!body) throw new TypeError('"body" takes text or bytes.');
  return plainRequest(
    signedRequest(provider, eventFor(provider, body, headersOf(options.headers)), stampOf(provider, options)),
    typeof options.body === 'string',
  );
}
