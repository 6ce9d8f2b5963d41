import { type Header, queryOf, withQuery } from './request.ts';

export const MASK = '***';

const CREDENTIAL_HEADER = /(authorization|cookie|token|secret|password|api-?key)$/i;
const CREDENTIAL_PARAMETER = /([?&][^=&]*(?:token|secret|password|api_?key)=)[^&]*/gi;

/** A URL fit to show or store. */
export function maskUrl(url: string): string {
  if (!url.includes('@') && !url.includes('=')) return url;
  return url.replace(/^([a-z]+:\/\/)[^/?#]*@/i, `$1${MASK}@`).replace(CREDENTIAL_PARAMETER, `$1${MASK}`);
}

export function maskHeaders(headers: readonly Header[]): readonly Header[] {
  if (!headers.some(([name]) => CREDENTIAL_HEADER.test(name))) return headers;
  return headers.map(([name, value]) => [
    name,
    CREDENTIAL_HEADER.test(name) ? (/^(Basic|Bearer) /i.exec(value)?.[0] ?? '') + MASK : value,
  ]);
}

/** Hides what would let a reader in. A signature stays: it is good for one body, and for minutes. */
export function maskCredentials<Message extends { url: string; headers: readonly Header[] }>(
  message: Message,
): Message {
  return { ...message, url: maskUrl(message.url), headers: maskHeaders(message.headers) };
}

/** For sending a stored request again: a mask is no credential, so it is left out. */
export function withoutMasked<Message extends { url: string; headers: readonly Header[] }>(
  message: Message,
): Message {
  const kept = queryOf(message.url)
    .split('&')
    .filter((pair) => !pair.endsWith(`=${MASK}`));
  const headers = message.headers.filter(([name]) => !CREDENTIAL_HEADER.test(name));
  return { ...message, url: withQuery(message.url, kept.join('&')), headers };
}
