import { usageFailure } from '../core/errors.ts';
import type { RecordedDelivery } from '../receive/delivery.ts';
import type { InspectorSource } from './source.ts';

export interface Inspector {
  readonly url: string;
  announce(delivery: RecordedDelivery): void;
  close(): Promise<void>;
}

export async function startInspector(_source: InspectorSource, _port: number): Promise<Inspector> {
  throw usageFailure('usage', 'The inspector has no page yet.', 'Leave out --inspect.');
}
