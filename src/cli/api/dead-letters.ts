import type { SandboxClient } from '../../api/sandbox-client.ts';
import type { DeadLetter, DeadLetterList } from '../../api/sandbox-routes.ts';
import { rfc3339 } from '../../core/clock.ts';
import { usageFailure } from '../../core/errors.ts';
import { formatDuration } from '../../core/units.ts';
import { ROLCHAT_DEDUPE_MS } from '../../providers/rolchat.ts';
import { WHERE_DEAD_LETTERS_ARE } from '../../providers/secret-management.ts';
import type { Cli } from '../command.ts';
import { list, type OptionsOf, optional } from '../flags/flag.ts';
import { duration, someText, time } from '../flags/parsers.ts';

export const filterFlags = {
  since: optional('--since <time>', 'only entries that went dead since then; 2h means -2h', {
    takes: time.takes,
    parse: (text, nowMs) => time.parse(duration.parse(text, nowMs) ? `-${text}` : text, nowMs),
  }),
  type: list('--type <type>', 'only entries of this event type', someText),
};

export function requireSandbox({ sandbox }: { readonly sandbox: boolean }, what: string): void {
  if (sandbox) return;
  throw usageFailure(
    'no_dead_letter_list',
    `${what} needs a list of dead letters. RolChat publishes no such route; only the sandbox has one (--sandbox).`,
    `Find the ids under ${WHERE_DEAD_LETTERS_ARE}, then run: rolchat dlq replay <entry-id>`,
  );
}

export async function listDeadLetters(
  cli: Cli,
  sandbox: SandboxClient,
  { type }: OptionsOf<typeof filterFlags>,
): Promise<DeadLetterList> {
  const { nowMs, entries } = await sandbox.call<DeadLetterList>('GET', '/dead-letters');
  // An offset counts from the sandbox's clock, which may be days ahead of ours.
  const since = cli.setting(filterFlags.since).words.at(-1);
  const sinceMs = since === undefined ? 0 : Number(filterFlags.since.parser?.parse(since, nowMs));
  const isWanted = (entry: DeadLetter): boolean =>
    entry.deadAtMs >= sinceMs && (type.length === 0 || type.includes(entry.type));
  return { nowMs, entries: entries.filter(isWanted) };
}

function outlivesDedupe(entry: DeadLetter, nowMs: number): boolean {
  return nowMs - entry.createdAtMs > ROLCHAT_DEDUPE_MS;
}

export const DEDUPE_RISK = `A receiver remembers event ids for ${formatDuration(ROLCHAT_DEDUPE_MS)}, so it may process an older event twice.`;

export function warnOfOldEntries({ terminal }: Cli, { nowMs, entries }: DeadLetterList): void {
  const old = entries.filter((entry) => outlivesDedupe(entry, nowMs));
  const ages = old.map(({ id, createdAtMs }) => `${id} is ${formatDuration(nowMs - createdAtMs)} old`);
  if (old.length > 0) terminal.warn(`${ages.join(', ')}. ${DEDUPE_RISK}`);
}

export function deadLetterJson(entry: DeadLetter, nowMs: number): object {
  const { id, provider, endpointId, eventId, type, reason } = entry;
  const times = { createdAt: rfc3339(entry.createdAtMs), deadAt: rfc3339(entry.deadAtMs) };
  return {
    id,
    provider,
    endpointId,
    eventId,
    type,
    reason,
    ...times,
    olderThanDedupe: outlivesDedupe(entry, nowMs),
  };
}

export function deadLetterCells({ id, type, deadAtMs, reason }: DeadLetter, nowMs: number): string[] {
  return [id, type, `${formatDuration(Math.max(nowMs - deadAtMs, 0))} ago`, reason];
}
