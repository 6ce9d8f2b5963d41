import { basename } from 'node:path';
import { printable } from '../../../core/text.ts';
import type { RecordedDelivery } from '../../../history/delivery.ts';
import { deliveryJson } from '../../../history/delivery-json.ts';
import type { Cli } from '../../command.ts';
import { defineCommand } from '../../command.ts';
import { defaulted } from '../../flags/flag.ts';
import { wholeNumber } from '../../flags/parsers.ts';
import { openHistory } from '../../open-history.ts';
import { localTime, outcomeText } from '../../render/delivery.ts';
import { JsonList, writeInTurn } from '../../render/streaming.ts';
import { tableLines } from '../../render/table.ts';
import { filterFlags, filterOf, isFiltered, noteOthers } from './filters.ts';
import { Reading } from './read-all.ts';

const PAGE_ROWS = 200;
const HEADINGS = ['Id', 'Received', 'Route', 'Answer', 'Event'];

function* pagesOf<Item>(items: Iterable<Item>): Generator<Item[]> {
  let page: Item[] = [];
  for (const item of items) {
    if (page.push(item) < PAGE_ROWS) continue;
    yield page;
    page = [];
  }
  if (page.length > 0) yield page;
}

function rowOf({ terminal: { out }, project }: Cli, delivery: RecordedDelivery): string[] {
  const elsewhere =
    delivery.project && delivery.project !== project ? ` (${basename(delivery.project)})` : '';
  return [
    delivery.id,
    localTime(delivery.receivedAtMs),
    printable((delivery.route ?? '-') + elsewhere),
    outcomeText(out, delivery),
    printable(delivery.eventType ?? delivery.reason ?? delivery.eventId ?? ''),
  ];
}

export const listDeliveries = defineCommand({
  name: 'list',
  summary: 'List deliveries, newest first',
  flags: { limit: defaulted('--limit <n>', 'list at most this many', wholeNumber(1), '20'), ...filterFlags },
  examples: ['rolchat history list', 'rolchat history list --outcome failed,rejected --since 2h'],

  async run(cli, options) {
    const { terminal } = cli;
    const history = await openHistory(cli, options);
    const reading = new Reading(cli, history);
    const json = cli.json ? new JsonList(cli, ['deliveries']) : undefined;
    const sequences = history.sequences(filterOf(options), 'newest', options.limit);
    for (const page of pagesOf(reading.of(sequences, { withBody: false }))) {
      const table = (): string[] =>
        tableLines(
          terminal.out,
          page.map((delivery) => rowOf(cli, delivery)),
          reading.count === page.length ? HEADINGS : undefined,
        );
      if (!(await (json?.add(...page.map(deliveryJson)) ?? writeInTurn(cli, `${table().join('\n')}\n`))))
        break;
    }
    json?.end({ otherProjects: history.countOthers() });
    if (!json && reading.count === 0)
      terminal.note(
        isFiltered(options)
          ? 'No delivery matches.'
          : 'No deliveries. The history fills while "rolchat listen" runs.',
      );
    if (!json) noteOthers(cli, history);
    return reading.exitCode();
  },
});
