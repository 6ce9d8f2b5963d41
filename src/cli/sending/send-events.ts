import type { Answer } from '../../core/answer.ts';
import type { Clock } from '../../core/clock.ts';
import { maskUrl, withoutSecrets } from '../../core/mask.ts';
import { formatBytes, formatDuration } from '../../core/units.ts';
import { answerJson } from '../../history/delivery-json.ts';
import type { Provider } from '../../providers/provider.ts';
import { faultyRequests } from '../../send/faults.ts';
import { type OutgoingEvent, signedRequest, timestampAt } from '../../send/outgoing.ts';
import { type Attempt, type DeliveryPlan, deliver, type Sender } from '../../send/send.ts';
import type { Cli } from '../command.ts';
import { EXIT, type ExitCode } from '../context.ts';
import { targetFlag } from '../flags/shared.ts';
import { connectTo, networkFailure } from '../open-client.ts';
import { answerBodyLines, answerSummary, describeStep } from '../render/answer.ts';
import { mark } from '../render/checks.ts';
import { failureJson } from '../render/failure.ts';
import { withSpinner } from '../render/spinner.ts';
import { signingSecrets } from '../secrets/choose.ts';
import { deliveriesOf } from '../trust.ts';
import { printDryRun } from './dry-run.ts';
import { checkCombination, meetsExpectation, refuseFramingHeaders, type SendingOptions } from './flags.ts';

function clockWithSpinner(cli: Cli): Clock {
  const { clock } = cli.context;
  return {
    ...clock,
    sleep: (waitMs, signal) =>
      withSpinner(cli, `Waiting ${formatDuration(waitMs)}`, () => clock.sleep(waitMs, signal)),
  };
}

function attemptLabel({ attempt }: Attempt, { retry, fault }: SendingOptions): string {
  if (fault)
    return attempt === 1 && (fault === 'replay' || fault === 'duplicate') ? 'original  ' : `${fault}  `;
  return retry ? `attempt ${attempt}  ` : '';
}

/** Sends one event and prints as it goes. */
async function sendOne(
  cli: Cli,
  sender: Sender,
  event: OutgoingEvent,
  plan: DeliveryPlan,
  options: SendingOptions,
): Promise<Attempt[]> {
  const { out } = cli.terminal;
  const { provider } = sender;
  const print = (...lines: string[]): void => (cli.json ? undefined : out.print(...lines));
  print(...out.hanging('POST ', 5, [maskUrl(sender.url), event.type, event.id].filter(Boolean).join('  ')));
  const attempts: Attempt[] = [];
  for await (const made of deliver(sender, event, plan)) {
    const attempt = { ...made, answer: withoutSecrets(made.answer, [sender.secret]) };
    attempts.push(attempt);
    const { answer, next } = attempt;
    print(
      `  ${attemptLabel(attempt, options)}${answerSummary(out, answer)}`,
      ...answerBodyLines(out, answer, 4),
    );
    if (next && provider.isOwnSender && options.retry && next.action === 'retry')
      print(...out.indented(2, `Next: retry in ${formatDuration(next.waitMs)}`, out.paint.dim));
    else if (next && !provider.isOwnSender)
      print(...out.indented(2, `Next on ${provider.name}: ${describeStep(provider, next)}`, out.paint.dim));
  }
  return attempts;
}

function conclude(
  cli: Cli,
  options: SendingOptions,
  finals: readonly Answer[],
  attempts: readonly object[],
  isComplete: boolean,
): ExitCode {
  const { terminal } = cli;
  const met = finals.filter((answer) => meetsExpectation(answer, options.expect)).length;
  const ok = isComplete && met === finals.length;
  const last = finals.at(-1);
  const failure = last && 'error' in last ? networkFailure(options.to, last.error) : undefined;
  if (cli.json) {
    terminal.json({ ok, attempts, error: failure && failureJson(failure) });
    return failure ? EXIT.unavailable : ok ? EXIT.ok : EXIT.refused;
  }
  if (failure) throw failure;

  const expected = options.expect.join(' or ') || '2xx';
  const tally = finals.length > 1 ? `${met} of ${finals.length} got` : ok ? 'Got' : 'Did not get';
  const verdict = isComplete
    ? `${tally} the expected ${expected}.`
    : `The original was refused, so no ${options.fault} was sent.`;
  if (!isComplete || options.expect.length > 0 || finals.length > 1)
    terminal.out.print(`${mark(terminal.out, ok ? 'passed' : 'failed')} ${verdict}`);
  if (!ok && !options.fault && last && 'status' in last && last.status === 401)
    terminal.note('To find out why it was refused, run "rolchat check" with the same target and secret.');
  return ok ? EXIT.ok : EXIT.refused;
}

/** What `send` and `trigger` share. `nextEvent` is called once for each of `--count`. */
export async function sendEvents(
  cli: Cli,
  provider: Provider,
  options: SendingOptions,
  nextEvent: () => OutgoingEvent,
): Promise<ExitCode> {
  const { signal, clock } = cli.context;
  const { fault, nonce, publicUrl, to: url } = options;
  checkCombination(provider, options);
  refuseFramingHeaders(options.header);
  const first = nextEvent();
  const [secret] = (await signingSecrets(cli, provider, options)).secrets;
  const timestamp = options.timestamp === undefined ? undefined : timestampAt(options.timestamp);
  if (provider.maxBodyBytes && first.body.length > provider.maxBodyBytes) {
    cli.terminal.warn(
      `${provider.isOwnSender ? `${provider.name} will refuse` : `By default ${provider.name} would not send`} this body: it is over ${formatBytes(provider.maxBodyBytes)}.`,
    );
  }

  if (options.dryRun) {
    const stamp = { url, publicUrl, secret, nonce, timestamp: timestamp ?? timestampAt(clock.now()) };
    const wrong = fault && faultyRequests(provider, first, stamp, fault).at(-1);
    printDryRun(cli, provider, wrong ?? signedRequest(provider, first, stamp), options);
    return EXIT.ok;
  }

  const destination = {
    url,
    setting: cli.setting(targetFlag),
    flagName: '--to',
    cargo: deliveriesOf(provider),
  };
  const transport = await connectTo(cli, destination, options);
  const sender: Sender = {
    provider,
    secret,
    url,
    publicUrl,
    transport,
    signal,
    clock: clockWithSpinner(cli),
    timeoutMs: options.timeout,
  };
  const plan: DeliveryPlan = {
    fault,
    timestamp,
    nonce,
    retrySpeed: options.retry ? (options.speed ?? 1) : undefined,
  };
  const report: object[] = [];
  const finals: Answer[] = [];
  let isComplete = true;
  for (let sent = 0; sent < options.count; sent += 1) {
    const event = sent === 0 ? first : nextEvent();
    const attempts = await sendOne(cli, sender, event, plan, options);
    report.push(
      ...attempts.map(({ attempt, answer, next }) => ({
        attempt,
        eventId: event.id,
        ...answerJson(answer),
        next,
      })),
    );
    finals.push(...attempts.slice(-1).map(({ answer }) => answer));
    // A refused original must not pass for the refusal of its copy.
    if ((fault === 'replay' || fault === 'duplicate') && attempts.length < 2) isComplete = false;
    if (finals.some((answer) => 'error' in answer)) break;
  }
  return conclude(cli, options, finals, report, isComplete);
}
