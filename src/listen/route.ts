import type { AddressFilter } from '../core/address.ts';
import type { Receiver } from '../receive/receiver.ts';

/** One sender's way in. */
export interface Route {
  /** Without it, any path is taken. */
  readonly path?: string;
  /** What its event ids belong to. */
  readonly scope: string;
  readonly receiver: Receiver;
  readonly maxBodyBytes: number;
  readonly publicUrl?: string;
  readonly isAllowed?: AddressFilter;
}
