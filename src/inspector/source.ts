import type { RecordedDelivery } from '../history/delivery.ts';
import type { ReplayChoice } from '../listen/replay.ts';
import type { Provider } from '../providers/provider.ts';

export type ReplayWish = Pick<ReplayChoice, 'body' | 'newId' | 'signRejected'>;

/** All that the inspector may know of the listener. It holds no secrets, and its deliveries are masked. */
export interface InspectorSource {
  readonly listenerUrl: string;
  readonly providers: readonly Provider[];
  /** A command line that would bring a first delivery. */
  readonly triggerLine: string;
  /** Newest first, and without bodies. */
  list(limit: number): RecordedDelivery[];
  /** How many deliveries of other projects the list leaves out. */
  countOthers(): number;
  find(id: string): RecordedDelivery | undefined;
  /** Signs anew and runs it through the listener, past deduplication. Throws a `Failure` for what it will not do. */
  replay(id: string, changes: ReplayWish): Promise<RecordedDelivery>;
}
