import { eventFor, idInBody } from '../../deliver/outgoing.ts';
import { readBodyInput } from '../body-input.ts';
import { defineCommand } from '../command.ts';
import { dataFlag } from '../flags/shared.ts';
import { providerNamed } from '../provider.ts';
import { sendingFlags } from '../sending/flags.ts';
import { sendEvents } from '../sending/send-events.ts';

export const send = defineCommand({
  name: 'send',
  summary: 'Sign and post a body of your own',
  argument: { syntax: '[file]', description: 'the body, or - for standard input', completes: 'files' },
  flags: { data: dataFlag, ...sendingFlags },
  examples: [
    'rolchat send event.json --to 3000',
    `rolchat send -d '{"id":"evt_7"}' --to 3000 --fault tampered --expect 401`,
    'rolchat send event.json --retry --dry-run',
  ],

  async run(cli, options, [file]) {
    const provider = providerNamed(cli, options.provider);
    const body = await readBodyInput(cli, file, options.data);
    const ownId = idInBody(provider, body);
    if (ownId && options.eventId && ownId !== options.eventId) {
      cli.terminal.warn(
        `--event-id sets only the header. The body is sent as it is, and its id is "${ownId}".`,
      );
    }
    return sendEvents(cli, provider, options, () =>
      eventFor(provider, body, options.header, options.eventId),
    );
  },
});
