import { apiFailure } from '../../api/api-failure.ts';
import { receiverAnswerIn } from '../../api/platform-client.ts';
import { isSuccess } from '../../core/answer.ts';
import { parseJson } from '../../core/json.ts';
import { connectToApi } from '../api/connection.ts';
import { apiFlags } from '../api/flags.ts';
import { describeReceiver } from '../api/run-replay.ts';
import { defineCommand } from '../command.ts';
import { EXIT } from '../context.ts';
import { mark } from '../render/checks.ts';
import { withSpinner } from '../spinner.ts';

export const testSignature = defineCommand({
  name: 'test-signature',
  summary: "Have the platform send a signed test event to the plugin's endpoint",
  flags: apiFlags,
  examples: ['rolchat test-signature --dotenv .env', 'rolchat test-signature --sandbox'],

  async run(cli, options) {
    const { terminal } = cli;
    const { out } = terminal;
    const { client } = await connectToApi(cli, options, { needsPlugin: false });
    const answer = await withSpinner(cli, 'Asking for a test event', () =>
      client.testSignature(cli.context.signal),
    );
    const failure = apiFailure(client, answer);
    if (failure || 'error' in answer) throw failure;

    const reply = client.showable(answer).trim();
    const json = parseJson(reply);
    const receiver = receiverAnswerIn(json);
    const ok = receiver === undefined || (typeof receiver === 'number' && isSuccess(receiver));
    if (cli.json) terminal.json(json ?? { status: answer.status, reply });
    else {
      const verdict =
        receiver === undefined
          ? `The API took the request (${answer.status}). Look for the event in your receiver's log.`
          : describeReceiver(receiver);
      out.print(...out.hanging(`${mark(out, ok ? 'passed' : 'failed')} `, 2, verdict));
      if (reply) out.print(...out.indented(2, `The API's reply: ${reply}`, out.paint.dim));
    }
    return ok ? EXIT.ok : EXIT.refused;
  },
});
