import { isSuccess, type Transport } from '../core/answer.ts';
import { type Clock, SECOND } from '../core/clock.ts';
import { withoutSecrets } from '../core/mask.ts';
import { appendQuery, queryOf, withoutHopHeaders } from '../core/request.ts';
import type { Secret } from '../core/secret.ts';
import type { Provider } from '../providers/provider.ts';
import type { Handler } from '../receive/receiver.ts';
import { signWith, timestampAt } from '../send/outgoing.ts';

export interface Forwarding {
  readonly provider: Provider;
  /** The path is always the target's own: the incoming one is not signed, so a stranger could choose it. */
  readonly url: string;
  /** Signs anew, for an app that holds another secret. */
  readonly secret?: Secret;
  /** Hidden in what is recorded of the app's answer. */
  readonly secrets: readonly Secret[];
  readonly transport: Transport;
  readonly clock: Clock;
}

/** Short of the sender's own timeout, so that it hears 504 rather than nothing. */
function appTimeoutMs({ timeoutMs }: Provider): number {
  return timeoutMs - Math.min(SECOND, timeoutMs / 5);
}

export function forwarder({ provider, url, secret, secrets, transport, clock }: Forwarding): Handler {
  return async ({ request: incoming }) => {
    const asItCame = { ...withoutHopHeaders(incoming), url: appendQuery(url, queryOf(incoming.url)) };
    const request = secret
      ? signWith(provider.scheme, asItCame, { secret, timestamp: timestampAt(clock.now()) })
      : asItCame;
    const answer = await transport(request, { timeoutMs: appTimeoutMs(provider) });
    const app = { url: request.url, answer: withoutSecrets(answer, secrets) };
    if ('error' in answer) {
      const isTimeout = answer.error.code === 'timeout';
      return {
        outcome: 'failed',
        status: isTimeout ? 504 : 502,
        reason: isTimeout ? 'the app did not answer in time' : 'the app could not be reached',
        app,
      };
    }
    const { status } = answer;
    // The app's other headers, such as cookies, are not for the outside world.
    const headers = answer.headers.filter(([name]) =>
      /^(content-type|content-encoding|retry-after)$/i.test(name),
    );
    const reply = { status, headers, body: answer.body };
    return isSuccess(status)
      ? { outcome: 'accepted', status, reply, app }
      : { outcome: 'failed', status, reason: `the app answered ${status}`, reply, app };
  };
}
