import { usageFailure } from '../../../core/errors.ts';
import { header } from '../../../core/request.ts';
import { inboundAddress, rolchatInbound } from '../../../providers/rolchat-inbound.ts';
import { eventFor, idInBody } from '../../../send/outgoing.ts';
import { readBodyInput } from '../../body-input.ts';
import { defineCommand } from '../../command.ts';
import { toggle } from '../../flags/flag.ts';
import { dataFlag, providerOrNoneFlag } from '../../flags/shared.ts';
import { providerNamed } from '../../provider.ts';
import { sendingFlags } from '../../sending/flags.ts';
import { sendEvents } from '../../sending/send-events.ts';

export const send = defineCommand({
  name: 'send',
  summary: 'Sign and post a body of your own',
  argument: { syntax: '[file]', description: 'the body, or - for standard input', completes: 'files' },
  flags: {
    data: dataFlag,
    inbound: toggle(
      '--inbound',
      'post into RolChat as your own system; taken for granted for its inbound URLs',
    ),
    ...sendingFlags,
    provider: providerOrNoneFlag,
  },
  examples: [
    'rolchat send event.json --to 3000',
    `rolchat send -d '{"id":"evt_7"}' --to 3000 --fault tampered --expect 401`,
    'rolchat send event.json --retry --dry-run',
  ],

  async run(cli, options, [file]) {
    const named = providerNamed(cli, options.provider);
    if (options.inbound && named.id !== rolchatInbound.id)
      throw usageFailure(
        'conflicting_flags',
        "--inbound posts with RolChat's own headers.",
        'Leave out --provider.',
      );
    const isInbound = options.inbound || (named.id === rolchatInbound.id && inboundAddress(options.to));
    const provider = isInbound ? rolchatInbound : named;
    const body = await readBodyInput(cli, file, options.data);
    const ownId = idInBody(provider, body);
    if (ownId && options.eventId && ownId !== options.eventId) {
      cli.terminal.warn(
        `--event-id sets only the header. The body is sent as it is, and its id is "${ownId}".`,
      );
    }
    if (provider.typeHeader && header({ headers: options.header }, provider.typeHeader) === undefined) {
      const type = header({ headers: provider.headers?.({ attempt: 1 }) ?? [] }, provider.typeHeader);
      cli.terminal.note(
        `It goes as the type "${type}". For another, add -H '${provider.typeHeader}: <type>'.`,
      );
    }
    return sendEvents(cli, provider, options, () =>
      eventFor(provider, body, options.header, options.eventId),
    );
  },
});
