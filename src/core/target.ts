import { isLoopback, isLoopbackUrl } from './address.ts';
import { pathAndQuery } from './request.ts';

/** With no scheme to go by, a local server speaks HTTP and anything else HTTPS. */
export function guessScheme(hostAndPath: string): string {
  return `${isLoopbackUrl(`http://${hostAndPath}`) ? 'http' : 'https'}://${hostAndPath}`;
}

/** Turns `3000`, `localhost:3000/hook` or a full URL into a full URL, or `undefined` if it is none of these. */
export function targetUrl(text: string): string | undefined {
  const withHost = text.replace(/^:?(\d+)(?=$|[/?])/, 'localhost:$1');
  const url = /^[a-z]+:\/\//i.test(withHost) ? withHost : guessScheme(withHost);
  const authority = /^https?:\/\/[^/?#\s\\]+(?=$|[/?#])/i.exec(url)?.[0];
  if (!authority || !URL.canParse(url) || new URL(url).port === '0' || /\p{Cc}/u.test(url)) return undefined;
  return (
    authority +
    pathAndQuery(url)
      .toWellFormed()
      .replace(/[^!-~]+/g, encodeURIComponent)
  );
}

/** As `targetUrl`, but a target that names no path stays without one, so that the incoming path can follow. */
export function forwardingUrl(text: string): string | undefined {
  const namesPath = /^[^/?#]*\//.test(text.replace(/^[a-z]+:\/\//i, ''));
  return namesPath ? targetUrl(text) : targetUrl(text)?.replace(/\/(?=$|\?)/, '');
}

export function hasPath(url: string): boolean {
  return /^https?:\/\/[^/?#]*\//i.test(url);
}

/** Where a request for `path` goes. The query is the target's own. */
export function withPathOf(target: string, path: string): string {
  return hasPath(target) ? target : target.replace(/$|\?/, (end) => path + end);
}

/** Whether two URLs name one server of this machine, or the same server elsewhere. */
export function isSameServer(left: string, right: string): boolean {
  const [one, other] = [new URL(left), new URL(right)];
  const isHere = ({ hostname }: URL): boolean =>
    isLoopback(hostname) || ['0.0.0.0', '[::]'].includes(hostname);
  return one.port === other.port && (one.hostname === other.hostname || (isHere(one) && isHere(other)));
}
