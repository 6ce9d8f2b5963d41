import type { RecordedDelivery } from '../history/delivery.ts';
import type { Provider } from '../providers/provider.ts';

export interface ReplayChanges {
  /** Replaces the body. */
  readonly body?: Buffer;
  readonly newId: boolean;
  /** The user has confirmed that a request which failed verification is to get a real signature. */
  readonly signRejected: boolean;
}

/** All that the inspector may know of the listener. It holds no secrets, and its deliveries are masked. */
export interface InspectorSource {
  readonly listenerUrl: string;
  readonly providers: readonly Provider[];
  /** A command line that would bring a first delivery. */
  readonly triggerLine: string;
  /** Newest first, and without bodies. */
  list(limit: number): RecordedDelivery[];
  find(id: string): RecordedDelivery | undefined;
  /** Signs anew and runs it through the listener, past deduplication. Throws a `Failure` for what it will not do. */
  replay(id: string, changes: ReplayChanges): Promise<RecordedDelivery>;
}
