import { type Header, headerValues, pathOf, type WireRequest } from '../core/request.ts';
import type { AddressFilter } from '../http/address.ts';

export interface Refusal {
  readonly status: number;
  readonly reason: string;
}

export interface Gate {
  readonly isAllowed?: AddressFilter;
  readonly trustsProxy?: boolean;
  /** Without it, any path is taken. */
  readonly path?: string;
  readonly methods: readonly string[];
}

/** What can be refused before a byte of the body is read. The source comes first, so strangers learn nothing. */
export function refusalAt(
  gate: Gate,
  from: string,
  { method, url }: Omit<WireRequest, 'body'>,
): Refusal | undefined {
  if (gate.isAllowed && !gate.isAllowed(from))
    return { status: 403, reason: `${from} is not an allowed source` };
  if (gate.path !== undefined && pathOf(url) !== gate.path)
    return { status: 404, reason: 'no webhooks are taken at this path' };
  if (!gate.methods.includes(method))
    return { status: 405, reason: `webhooks come by ${gate.methods.join(' or ')}` };
  return undefined;
}

/** Only the last address in X-Forwarded-For is the proxy's own word; the client may have written the others. */
export function clientAddress({ trustsProxy }: Gate, peer: string, headers: readonly Header[]): string {
  const forwarded = trustsProxy
    ? headerValues({ headers }, 'X-Forwarded-For').at(-1)?.split(',').at(-1)?.trim()
    : undefined;
  return forwarded === undefined
    ? peer
    : forwarded.replace(/^\[(.*)\](:\d+)?$|^([\d.]+):\d+$/, '$1$3').slice(0, 64);
}
