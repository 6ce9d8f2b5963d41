import { pathSegment } from '../../api/platform-client.ts';
import type { DeadLetterDetails, DeadLetterList } from '../../api/sandbox-routes.ts';
import { rfc3339 } from '../../core/clock.ts';
import { usageFailure } from '../../core/errors.ts';
import { printable } from '../../core/text.ts';
import { count } from '../../core/units.ts';
import { connectToApi } from '../api/connection.ts';
import {
  DEDUPE_RISK,
  deadLetterCells,
  deadLetterJson,
  filterFlags,
  listDeadLetters,
  requireSandbox,
  warnOfOldEntries,
  warnOfUnknownIds,
} from '../api/dead-letters.ts';
import { apiFlags, yesFlag } from '../api/flags.ts';
import { runReplay } from '../api/run-replay.ts';
import { type Cli, type CommandGroup, defineCommand } from '../command.ts';
import { EXIT } from '../context.ts';
import { readText } from '../files.ts';
import { toggle } from '../flags/flag.ts';
import { confirm, pick } from '../prompts.ts';
import { tableLines } from '../render/table.ts';
import { connectToSandbox } from '../sandbox/connect.ts';

/** `undefined` when no ids were named, and none were piped in. All are checked before any is sent. */
async function givenIds({ context }: Cli, words: readonly string[]): Promise<string[] | undefined> {
  const readsInput = words.includes('-') || (words.length === 0 && !context.stdin.isTTY);
  const piped = readsInput ? (await readText(context, '-')).split(/\s+/).filter(Boolean) : [];
  const ids = [
    ...new Set(words.length === 0 ? piped : words.flatMap((word) => (word === '-' ? piped : word))),
  ];
  // What a failed export leaves must not pass for a finished recovery.
  if (words.length > 0 && ids.length === 0)
    throw usageFailure(
      'no_entries',
      'Standard input held no entry ids.',
      'Check the file, or the command that feeds it.',
    );
  for (const id of ids) pathSegment(id);
  return ids.length > 0 ? ids : undefined;
}

async function chosenIds(cli: Cli, { entries, nowMs }: DeadLetterList, takesAll: boolean): Promise<string[]> {
  if (takesAll || entries.length === 0) return entries.map(({ id }) => id);
  const choices = entries.map((entry) => ({
    value: entry.id,
    label: deadLetterCells(entry, nowMs).join('  '),
  }));
  return pick(cli, 'Which entries should be replayed?', choices, 'entry ids, or --all');
}

const replay = defineCommand({
  name: 'replay',
  summary: 'Have the platform send dead letters again',
  argument: {
    syntax: '[entry-id...]',
    description: 'the entries, or - to read their ids from standard input',
  },
  flags: {
    all: toggle('--all', 'every dead letter (sandbox only)'),
    ...filterFlags,
    dryRun: toggle('--dry-run', 'print what would be replayed, and send nothing'),
    yes: yesFlag,
    ...apiFlags,
  },
  examples: [
    'rolchat dlq replay dlq_123 dlq_124',
    'rolchat dlq replay - < ids.txt',
    'rolchat dlq replay --sandbox --all --since 2h',
  ],

  async run(cli, options, words) {
    const { terminal } = cli;
    const given = options.all && words.length === 0 ? undefined : await givenIds(cli, words);
    if (given && (options.all || options.since !== undefined || options.type.length > 0))
      throw usageFailure(
        'conflicting_flags',
        '--all, --since and --type do not go with entry ids.',
        'Keep one or the other.',
      );
    if (!given) requireSandbox(options, options.all ? '--all' : 'No entry id was given, and choosing one');
    if (!given && !options.all && !cli.context.stdin.isTTY)
      throw usageFailure(
        'no_entries',
        'No entry id was given.',
        'Name the entries, pipe their ids in, or pass --all.',
      );

    const connection = await connectToApi(cli, options);
    const { sandbox, description } = connection;
    const known = sandbox && (await listDeadLetters(cli, sandbox, options));
    const ids = given ?? (known ? await chosenIds(cli, known, options.all) : []);
    if (known)
      warnOfOldEntries(cli, { ...known, entries: known.entries.filter(({ id }) => ids.includes(id)) });
    else terminal.note(`The API does not tell an entry's age. ${DEDUPE_RISK}`);

    const what = `${count(ids.length, 'entry', 'entries')} of ${description}`;
    if (options.dryRun) {
      if (known) warnOfUnknownIds(cli, known, ids);
      terminal.note(`Would replay ${what}. Nothing was sent.`);
      if (cli.json) terminal.json({ dryRun: true, entries: ids.map((id) => ({ id, result: 'planned' })) });
      else terminal.out.print(...ids.map(printable));
      return EXIT.ok;
    }
    if (options.all && !options.yes && ids.length > 0) await confirm(cli, `Replay ${what}?`, '--yes');
    return runReplay(cli, connection, ids);
  },
});

const list = defineCommand({
  name: 'list',
  summary: 'List dead letters, oldest first (sandbox only)',
  flags: { ...filterFlags, ...apiFlags },
  examples: ['rolchat dlq list --sandbox', 'rolchat dlq list --sandbox --type conversation.created'],

  async run(cli, options) {
    const { terminal } = cli;
    requireSandbox(options, '"dlq list"');
    const { entries, nowMs } = await listDeadLetters(cli, await connectToSandbox(cli), options);
    const rows = entries.map((entry) => deadLetterCells(entry, nowMs).map(printable));
    if (cli.json) terminal.json({ entries: entries.map((entry) => deadLetterJson(entry, nowMs)) });
    else if (rows.length === 0) terminal.note('No dead letters were found.');
    else terminal.out.print(...tableLines(terminal.out, rows, ['Id', 'Type', 'Dead', 'Reason']));
    warnOfOldEntries(cli, { entries, nowMs });
    return EXIT.ok;
  },
});

const show = defineCommand({
  name: 'show',
  summary: 'Show a dead letter, with its attempts and body (sandbox only)',
  argument: { syntax: '<entry-id>', description: 'the entry' },
  flags: apiFlags,
  examples: ['rolchat dlq show dlq_123 --sandbox', 'rolchat dlq show dlq_123 --sandbox --json'],

  async run(cli, options, [id = '']) {
    const { terminal } = cli;
    requireSandbox(options, '"dlq show"');
    const sandbox = await connectToSandbox(cli);
    const entry = await sandbox.call<DeadLetterDetails>('GET', `/dead-letters/${pathSegment(id)}`);
    const { nowMs, body, attempts } = entry;
    const rows = [
      ['Entry', entry.id],
      ['Event', `${entry.eventId}  ${entry.type}`],
      ['Endpoint', `${entry.endpointId}  ${entry.provider}`],
      ['Dead', `${rfc3339(entry.deadAtMs)}  ${entry.reason}`],
      ...attempts.map(({ attempt, atMs, status, error }) => [
        `Attempt ${attempt}`,
        `${rfc3339(atMs)}  ${status ?? error}`,
      ]),
    ].map((row) => row.map(printable));
    if (cli.json) terminal.json({ ...deadLetterJson(entry, nowMs), attempts, body });
    else terminal.out.print(...tableLines(terminal.out, rows), '', ...body.split(/\r?\n/).map(printable));
    warnOfOldEntries(cli, { entries: [entry], nowMs });
    return EXIT.ok;
  },
});

export const dlq: CommandGroup = {
  name: 'dlq',
  summary: 'Replay deliveries that the platform gave up on',
  commands: [replay, list, show],
};
