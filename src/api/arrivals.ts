import type { Clock } from '../core/clock.ts';
import { header } from '../core/request.ts';
import type { RecordedDelivery } from '../history/delivery.ts';
import { rolchat } from '../providers/rolchat.ts';

const POLL_MS = 50;

/** Counts of deliveries, as `--watch` reports them. */
export interface Observed {
  arrived: number;
  /** The listener took the event, and so did its app if it has one. */
  accepted: number;
  /** Those of `accepted` that an app answered. */
  acceptedByApp: number;
  duplicate: number;
  filtered: number;
  failed: number;
  rejected: number;
}

export function isGood({ outcome }: RecordedDelivery): boolean {
  return outcome === 'accepted' || outcome === 'queued' || outcome === 'duplicate';
}

/** A rejected delivery has only its header's word for it. */
export function claimedEventId({ eventId, request }: RecordedDelivery): string | undefined {
  return eventId ?? header(request, rolchat.eventId?.header?.[0] ?? '');
}

/** What reaches the local listener from RolChat while we ask the API for deliveries. */
export class Arrivals {
  readonly observed: Observed = {
    arrived: 0,
    accepted: 0,
    acceptedByApp: 0,
    duplicate: 0,
    filtered: 0,
    failed: 0,
    rejected: 0,
  };
  /** The events that came to a good end. */
  readonly goodEvents = new Set<string>();
  failuresInARow = 0;

  constructor(
    /** Gives the deliveries that have ended since it was last called. */
    private readonly readNew: () => RecordedDelivery[],
    private readonly clock: Clock,
    /** How long silence may last before we stop waiting. */
    readonly patienceMs: number,
  ) {}

  look(): RecordedDelivery[] {
    const deliveries = this.readNew().filter(
      (delivery) => delivery.provider === rolchat.id && !delivery.replayOf && claimedEventId(delivery),
    );
    for (const delivery of deliveries) {
      const { outcome, app, id, eventId = id } = delivery;
      this.observed.arrived += 1;
      if (outcome !== 'handshake' && outcome !== 'pending')
        this.observed[outcome === 'queued' ? 'accepted' : outcome] += 1;
      if (outcome === 'accepted' && app) this.observed.acceptedByApp += 1;
      if (isGood(delivery)) this.goodEvents.add(eventId);
      this.failuresInARow = outcome === 'failed' || outcome === 'rejected' ? this.failuresInARow + 1 : 0;
    }
    return deliveries;
  }

  /** Resolves with `false` if nothing more has arrived within our patience. */
  async until(isEnough: (latest: RecordedDelivery[]) => boolean, signal: AbortSignal): Promise<boolean> {
    let giveUpAt = this.clock.now() + this.patienceMs;
    for (let latest = this.look(); !isEnough(latest); latest = this.look()) {
      if (latest.length > 0) giveUpAt = this.clock.now() + this.patienceMs;
      if (this.clock.now() >= giveUpAt) return false;
      await this.clock.sleep(POLL_MS, signal);
    }
    return true;
  }

  /** The first delivery of this event; or the first of any, where the API did not name one. */
  async first(eventId: string | undefined, signal: AbortSignal): Promise<RecordedDelivery | undefined> {
    const giveUpAt = this.clock.now() + this.patienceMs;
    let found: RecordedDelivery | undefined;
    await this.until((latest) => {
      found = latest.find((delivery) => eventId === undefined || claimedEventId(delivery) === eventId);
      return found !== undefined || this.clock.now() >= giveUpAt;
    }, signal);
    return found;
  }
}
