import { unescape as percentDecode } from 'node:querystring';
import { header, pathAndQuery, queryOf, type WireRequest, withQuery } from '../core/request.ts';
import { type Mistake, withField } from './draft.ts';

const FIX =
  'Verify against the exact URL that the provider was given. Behind a tunnel or proxy that is not the one your server sees: pass --public-url to listen, or --url to verify.';
const USUAL_PORTS = [80, 443, 3000, 5000, 8000, 8080, 8443, 8787];
const AUTHORITY = /^(\w+:\/\/)([^/?]*?)(:\d+)?(?=[/?]|$)/;

function urlMistake(id: string, how: string, change: (url: string) => string): Mistake {
  return {
    id: `message/url-${id}`,
    did: `signed the URL ${how}`,
    fix: FIX,
    apply: (draft) => withField(draft, 'url', change(draft.fields.url)),
  };
}

export function urlMistakes(request: WireRequest): Mistake[] {
  const hosts = ['X-Forwarded-Host', 'Host'].flatMap((name) => {
    const host = header(request, name);
    return host
      ? [
          urlMistake('host', `with the host in its ${name} header`, (url) =>
            url.replace(AUTHORITY, (_all, scheme) => scheme + host),
          ),
        ]
      : [];
  });
  return [
    urlMistake('scheme', 'with https, not http', (url) => url.replace(/^http:/, 'https:')),
    urlMistake('scheme', 'with http, not https', (url) => url.replace(/^https:/, 'http:')),
    urlMistake('port', 'without its port', (url) => url.replace(AUTHORITY, '$1$2')),
    ...USUAL_PORTS.map((port) =>
      urlMistake('port', `with port ${port}`, (url) => url.replace(AUTHORITY, `$1$2:${port}`)),
    ),
    urlMistake('slash', 'without the slash at the end of its path', (url) =>
      url.replace(/^([^?]*)\/(?=\?|$)/, '$1'),
    ),
    urlMistake('slash', 'with a slash at the end of its path', (url) => url.replace(/^[^?]*/, '$&/')),
    urlMistake('query', 'without its query', (url) => withQuery(url, '')),
    urlMistake('query', 'with its query percent-decoded', (url) =>
      withQuery(url, percentDecode(queryOf(url))),
    ),
    urlMistake('query', 'with its query encoded again', (url) =>
      withQuery(url, new URLSearchParams(queryOf(url)).toString()),
    ),
    urlMistake('query', 'with its query sorted', (url) =>
      withQuery(url, queryOf(url).split('&').sort().join('&')),
    ),
    urlMistake('host', 'without its scheme and host', pathAndQuery),
    ...hosts,
  ];
}
