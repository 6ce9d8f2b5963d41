import { type Header, headerValues, pathOf } from '../core/request.ts';
import type { Result } from '../history/delivery.ts';
import type { Route } from './route.ts';

export function refusal(status: number, reason: string): Result {
  return { outcome: 'rejected', status, reason };
}

/** What can be refused before a byte of the body is read. The source comes first, so strangers learn nothing. */
export function refusalAt(route: Route, from: string, method: string, url: string): Result | undefined {
  const { methods } = route.receiver.provider;
  if (route.isAllowed && !route.isAllowed(from)) return refusal(403, `${from} is not an allowed source`);
  if (route.path !== undefined && pathOf(url) !== route.path)
    return refusal(404, 'no webhooks are taken at this path');
  return methods.includes(method) ? undefined : refusal(405, `webhooks come by ${methods.join(' or ')}`);
}

/** Only the last address in X-Forwarded-For is the proxy's own word; the client may have written the others. */
export function clientAddress(trustsProxy: boolean, peer: string, headers: readonly Header[]): string {
  const forwarded = trustsProxy
    ? headerValues({ headers }, 'X-Forwarded-For').at(-1)?.split(',').at(-1)?.trim()
    : undefined;
  return forwarded === undefined
    ? peer
    : forwarded.replace(/^\[(.*)\](:\d+)?$|^([\d.]+):\d+$/, '$1$3').slice(0, 64);
}
