import { pathOf, type WireRequest } from '../core/request.ts';
import type { AddressFilter } from '../http/address.ts';

export interface Refusal {
  readonly status: number;
  readonly reason: string;
}

export interface Gate {
  readonly isAllowed?: AddressFilter;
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
