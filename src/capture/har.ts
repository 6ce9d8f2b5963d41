import { STATUS_CODES } from 'node:http';
import { usageFailure } from '../core/errors.ts';
import { parseJson, textAt, valueAt } from '../core/json.ts';
import type { Header, WireRequest } from '../core/request.ts';
import { header, queryOf } from '../core/request.ts';
import { utf8OrUndefined } from '../core/text.ts';
import type { RecordedDelivery } from '../history/delivery.ts';

function pairsAt(root: unknown, path: readonly string[]): [string, string][] {
  const items = valueAt(root, path);
  return (Array.isArray(items) ? items : []).map((item) => [
    textAt(item, ['name']) ?? '',
    textAt(item, ['value']) ?? '',
  ]);
}

function bodyOf(request: unknown): Buffer {
  const text = textAt(request, ['postData', 'text']);
  if (text === undefined)
    return Buffer.from(new URLSearchParams(pairsAt(request, ['postData', 'params'])).toString());
  // HAR 1.2 has no way to hold a binary request body; these two are what tools have added.
  const encoding = textAt(request, ['postData', 'encoding']) ?? textAt(request, ['postData', '_encoding']);
  return Buffer.from(text, encoding === 'base64' ? 'base64' : 'utf8');
}

/** The requests in a HAR file, or `undefined` if the bytes do not look like one. */
export function parseHar(bytes: Buffer): WireRequest[] | undefined {
  if (!/^\s*\{\s*"log"\s*:/.test(bytes.toString('utf8', 0, 1024))) return undefined;
  const entries = valueAt(parseJson(new TextDecoder().decode(bytes)), ['log', 'entries']);
  if (!Array.isArray(entries) || entries.length === 0) {
    throw usageFailure(
      'invalid_capture',
      'This HAR file is not valid JSON, or holds no requests.',
      'Export it again.',
    );
  }
  return entries.map((entry) => {
    const request = valueAt(entry, ['request']);
    const headers = pairsAt(request, ['headers'])
      .filter(([name]) => !name.startsWith(':'))
      .map(([name, value]): Header => [name, Buffer.from(value).toString('latin1')]);
    return {
      method: textAt(request, ['method']) ?? 'POST',
      url: textAt(request, ['url']) ?? '/',
      headers,
      body: bodyOf(request),
    };
  });
}

export function harEntry({
  request,
  status,
  durationMs,
  receivedAtMs,
  id,
  outcome,
}: RecordedDelivery): object {
  const text = utf8OrUndefined(request.body);
  const content =
    text === undefined ? { text: request.body.toString('base64'), _encoding: 'base64' } : { text };
  const message = { httpVersion: 'HTTP/1.1', cookies: [], headersSize: -1 };
  return {
    startedDateTime: new Date(receivedAtMs).toISOString(),
    time: durationMs,
    comment: `${id}: ${outcome}`,
    request: {
      ...message,
      method: request.method,
      url: request.url,
      headers: request.headers.map(([name, value]) => ({
        name,
        value: Buffer.from(value, 'latin1').toString(),
      })),
      queryString: [...new URLSearchParams(queryOf(request.url))].map(([name, value]) => ({ name, value })),
      postData: { mimeType: header(request, 'Content-Type') ?? '', ...content },
      bodySize: request.body.length,
    },
    response: {
      ...message,
      status,
      statusText: STATUS_CODES[status] ?? '',
      headers: [],
      content: { size: 0, mimeType: '' },
      redirectURL: '',
      bodySize: -1,
    },
    cache: {},
    timings: { send: 0, wait: durationMs, receive: 0 },
  };
}

/** What stands beside `entries` in a HAR file's `log`. */
export function harHeading(version: string): object {
  return { version: '1.2', creator: { name: 'rolchat', version } };
}
