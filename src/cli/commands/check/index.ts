import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Case, CaseResult } from '../../../check/case.ts';
import { NEEDS_COUNT } from '../../../check/cases/dedupe.ts';
import { casesFor, selectCases } from '../../../check/catalogue.ts';
import { junitReport } from '../../../check/junit.ts';
import { runCheck } from '../../../check/run.ts';
import { isSound, neverObserved } from '../../../check/run-cases.ts';
import { isLoopbackUrl } from '../../../core/address.ts';
import { type Answer, succeeded } from '../../../core/answer.ts';
import { SECOND } from '../../../core/clock.ts';
import { messageOf, usageFailure } from '../../../core/errors.ts';
import { maskUrl } from '../../../core/mask.ts';
import { Secret, type Secrets } from '../../../core/secret.ts';
import { type Diagnosis, NO_DIAGNOSIS } from '../../../diagnose/diagnosis.ts';
import type { Provider } from '../../../providers/provider.ts';
import { type Cli, defineCommand } from '../../command.ts';
import { EXIT, type ExitCode } from '../../context.ts';
import { list, type OptionsOf, optional, toggle } from '../../flags/flag.ts';
import { filePath, someText, waitingTime } from '../../flags/parsers.ts';
import { parseSetting } from '../../flags/resolve.ts';
import { withRoutePath } from '../../flags/route-path.ts';
import { providerFlag, publicUrlFlag, routeFlag, targetFlag, tlsFlags } from '../../flags/shared.ts';
import { connectTo, networkFailure } from '../../open-client.ts';
import { confirm } from '../../prompts.ts';
import { providerNamed } from '../../provider.ts';
import { answerBodyLines } from '../../render/answer.ts';
import { diagnosisLines } from '../../render/diagnosis.ts';
import { withSpinner } from '../../render/spinner.ts';
import { tableLines } from '../../render/table.ts';
import { signingSecrets } from '../../secrets/choose.ts';
import { secretFlags, verifyTokenFlag } from '../../secrets/given.ts';
import { deliveriesOf } from '../../trust.ts';
import { effectCounter, startReceiver, waitForReceiver } from './receiver.ts';
import { caseLines, totalLine } from './render.ts';

const DEFAULT_START_WAIT_MS = 30 * SECOND;

const flags = {
  to: { ...targetFlag, description: 'the receiver, if not given as the argument' },
  route: routeFlag,
  provider: providerFlag,
  ...secretFlags,
  run: optional(
    '--run <command>',
    'start the receiver with a throwaway secret, and stop it afterwards',
    someText,
  ),
  wait: optional('--wait [duration]', 'wait for the receiver to listen (30s, unless given)', {
    ...waitingTime,
    parse: (text, nowMs) => (text === '' ? DEFAULT_START_WAIT_MS : waitingTime.parse(text, nowMs)),
  }),
  countEffects: optional(
    '--count-effects <command>',
    'a command that prints how often $ROLCHAT_EVENT_ID was processed',
    someText,
  ),
  only: list('--only <cases>', 'run only these cases, groups or patterns', someText),
  skip: list('--skip <cases>', 'leave out these cases, groups or patterns', someText),
  strict: toggle('--strict', 'fail on a "should" too'),
  junit: optional('--junit <file>', 'also write a JUnit XML report', filePath),
  list: toggle('--list', 'list the cases, and run none'),
  yes: toggle('-y, --yes', 'test a receiver on another machine without asking'),
  publicUrl: publicUrlFlag,
  verifyToken: verifyTokenFlag,
  ...tlsFlags,
};

type Options = OptionsOf<typeof flags>;

function listCases({ terminal, json }: Cli, cases: readonly Case[]): ExitCode {
  if (json)
    terminal.json({
      cases: cases.map(({ id, level, rule, expected, fix }) => ({ id, level, rule, expected, fix })),
    });
  else
    terminal.out.print(
      ...tableLines(
        terminal.out,
        cases.map(({ id, level, rule }) => [id, level, rule]),
        ['Case', 'Level', 'Rule'],
      ),
    );
  return EXIT.ok;
}

async function chooseSecrets(cli: Cli, provider: Provider, options: Options): Promise<Secrets> {
  const isNamed = options.secret.length + options.secretFile.length > 0 || options.dotenv || options.sandbox;
  return options.run && !isNamed
    ? [new Secret(provider.secret.generate())]
    : (await signingSecrets(cli, provider, options)).secrets;
}

function writeReport({ context }: Cli, path: string, xml: string): void {
  try {
    mkdirSync(dirname(resolve(context.cwd, path)), { recursive: true });
    writeFileSync(resolve(context.cwd, path), xml);
  } catch (error) {
    throw usageFailure(
      'unwritable_file',
      `Cannot write ${path}: ${messageOf(error)}`,
      'Give --junit another path.',
      error,
    );
  }
}

function printResults(
  cli: Cli,
  provider: Provider,
  first: Answer,
  cases: readonly CaseResult[],
  diagnosis: Diagnosis,
): void {
  const { out } = cli.terminal;
  const ok = isSound(cases);
  const notObserved = [
    ...(cases.some(({ actual }) => actual === NEEDS_COUNT) ? ['whether an event is processed once'] : []),
    ...neverObserved(provider),
  ];
  if (cli.json) {
    cli.terminal.json({ ok, provider: provider.id, cases, diagnosis, notObserved });
    return;
  }
  out.print(...caseLines(out, cases), '');
  const why = [
    ...answerBodyLines(out, first, 6).map((line) => out.paint.dim(line)),
    ...diagnosisLines(out, diagnosis),
  ];
  if (succeeded(first))
    out.print(...out.indented(0, `Not observed: ${notObserved.join('; ')}.`, out.paint.dim));
  else if (why.length > 0) out.print('Why the valid delivery was refused:', ...why, '');
  out.print(totalLine(out, cases, ok));
}

export const check = defineCommand({
  name: 'check',
  summary: 'Test whether a receiver is correct, for CI',
  argument: { syntax: '[target]', description: 'the receiver: a port, host:port/path or a URL' },
  flags,
  examples: [
    'rolchat check 3000',
    'rolchat check 3000 --run "node receiver.mjs" --junit report.xml',
    'rolchat check --list --only signature',
  ],

  async run(cli, options, [word]) {
    const { clock, signal } = cli.context;
    const provider = providerNamed(cli, options.provider);
    const cases = selectCases(casesFor(provider), options.only, options.skip);
    if (options.list) return listCases(cli, cases);

    const setting =
      word === undefined
        ? cli.setting(flags.to)
        : ({ origin: 'flag', source: 'The target', words: [word] } as const);
    const url = parseSetting(
      flags.to,
      cli.route ? withRoutePath(cli.route.path, setting) : setting,
      clock.now(),
    );
    const secrets = await chooseSecrets(cli, provider, options);
    const transport = await connectTo(
      cli,
      { url, setting, flagName: '--to', cargo: deliveriesOf(provider) },
      options,
    );
    if (!isLoopbackUrl(url) && !options.yes)
      await confirm(cli, `Valid test events will run the real handler at ${maskUrl(url)}. Go on?`, '--yes');

    const receiver =
      options.run === undefined ? undefined : await startReceiver(cli, options.run, url, provider, secrets);
    const patienceMs = options.wait ?? (receiver && DEFAULT_START_WAIT_MS);
    if (patienceMs !== undefined) await waitForReceiver(cli, url, patienceMs, receiver);

    const [secret, previousSecret] = secrets;
    const { publicUrl, verifyToken } = options;
    const countEffects =
      options.countEffects === undefined ? undefined : effectCounter(cli, options.countEffects);
    const target = {
      provider,
      url,
      publicUrl,
      secret,
      previousSecret,
      verifyToken,
      countEffects,
      clock,
      signal,
      transport,
    };
    const results: CaseResult[] = [];
    let first: Answer | undefined;
    let diagnosis = NO_DIAGNOSIS;
    await withSpinner(cli, `Checking ${maskUrl(url)}`, async () => {
      for await (const step of runCheck({
        target,
        cases,
        isStrict: options.strict,
        providers: cli.providers,
      })) {
        if (step.event === 'first') first = step.answer;
        else if (step.event === 'result') results.push(step.result);
        else diagnosis = step.diagnosis;
      }
    });
    if (first && 'error' in first && results.length === 0) throw networkFailure(url, first.error);

    if (options.junit) writeReport(cli, options.junit, junitReport(provider.id, results, diagnosis));
    if (receiver?.exitCode !== undefined) receiver.printOutput();
    printResults(cli, provider, first as Answer, results, diagnosis);
    return isSound(results) ? EXIT.ok : EXIT.refused;
  },
});
