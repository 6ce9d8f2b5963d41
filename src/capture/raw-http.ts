import { isUtf8 } from 'node:buffer';
import { type Failure, usageFailure } from '../core/errors.ts';
import {
  HEADER_NAME,
  type Header,
  header,
  headerValues,
  pathAndQuery,
  type WireRequest,
  withoutHopHeaders,
} from '../core/request.ts';
import { guessScheme } from '../core/target.ts';
import { quoted } from '../core/text.ts';
import { count, formatBytes, KB } from '../core/units.ts';

const MAX_HEAD_BYTES = 256 * KB;
const REQUEST_LINE = /^([A-Z]+) +(\/\S*|https?:\/\/\S+)(?: +HTTP\/[\d.]+)? *$/;

export interface Capture {
  readonly request: WireRequest;
  /** All that follows the headers, where Content-Length says that the body ends sooner. */
  readonly remainder?: Buffer;
  readonly notes: readonly string[];
}

function invalidCapture(problem: string): Failure {
  const hint = 'A capture is header lines, an empty line, then the body.';
  return usageFailure('invalid_capture', `This is not an HTTP capture: ${problem}.`, hint);
}

export function parseHeaderLine(line: string): Header | undefined {
  const colon = line.indexOf(':', 1);
  const name = line.slice(0, colon);
  if (colon < 0 || !HEADER_NAME.test(name.replace(/^:/, ''))) return undefined;
  return [name, line.slice(colon + 1).replace(/^[ \t]+|(?<![ \t])[ \t]+$/g, '')];
}

/** `undefined` when the bytes are not chunks: many tools join them and leave the header in. */
function joinChunks(bytes: Buffer): Buffer | undefined {
  const text = bytes.toString('latin1');
  const sizeLine = /(?:\r?\n)?([\da-f]{1,8})(?:;[^\n]*)?(?:\r?\n|$)/iy;
  const chunks: Buffer[] = [];
  for (let line = sizeLine.exec(text); line; line = sizeLine.exec(text)) {
    const size = Number.parseInt(line[1] ?? '', 16);
    if (size === 0) return Buffer.concat(chunks);
    chunks.push(bytes.subarray(sizeLine.lastIndex, sizeLine.lastIndex + size));
    sizeLine.lastIndex += size;
  }
  return undefined;
}

function withBody(head: Omit<WireRequest, 'body'>, rest: Buffer): Capture {
  const joined = /chunked/i.test(header(head, 'Transfer-Encoding') ?? '') ? joinChunks(rest) : undefined;
  const [declared, ...others] = new Set(headerValues(head, 'Content-Length'));
  if (joined || declared === undefined) return { request: { ...head, body: joined ?? rest }, notes: [] };
  if (others.length > 0 || !/^\d+$/.test(declared))
    throw invalidCapture('its Content-Length is not one whole number');

  const length = Number(declared);
  const request = { ...head, body: rest.subarray(0, length) };
  // An editor's final newline is too usual to mention.
  const agrees = length <= rest.length && /^(\r?\n){0,2}$/.test(rest.toString('latin1', length, length + 5));
  const notes = agrees
    ? []
    : [`Content-Length is ${length}, but the capture holds ${count(rest.length, 'byte')} after its headers.`];
  return { request, remainder: length < rest.length ? rest : undefined, notes };
}

/** Reads a raw request as tools and editors save it: CRLF or LF, with or without its request line or a BOM. */
export function parseCapture(bytes: Buffer): Capture {
  const text = bytes.toString('latin1', 0, MAX_HEAD_BYTES);
  const start = /^(?:\xef\xbb\xbf)?\s*/.exec(text)?.[0].length ?? 0;
  if (start === bytes.length) throw invalidCapture('it is empty');
  const gap = /\r?\n[ \t]*\r?\n/.exec(text.slice(start));
  if (!gap && bytes.length > MAX_HEAD_BYTES)
    throw invalidCapture(`its headers do not end within ${formatBytes(MAX_HEAD_BYTES)}`);

  const lines = text
    .slice(start, gap ? start + gap.index : undefined)
    .trimEnd()
    .split(/\r?\n/);
  const [, method, target] = REQUEST_LINE.exec(lines[0] ?? '') ?? [];
  const all = lines.slice(method ? 1 : 0).map((line) => {
    const parsed = line.includes('\r') ? undefined : parseHeaderLine(line);
    if (parsed) return parsed;
    if (!isUtf8(Buffer.from(line, 'latin1')))
      throw invalidCapture('it is UTF-16 or another encoding, and must be saved as UTF-8');
    throw invalidCapture(
      line.includes('\r')
        ? 'its lines end with CR alone'
        : // Only its first word: the rest may be a credential.
          `the line that starts ${quoted(Buffer.from(/^\s*\S{0,8}/.exec(line)?.[0] ?? '', 'latin1').toString())} is not a "Name: value" line`,
    );
  });

  // Browsers show HTTP/2 requests with these in place of a request line.
  const pseudo = (name: string): string | undefined => header({ headers: all }, name);
  const path = target ?? pseudo(':path') ?? '/';
  const host = pseudo('Host') ?? pseudo(':authority');
  const head = {
    method: method ?? pseudo(':method') ?? 'POST',
    url: host && path.startsWith('/') ? guessScheme(host + path) : path,
    headers: all.filter(([name]) => !name.startsWith(':')),
  };
  return withBody(head, gap ? bytes.subarray(start + gap.index + gap[0].length) : Buffer.alloc(0));
}

export function formatCapture(request: WireRequest): Buffer {
  const path = pathAndQuery(request.url);
  const host = /^https?:\/\/(?:[^/?#]*@)?([^/?#]+)/i.exec(request.url)?.[1];
  // The full URL goes on the request line only where a reader could not rebuild it.
  const target = host && guessScheme(host + path) !== request.url ? request.url : path;
  const lines = [
    `${request.method} ${target} HTTP/1.1`,
    ...(host ? [`Host: ${host}`] : []),
    ...withoutHopHeaders(request).headers.map(([name, value]) => `${name}: ${value}`),
    `Content-Length: ${request.body.length}`,
  ];
  return Buffer.concat([Buffer.from(`${lines.join('\r\n')}\r\n\r\n`, 'latin1'), request.body]);
}
