import { apiFailure, mayHaveActed } from '../../api/api-failure.ts';
import { secretIn } from '../../api/platform-client.ts';
import { isSuccess } from '../../core/answer.ts';
import { rfc3339 } from '../../core/clock.ts';
import { Failure, messageOf, unavailableFailure, usageFailure } from '../../core/errors.ts';
import { Secret } from '../../core/secret.ts';
import { printable, printableJson } from '../../core/text.ts';
import { formatDuration } from '../../core/units.ts';
import { secretManagement } from '../../providers/secret-management.ts';
import type { Cli } from '../command.ts';
import { EXIT, type ExitCode } from '../context.ts';
import { type OptionsOf, optional } from '../flags/flag.ts';
import { filePath } from '../flags/parsers.ts';
import { providerFlag } from '../flags/shared.ts';
import { wouldBeCommitted } from '../git.ts';
import { confirm } from '../prompts.ts';
import { providerNamed } from '../provider.ts';
import { failureJson, failureLines } from '../render/failure.ts';
import { withSpinner } from '../spinner.ts';
import { type Connection, connectToApi } from './connection.ts';
import { apiFlags, nextCommand, yesFlag } from './flags.ts';
import { planSave, type SavePlan, saveSecret } from './save-secret.ts';

type Action = 'rotate' | 'revoke';

export const changeSecretFlags = {
  save: optional(
    '--save <env-file>',
    'write the new secret to this .env file instead of printing it',
    filePath,
  ),
  yes: yesFlag,
  provider: providerFlag,
  ...apiFlags,
};

/** A success, in which we may or may not have found the secret. */
interface Issued {
  readonly secret?: string;
  readonly reply: string;
}

const whenUnknown = (isSandbox: boolean): string =>
  `Do not simply run it again: a second rotation may end the secret that your receiver holds. Run ${nextCommand('test-signature', isSandbox)} first. If the receiver accepts that event, nothing changed; if it answers 401, the new secret is lost, so run this again and then replay the dead letters.`;

function consequences(action: Action, overlapMs: number | undefined): string {
  if (action === 'revoke')
    return "Revoking ends the secret at once, with no overlap. The account's administrators get an e-mail, and an audit entry is written.";
  return overlapMs
    ? `After a rotation the old secret verifies for ${formatDuration(overlapMs)} more, but deliveries are signed with the new one at once.`
    : 'This rotation has no overlap: the old secret stops at once.';
}

async function callPlatform({ client, sandbox }: Connection, action: Action): Promise<Issued> {
  const answer = await client.changeSecret(action);
  if ('status' in answer && isSuccess(answer.status))
    return { secret: secretIn(answer), reply: client.showable(answer) };
  const failure = apiFailure(client, answer) as Failure;
  if (!mayHaveActed(answer)) throw failure;
  const message = `${failure.message} The outcome is unknown: the secret may have changed.`;
  throw new Failure(failure.kind, failure.code, message, whenUnknown(sandbox !== undefined));
}

async function despiteInterruption(cli: Cli, call: () => Promise<Issued>): Promise<Issued> {
  const { signal } = cli.context;
  const explain = (): void =>
    cli.terminal.warn(
      'Still waiting for the reply, which holds the only copy of the new secret. A second Ctrl-C loses it.',
    );
  signal.throwIfAborted();
  signal.addEventListener('abort', explain);
  try {
    return await withSpinner(cli, 'Waiting for the new secret', call);
  } finally {
    signal.removeEventListener('abort', explain);
  }
}

/** There is no second chance, so a closed pipe or a full disk sends it to stderr. */
async function handOver({ terminal, json }: Cli, text: string, document: object): Promise<void> {
  const output = json ? printableJson(document) : text.split(/\r?\n/).map(printable).join('\n');
  const error = await new Promise((written) => terminal.out.stream.write(`${output}\n`, written));
  if (error) terminal.err.print('Standard output failed, so here is what it should have held:', output);
}

async function rescue(cli: Cli, { secret, reply }: Issued, failure: Failure): Promise<ExitCode> {
  await handOver(cli, secret && !reply.includes(secret) ? secret : reply, {
    error: failureJson(failure),
    secret,
    reply,
  });
  if (!cli.json) cli.terminal.err.print(...failureLines(cli.terminal.err, failure));
  return EXIT.unavailable;
}

async function keep(
  cli: Cli,
  issued: Issued,
  plan: SavePlan | undefined,
  overlapMs: number | undefined,
  isSandbox: boolean,
): Promise<ExitCode> {
  const { secret } = issued;
  const hint = 'The reply is printed in full. Take the new secret from it now: it is not shown again.';
  if (secret === undefined) {
    const message = 'The call succeeded, but rolchat found no secret in the reply.';
    return rescue(cli, issued, unavailableFailure('unreadable_reply', message, hint));
  }
  const nowMs = cli.context.clock.now();
  const untilMs = overlapMs && nowMs + overlapMs;
  const previousUntil = untilMs && rfc3339(untilMs);
  const fingerprint = new Secret(secret).fingerprint();
  if (plan) {
    try {
      await saveSecret(plan, secret, nowMs, untilMs);
    } catch (error) {
      const message = `The secret has changed, but ${plan.file.name} was not saved: ${messageOf(error)}.`;
      return rescue(cli, issued, unavailableFailure('save_failed', message, hint));
    }
    const saved = `Saved the new secret (fingerprint ${fingerprint}) as ${plan.variable} in ${plan.file.name}.`;
    if (cli.json)
      cli.terminal.json({ saved: plan.file.name, variable: plan.variable, fingerprint, previousUntil });
    else cli.terminal.say(saved);
    if (wouldBeCommitted(cli.context, plan.file.name))
      cli.terminal.warn(`Git does not ignore ${plan.file.name}. Keep it out of your commits.`);
  } else {
    await handOver(cli, secret, { secret, fingerprint, previousUntil });
    cli.terminal.note('Store it now: it is not shown again.');
  }
  if (!previousUntil)
    cli.terminal.note('The old secret is dead. Remove every copy that your receivers hold.');
  else if (plan?.oldSecret)
    cli.terminal.note(`The old one is kept there as the previous secret, until ${previousUntil}.`);
  else cli.terminal.note(`Keep the old one yourself, as the previous secret, until ${previousUntil}.`);
  cli.terminal.warn(
    `Deliveries use the new secret at once. Load it into your receiver now, then recover what it refused with ${nextCommand('dlq replay', isSandbox)}.`,
  );
  return EXIT.ok;
}

export async function changeSecret(
  cli: Cli,
  action: Action,
  options: OptionsOf<typeof changeSecretFlags>,
): Promise<ExitCode> {
  const provider = providerNamed(cli, options.provider);
  const management = secretManagement(provider);
  const ownPath = options.sandbox && action === 'rotate' ? management.sandboxRotatePath : undefined;
  if (!management.hasApi && !ownPath)
    throw usageFailure(
      'no_api',
      `rolchat knows no API to ${action} a secret of ${provider.name}.`,
      management.byHand ?? `Change it in the settings of ${provider.name}.`,
    );
  const overlapMs = action === 'rotate' ? management.overlapMs : undefined;
  const connection = await connectToApi(cli, options);
  const { sandbox, description } = connection;
  const plan = options.save ? await planSave(cli, options.save, provider, sandbox) : undefined;
  if (!options.yes) {
    cli.terminal.warn(
      `${consequences(action, overlapMs)} A receiver without the new secret answers 401, which dead-letters the event.`,
    );
    cli.terminal.note(
      plan ? `The new secret will be saved in ${plan.file.name}.` : 'The new secret will be printed, once.',
    );
    await confirm(cli, `${action === 'rotate' ? 'Rotate' : 'Revoke'} the secret of ${description}?`, '--yes');
  }
  await plan?.file.proveWritable();
  const issued = await despiteInterruption(cli, async () => {
    if (!sandbox || !ownPath) return callPlatform(connection, action);
    const { secret } = await sandbox.uninterruptible().call<{ secret: string }>('POST', ownPath);
    return { secret, reply: JSON.stringify({ secret }) };
  });
  return keep(cli, issued, plan, overlapMs, options.sandbox);
}
