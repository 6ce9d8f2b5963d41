import type { AttemptRecord, AuditEntry, Timeline } from '../../../api/sandbox-routes.ts';
import { printable } from '../../../core/text.ts';
import { formatDuration } from '../../../core/units.ts';
import { PLATFORMS } from '../../../providers/platform-rules.ts';
import { localTime } from '../../render/delivery.ts';
import { tableLines } from '../../render/table.ts';
import type { Channel } from '../../render/terminal.ts';

function nextWords({ next, provider }: AttemptRecord): string {
  if (next.action !== 'dead')
    return next.action === 'done' ? 'done' : `retry in ${formatDuration(next.waitMs ?? 0)}`;
  const isKept = PLATFORMS.some(
    ({ providerId, keepsDeadLetters }) => providerId === provider && keepsDeadLetters,
  );
  return next.reason === undefined ? 'not retried' : `${isKept ? 'dead letter' : 'given up'}: ${next.reason}`;
}

/** `before` is the attempt above it, whose event is not named again. */
export function attemptLines(out: Channel, record: AttemptRecord, before?: AttemptRecord): string[] {
  const { bold, dim, green, red } = out.paint;
  const { type, eventId, endpointId, attempt, status, error, next } = record;
  const isSameJob = before?.eventId === eventId && before.endpointId === endpointId;
  const heading = isSameJob
    ? []
    : [`${bold(printable(type))}  ${printable(eventId)}  ${dim(`to ${endpointId}`)}`];
  const answer = (next.action === 'done' ? green : red)(printable(String(status ?? error)));
  const cells = [dim(`  ${localTime(record.atMs)}`), `#${attempt}`, answer, nextWords(record)];
  return [...heading, ...tableLines(out, [cells])];
}

export function auditLines(out: Channel, { atMs, summary, notified }: AuditEntry): string[] {
  const text = notified ? `${summary} Notice to the ${notified}: recorded here, not sent.` : summary;
  return out.hanging(`${out.paint.dim(localTime(atMs))}  `, 21, text, out.paint.yellow);
}

export function timelineLines(out: Channel, { attempts, audit }: Timeline): string[] {
  const entries = [...attempts, ...audit].sort((left, right) => left.atMs - right.atMs);
  return entries.flatMap((entry, index) => {
    const before = entries[index - 1];
    return 'action' in entry
      ? auditLines(out, entry)
      : attemptLines(out, entry, before && 'attempt' in before ? before : undefined);
  });
}
