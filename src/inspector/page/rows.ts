import type { Summary } from '../documents.ts';

export interface Filter {
  readonly text: string;
  /** Empty for any. */
  readonly outcome: string;
  readonly isGrouped: boolean;
}

export interface Row {
  readonly delivery: Summary;
  /** Counted from the event's oldest listed delivery, whatever the filter hides. */
  readonly attempt: number;
  readonly attempts: number;
  /** Stands under a later attempt at the same event. */
  readonly isNested: boolean;
}

function matches(delivery: Summary, outcome: string, words: readonly string[]): boolean {
  if (outcome && delivery.outcome !== outcome) return false;
  if (words.length === 0) return true;
  const { id, eventType, eventId, provider, method, path, status, reason } = delivery;
  const text = [id, eventType, eventId, provider, method, path, status, reason].join(' ').toLowerCase();
  return words.every((word) => text.includes(word));
}

/** An event's id is known only once the signature holds, so a forgery never joins a real event. */
function eventKey({ id, route, provider, eventId }: Summary): string {
  return eventId ? `${route} ${provider} ${eventId}` : id;
}

export function rowsOf(deliveries: readonly Summary[], { text, outcome, isGrouped }: Filter): Row[] {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const events = new Map<string, Summary[]>();
  const placed = deliveries.map((delivery) => {
    const key = eventKey(delivery);
    const siblings = events.get(key) ?? [];
    events.set(key, siblings);
    return { delivery, siblings, later: siblings.push(delivery) - 1 };
  });
  const shown = placed.filter(({ delivery }) => matches(delivery, outcome, words));
  const groups = new Map<object, Row[]>();
  for (const { delivery, siblings, later } of shown) {
    const key = isGrouped ? siblings : delivery;
    const group = groups.get(key) ?? [];
    groups.set(key, group);
    const attempts = siblings.length;
    group.push({ delivery, attempt: attempts - later, attempts, isNested: group.length > 0 });
  }
  return [...groups.values()].flat();
}
