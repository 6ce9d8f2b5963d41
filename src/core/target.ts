import { isLoopbackUrl } from './address.ts';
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
