import { header, type WireRequest, withHeaders } from '../core/request.ts';
import type { Provider } from '../providers/provider.ts';

// In every scheme the digest ends the header, after any prefix or timestamp.
const HEX = /[\da-f]{64}$/;
const BASE64 = /[A-Za-z\d+/]+={0,2}$/;

export function signatureOf({ scheme }: Provider, request: WireRequest): { before: string; digest: string } {
  const value = header(request, scheme.signatureHeaders[0]) ?? '';
  const digest = HEX.exec(value)?.[0] ?? BASE64.exec(value)?.[0] ?? '';
  return { before: value.slice(0, value.length - digest.length), digest };
}

export function withSignature({ scheme }: Provider, request: WireRequest, value: string): WireRequest {
  return withHeaders(request, [[scheme.signatureHeaders[0], value]]);
}

export function editDigest(
  provider: Provider,
  request: WireRequest,
  edit: (digest: string) => string,
): WireRequest {
  const { before, digest } = signatureOf(provider, request);
  return withSignature(provider, request, before + edit(digest));
}

/** Changes a bit of the digest itself: the last character of base64 has spare bits, which decoders ignore. */
export function flipBit(digest: string, end: 'first' | 'last'): string {
  const encoding = /^[\da-f]+$/.test(digest) ? 'hex' : 'base64';
  const bytes = Buffer.from(digest, encoding);
  const index = end === 'first' ? 0 : bytes.length - 1;
  bytes.writeUInt8(bytes.readUInt8(index) ^ (end === 'first' ? 0x10 : 0x01), index);
  return bytes.toString(encoding);
}
