import { printable } from '../../core/text.ts';
import { deliveryJson } from '../../receive/delivery-json.ts';
import { type CommandGroup, defineCommand } from '../command.ts';
import { EXIT } from '../context.ts';
import { defaulted } from '../flags/flag.ts';
import { wholeNumber } from '../flags/parsers.ts';
import { openHistory } from '../open-history.ts';
import { localTime, outcomeText } from '../render/delivery.ts';
import { tableLines } from '../render/table.ts';

const list = defineCommand({
  name: 'list',
  summary: 'List deliveries, newest first',
  flags: { limit: defaulted('--limit <n>', 'list at most this many', wholeNumber(1), '20') },
  examples: ['rolchat history list', 'rolchat history list --limit 100 --json'],

  async run(cli, options) {
    const { terminal } = cli;
    const deliveries = (await openHistory(cli)).list(options.limit);
    if (cli.json) terminal.json({ deliveries: deliveries.map(deliveryJson) });
    else {
      const rows = deliveries.map((delivery) => [
        delivery.id,
        localTime(delivery.receivedAtMs),
        outcomeText(terminal.out, delivery),
        printable(delivery.eventType ?? delivery.reason ?? ''),
      ]);
      terminal.out.print(...tableLines(terminal.out, rows, ['Id', 'Received', 'Answer', 'Event']));
    }
    return EXIT.ok;
  },
});

export const history: CommandGroup = {
  name: 'history',
  summary: 'Look at what listen received, and send it again',
  commands: [list],
};
