import type { Answer } from '../../../core/answer.ts';
import { printable } from '../../../core/text.ts';
import { count } from '../../../core/units.ts';
import type { RecordedDelivery } from '../../../history/delivery.ts';
import type { History, HistoryFilter } from '../../../storage/history.ts';
import type { Cli } from '../../command.ts';
import { answerBodyLines, answerSummary } from '../../render/answer.ts';

export function printReplay(
  { terminal }: Cli,
  { id, eventType, eventId }: RecordedDelivery,
  answer: Answer | undefined,
): void {
  const { out } = terminal;
  out.print(printable([id, eventType, eventId].filter(Boolean).join('  ')));
  if (answer) out.print(`  ${answerSummary(out, answer)}`, ...answerBodyLines(out, answer, 4));
  if (answer && 'body' in answer && answer.body.includes('"outcome":"duplicate"')) {
    terminal.note(
      'The listener has processed this event already. Add --new-id, or send it straight to your app with --to.',
    );
  }
}

/** After a wrong secret, these are the very deliveries that someone hopes to recover. */
export function noteRejected({ terminal }: Cli, history: History, { sinceMs, untilMs }: HistoryFilter): void {
  // Nothing is read from an unverified body, so these have no type to filter by.
  const rejected = history.count({ outcomes: ['rejected'], sinceMs, untilMs });
  if (rejected === 0) return;
  terminal.suggest(
    `Left out: ${count(rejected, 'delivery', 'deliveries')} that the listener rejected, and that may be forged. To look:`,
    'rolchat history list --outcome rejected',
  );
}
