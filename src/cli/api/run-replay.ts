import type { PlatformClient } from '../../api/platform-client.ts';
import { type EntryResult, replayDeadLetters } from '../../api/replay-dead-letters.ts';
import type { Failure } from '../../core/errors.ts';
import { printable } from '../../core/text.ts';
import { count, formatDuration } from '../../core/units.ts';
import type { Cli } from '../command.ts';
import { EXIT, type ExitCode } from '../context.ts';
import { mark } from '../render/checks.ts';
import { failureJson, failureLines } from '../render/failure.ts';
import { withSpinner } from '../spinner.ts';
import type { Connection } from './connection.ts';
import { nextCommand } from './flags.ts';

interface Run {
  readonly entries: readonly EntryResult[];
  readonly stoppedBy?: Failure;
}

export function describeReceiver(answer: number | string): string {
  return typeof answer === 'number' ? `The receiver answered ${answer}.` : `The delivery failed: ${answer}.`;
}

function printResult({ terminal: { out }, json }: Cli, entry: EntryResult, place: string): void {
  const { id, result, receiver, failure } = entry;
  const detail = failure?.message ?? (receiver === undefined ? '' : describeReceiver(receiver));
  const lead = `${mark(out, result === 'replayed' ? 'passed' : 'failed')} `;
  if (!json) out.print(...out.hanging(lead, 2, `${place}  ${id}  ${result}  ${detail}`.trimEnd()));
}

async function replayAll(cli: Cli, client: PlatformClient, ids: readonly string[]): Promise<Run> {
  const { clock, signal } = cli.context;
  const events = replayDeadLetters(client, ids, clock, signal);
  const entries: EntryResult[] = [];
  const place = (): string => `${entries.length + 1}/${ids.length}`;
  const record = (entry: EntryResult): void => {
    printResult(cli, entry, place());
    entries.push(entry);
  };
  let inFlight: string | undefined;
  try {
    for (;;) {
      const { done, value: step } = await (inFlight
        ? withSpinner(cli, `${place()}  ${inFlight}`, () => events.next())
        : events.next());
      if (done) return { entries };
      inFlight = step.event === 'sending' ? step.id : undefined;
      if (step.event === 'stopped') return { entries, stoppedBy: step.failure };
      if (step.event === 'result') record(step.entry);
      if (step.event === 'waiting')
        cli.terminal.note(`The API is limiting requests (429). Waiting ${formatDuration(step.waitMs)}.`);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
    if (inFlight) record({ id: inFlight, result: 'unknown' });
    return { entries };
  }
}

/** Replays, reports as it goes, and ends with the ids that are still to do. */
export async function runReplay(
  cli: Cli,
  { client, sandbox }: Connection,
  ids: readonly string[],
): Promise<ExitCode> {
  const { terminal } = cli;
  const { entries: tried, stoppedBy } = await replayAll(cli, client, ids);
  const entries = [
    ...tried,
    ...ids.slice(tried.length).map((id): EntryResult => ({ id, result: 'skipped' })),
  ];
  const having = (...results: EntryResult['result'][]): string[] =>
    entries.filter(({ result }) => results.includes(result)).map(({ id }) => id);
  const remaining = having('failed', 'unknown', 'skipped');
  const ok = having('replayed').length === ids.length;

  if (cli.json) {
    terminal.json({
      ok,
      entries: entries.map(({ failure, ...entry }) => ({ ...entry, error: failure && failureJson(failure) })),
      remaining,
      error: stoppedBy && failureJson(stoppedBy),
    });
  } else {
    if (stoppedBy) terminal.err.print(...failureLines(terminal.err, stoppedBy));
    const tally = `Replayed ${having('replayed').length} of ${count(ids.length, 'entry', 'entries')}.`;
    terminal.note(ids.length > 0 ? tally : 'There was nothing to replay.');
    if (having('undelivered').length > 0)
      terminal.note('An undelivered entry follows the retry rules again, and may return as a dead letter.');
    if (having('unknown').length > 0) terminal.note('An entry whose result is unknown may have been sent.');
    if (remaining.length > 0)
      terminal.note(
        `These remain; ${nextCommand('dlq replay -', sandbox !== undefined)} takes them on standard input:`,
      );
    terminal.err.print(...remaining.map(printable));
  }
  if (cli.context.signal.aborted && !ok) return EXIT.interrupted;
  return ok ? EXIT.ok : EXIT[stoppedBy?.kind ?? 'refused'];
}
