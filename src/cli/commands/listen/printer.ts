import { count, MB } from '../../../core/units.ts';
import type { RecordedDelivery } from '../../../history/delivery.ts';
import { deliveryJson } from '../../../history/delivery-json.ts';
import type { Cli } from '../../command.ts';
import { deliveryLines } from '../../render/delivery.ts';
import type { Channel } from '../../render/terminal.ts';

const MAX_UNREAD_BYTES = 4 * MB;

export const isBehind = ({ stream }: Channel): boolean => stream.writableLength > MAX_UNREAD_BYTES;

/** Prints deliveries. When the reader falls behind, lines are dropped and counted: receiving must not wait for it. */
export function deliveryPrinter(
  { terminal, json }: Cli,
  verifyLine?: (id: string) => string,
): (delivery: RecordedDelivery) => void {
  const { out } = terminal;
  let dropped = 0;

  function reportDropped(): void {
    if (json) terminal.jsonLine({ event: 'dropped', count: dropped });
    else
      out.print(
        '',
        `${count(dropped, 'delivery', 'deliveries')} came faster than this output was read. See: rolchat history list`,
      );
    dropped = 0;
  }

  return (delivery) => {
    if (dropped > 0 || isBehind(out)) {
      if (dropped++ === 0) out.stream.once('drain', reportDropped);
    } else if (json) terminal.jsonLine({ event: 'delivery', ...deliveryJson(delivery) });
    else out.print('', ...deliveryLines(out, delivery, { verifyLine }));
  };
}
