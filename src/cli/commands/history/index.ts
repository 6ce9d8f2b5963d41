import { printable } from '../../../core/text.ts';
import { formatBytes } from '../../../core/units.ts';
import { deliveryJson } from '../../../history/delivery-json.ts';
import { type CommandGroup, defineCommand } from '../../command.ts';
import { EXIT } from '../../context.ts';
import { findDelivery, openHistory } from '../../open-history.ts';
import { deliveryLines, localTime } from '../../render/delivery.ts';
import { requestHeadLines } from '../../render/request.ts';
import { clear } from './clear.ts';
import { exportDeliveries, fullJson } from './export.ts';
import { listDeliveries } from './list.ts';
import { replay } from './replay.ts';

const show = defineCommand({
  name: 'show',
  summary: "Show a delivery's request, checks and answer",
  argument: { syntax: '[id]', description: 'an id; the latest, if none is given', completes: ['latest'] },
  flags: {},
  examples: ['rolchat history show latest', 'rolchat history show dlv_1 --json'],

  async run(cli, _options, [id = 'latest']) {
    const { terminal } = cli;
    const { out } = terminal;
    const delivery = findDelivery(await openHistory(cli), id);
    const { request, receivedAtMs, from } = delivery;
    if (cli.json) terminal.json({ ...fullJson(delivery), deliveries: [deliveryJson(delivery)] });
    else {
      const origin = out.paint.dim(
        printable(
          `Received ${localTime(receivedAtMs)} from ${from}, with ${formatBytes(request.body.length)}:`,
        ),
      );
      out.print(
        ...deliveryLines(out, delivery, { isFull: true }),
        '',
        origin,
        ...requestHeadLines(out, request),
        '',
      );
      out.print(request.body.toString().split(/\r?\n/).map(printable).join('\n'));
    }
    return EXIT.ok;
  },
});

export const history: CommandGroup = {
  name: 'history',
  summary: 'Look at what listen received, and send it again',
  commands: [listDeliveries, show, replay, exportDeliveries, clear],
};
