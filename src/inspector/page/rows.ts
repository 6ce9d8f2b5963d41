import type { Summary } from '../documents.ts';

export interface Row {
  readonly delivery: Summary;
  /** Counted from the event's oldest listed delivery. */
  readonly attempt: number;
  readonly attempts: number;
  /** Stands under another attempt at the same event. */
  readonly isNested: boolean;
}

/** An event's id is known only once the signature holds, so a forgery never joins a real event. */
function eventKey({ id, route, provider, eventId }: Summary): string {
  return eventId ? `${route} ${provider} ${eventId}` : id;
}

/** A group stands where its newest real delivery does. A replay must not move it, or the next key would meet another row. */
export function rowsOf(deliveries: readonly Summary[], isGrouped: boolean): Row[] {
  const events = new Map<string, Summary[]>();
  const placed = deliveries.map((delivery) => {
    const siblings = events.get(eventKey(delivery)) ?? [];
    events.set(eventKey(delivery), siblings);
    return { delivery, siblings, later: siblings.push(delivery) - 1 };
  });
  const rowOf = (delivery: Summary, siblings: readonly Summary[], later: number, isNested: boolean): Row => ({
    delivery,
    attempt: siblings.length - later,
    attempts: siblings.length,
    isNested,
  });
  const heads = new Map(
    [...events.values()].map((siblings) => [
      siblings,
      siblings.find(({ replayOf }) => !replayOf) ?? siblings.at(-1),
    ]),
  );
  return placed.flatMap(({ delivery, siblings, later }) => {
    if (!isGrouped) return [rowOf(delivery, siblings, later, false)];
    if (heads.get(siblings) !== delivery) return [];
    // The others follow in the order that leads away from it.
    const entries = [...siblings.entries()];
    return [
      rowOf(delivery, siblings, later, false),
      ...(siblings[0] === delivery ? entries : entries.toReversed()).flatMap(([index, other]) =>
        other === delivery ? [] : rowOf(other, siblings, index, true),
      ),
    ];
  });
}
