import { STATUS_CODES } from 'node:http';
import { type Answer, isSuccess } from '../../core/answer.ts';
import { header } from '../../core/request.ts';
import { printable, shorten } from '../../core/text.ts';
import { formatBytes, formatDuration } from '../../core/units.ts';
import type { Provider } from '../../providers/provider.ts';
import type { NextStep } from '../../send/retry.ts';
import type { Channel } from './terminal.ts';

const EXCERPT_LINES = 8;
const EXCERPT_BYTES = 1000;

export function statusText(status: number): string {
  return `${status} ${STATUS_CODES[status] ?? ''}`.trim();
}

export function answerSummary({ paint }: Channel, answer: Answer): string {
  const time = paint.dim(formatDuration(answer.durationMs));
  if ('error' in answer) return `${paint.red(printable(answer.error.message))}  ${time}`;
  return `${(isSuccess(answer.status) ? paint.green : paint.red)(statusText(answer.status))}  ${time}`;
}

/** The start of a response's body, and where a redirect pointed. */
export function answerBodyLines(out: Channel, answer: Answer, margin: number): string[] {
  if ('error' in answer) return [];
  const text = answer.body.toString('utf8', 0, EXCERPT_BYTES).trim();
  const all = text === '' ? [] : text.split(/\r?\n/);
  const lines = all.slice(0, EXCERPT_LINES);
  if (all.length > EXCERPT_LINES || answer.body.length > EXCERPT_BYTES)
    lines.push(`… ${formatBytes(answer.body.length)} in all`);
  const location = header(answer, 'Location');
  if (location && answer.status >= 300 && answer.status < 400)
    lines.unshift(`Redirect to ${shorten(location, 200)}, not followed.`);
  return lines.flatMap((line) => out.indented(margin, line));
}

export function describeStep(provider: Provider, step: NextStep): string {
  if (step.action === 'done') return 'done';
  const assumed = step.assumed ? ' (our assumption: no rule is published for this status)' : '';
  if (step.action === 'retry') return `retry in ${formatDuration(step.waitMs)}${assumed}`;
  return `${provider.retry?.deadEnd}, as ${step.reason}${assumed}`;
}
