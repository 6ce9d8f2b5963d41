import { version } from '../../../../package.json';
import { formatCurl } from '../../../capture/curl.ts';
import { harOf } from '../../../capture/har.ts';
import { formatCapture } from '../../../capture/raw-http.ts';
import { usageFailure } from '../../../core/errors.ts';
import { withoutMasked } from '../../../core/mask.ts';
import { printable } from '../../../core/text.ts';
import { count, formatBytes } from '../../../core/units.ts';
import type { RecordedDelivery } from '../../../history/delivery.ts';
import { bodyJson, deliveryJson } from '../../../history/delivery-json.ts';
import { type CommandGroup, defineCommand } from '../../command.ts';
import { EXIT } from '../../context.ts';
import { defaulted, toggle } from '../../flags/flag.ts';
import { oneOf, wholeNumber } from '../../flags/parsers.ts';
import { findDelivery, openHistory } from '../../open-history.ts';
import { confirm } from '../../prompts.ts';
import { deliveryLines, localTime, outcomeText } from '../../render/delivery.ts';
import { requestHeadLines } from '../../render/request.ts';
import { tableLines } from '../../render/table.ts';
import { filterFlags, filterOf } from './filters.ts';
import { replay } from './replay.ts';

function fullJson(delivery: RecordedDelivery): object {
  const { method, url, headers, body } = delivery.request;
  return { ...deliveryJson(delivery), request: { method, url, headers, ...bodyJson(body) } };
}

const list = defineCommand({
  name: 'list',
  summary: 'List deliveries, newest first',
  flags: { limit: defaulted('--limit <n>', 'list at most this many', wholeNumber(1), '20'), ...filterFlags },
  examples: ['rolchat history list', 'rolchat history list --outcome failed,rejected --since 2h'],

  async run(cli, options) {
    const { out } = cli.terminal;
    const deliveries = (await openHistory(cli)).list(options.limit, filterOf(options));
    const rows = deliveries.map((delivery) => [
      delivery.id,
      localTime(delivery.receivedAtMs),
      outcomeText(out, delivery),
      printable(delivery.eventType ?? delivery.reason ?? delivery.eventId ?? ''),
    ]);
    if (cli.json) cli.terminal.json({ deliveries: deliveries.map(deliveryJson) });
    else if (rows.length > 0) out.print(...tableLines(out, rows, ['Id', 'Received', 'Answer', 'Event']));
    else cli.terminal.note('No deliveries. The history fills while "rolchat listen" runs.');
    return EXIT.ok;
  },
});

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

const exportAs = defineCommand({
  name: 'export',
  summary: 'Print deliveries as raw HTTP, HAR or curl',
  argument: {
    syntax: '[id...]',
    description: 'ids, or latest; without any, those that match the filters',
    completes: ['latest'],
  },
  flags: {
    format: defaulted('--format <format>', 'write them as', oneOf(['http', 'har', 'curl']), 'http'),
    limit: defaulted('--limit <n>', 'without ids, the newest so many', wholeNumber(1), '1000'),
    ...filterFlags,
  },
  examples: [
    'rolchat history export latest > request.http',
    'rolchat history export --format har --since 1h > deliveries.har',
  ],

  async run(cli, options, words) {
    const { terminal } = cli;
    const history = await openHistory(cli);
    const ids =
      words.length > 0
        ? words
        : history
            .list(options.limit, filterOf(options))
            .map(({ id }) => id)
            .reverse();
    if (ids.length === 0)
      throw usageFailure(
        'unknown_delivery',
        'There are no deliveries to export.',
        'See what there is with: rolchat history list',
      );
    if (words.length === 0 && ids.length === options.limit)
      terminal.note(`These are the newest ${options.limit}; raise --limit for more.`);
    const deliveries = ids.map((id) => findDelivery(history, id));
    if (options.format === 'har') terminal.json(harOf(deliveries, version));
    else if (cli.json) terminal.json({ deliveries: deliveries.map(fullJson) });
    else if (options.format === 'curl')
      terminal.out.print(deliveries.map(({ request }) => formatCurl(withoutMasked(request))).join('\n\n'));
    else terminal.bytes(Buffer.concat(deliveries.map(({ request }) => formatCapture(request))));
    return EXIT.ok;
  },
});

const clear = defineCommand({
  name: 'clear',
  summary: 'Delete the history, but not the nonces and event ids',
  flags: { yes: toggle('-y, --yes', 'do not ask first') },
  examples: ['rolchat history clear --yes', 'rolchat history clear --yes --json'],

  async run(cli, { yes }) {
    const history = await openHistory(cli);
    if (!yes)
      await confirm(cli, 'Delete every stored delivery? They cannot be replayed afterwards.', '--yes');
    const cleared = history.clear();
    if (cli.json) cli.terminal.json({ cleared, deliveries: [] });
    else cli.terminal.out.print(`Deleted ${count(cleared, 'delivery', 'deliveries')}.`);
    return EXIT.ok;
  },
});

export const history: CommandGroup = {
  name: 'history',
  summary: 'Look at what listen received, and send it again',
  commands: [list, show, replay, exportAs, clear],
};
