import { usageFailure } from '../../core/errors.ts';
import { parseJson } from '../../core/json.ts';
import { sampleEvent } from '../../deliver/sample-event.ts';
import type { Provider } from '../../providers/provider.ts';
import { allProviders, defaultProvider } from '../../providers/registry.ts';
import { type Cli, defineCommand } from '../command.ts';
import { EXIT, type ExitCode } from '../context.ts';
import { optional, type Parser, repeated, toggle } from '../flags/flag.ts';
import { someText } from '../flags/parsers.ts';
import { providerFlag } from '../flags/shared.ts';
import { configuredProviders, providerNamed } from '../provider.ts';
import { tableLines } from '../render/table.ts';
import { sendingFlags } from '../sending/flags.ts';
import { sendEvents } from '../sending/send-events.ts';

const assignment: Parser<{ path: string; value: string }> = {
  takes: 'path=value, such as data.channel=email',
  parse(text) {
    const [, path, value = ''] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
    return path === undefined ? undefined : { path, value };
  },
};

const jsonText: Parser<string> = {
  takes: 'JSON',
  parse: (text) => (parseJson(text) === undefined ? undefined : text),
};

export const sampleFlags = {
  set: repeated(
    '--set <path=value>',
    'change a field; the value is JSON, or else text (repeatable)',
    assignment,
  ),
  remove: repeated('--remove <path>', 'remove a field (repeatable)', someText),
};

export const SAMPLE_TYPES = [...new Set(allProviders().flatMap(({ samples }) => Object.keys(samples)))];

function listSamples({ terminal, json }: Cli, providers: readonly Provider[]): ExitCode {
  const samples = providers.flatMap(({ id, samples }) =>
    Object.entries(samples).map(([type, { description }]) => ({ provider: id, type, description })),
  );
  if (json) terminal.json({ samples });
  else {
    const rows = samples.map(({ provider, type, description }) => [provider, type, description]);
    terminal.out.print(...tableLines(terminal.out, rows, ['Provider', 'Type', 'When']));
    terminal.note("The data in each sample is our own illustration, not the provider's specification.");
  }
  return EXIT.ok;
}

/** A type that belongs to another provider is more likely a forgotten flag than a new type. */
export function refuseForeignType(cli: Cli, provider: Provider, type: string): void {
  // `init` writes the default into every config, so there it is no choice.
  const isChosen = provider.id !== defaultProvider.id || cli.setting(providerFlag).origin === 'flag';
  if (isChosen || Object.hasOwn(provider.samples, type)) return;
  const owner = configuredProviders(cli).find(({ samples }) => Object.hasOwn(samples, type));
  if (!owner) return;
  const hint = `Add --provider ${owner.id}, or --provider ${provider.id} to send it as ${provider.name}'s.`;
  throw usageFailure('unknown_event_type', `"${type}" is an event of ${owner.name}.`, hint);
}

export const trigger = defineCommand({
  name: 'trigger',
  summary: 'Sign and post a sample event',
  argument: { syntax: '[type]', description: 'the event type', completes: SAMPLE_TYPES },
  flags: {
    list: toggle('--list', 'list the sample events'),
    ...sampleFlags,
    data: optional('-d, --data <json>', "use this as the event's data", jsonText),
    ...sendingFlags,
  },
  examples: [
    'rolchat trigger conversation.created --to 3000',
    'rolchat trigger ticket.closed --to 3000 --set data.ticket_id=42',
    'rolchat trigger --list --provider telm',
  ],

  async run(cli, options, [type]) {
    const provider = providerNamed(cli, options.provider);
    if (options.list)
      return listSamples(
        cli,
        cli.setting(providerFlag).origin === 'default' ? configuredProviders(cli) : [provider],
      );
    if (type === undefined)
      throw usageFailure('usage', 'No event type was given.', 'See the samples with: rolchat trigger --list');
    refuseForeignType(cli, provider, type);

    const set =
      options.data === undefined ? options.set : [{ path: 'data', value: options.data }, ...options.set];
    const changes = { id: options.eventId, set, remove: options.remove, headers: options.header };
    let isFirst = true;
    return sendEvents(cli, provider, options, () => {
      const event = sampleEvent(provider, type, cli.context.clock.now(), changes);
      if (isFirst) for (const note of event.notes) cli.terminal.note(note);
      isFirst = false;
      return event;
    });
  },
});
