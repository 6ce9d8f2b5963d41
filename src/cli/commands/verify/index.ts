import { checkOf } from '../../../core/checks.ts';
import { SECOND, unixSeconds } from '../../../core/clock.ts';
import { usageFailure } from '../../../core/errors.ts';
import { type WireRequest, withHeaders } from '../../../core/request.ts';
import { diagnose, isRightDigest, type Question } from '../../../diagnose/diagnose.ts';
import { type Diagnosis, NO_DIAGNOSIS } from '../../../diagnose/diagnosis.ts';
import type { Provider } from '../../../providers/provider.ts';
import { recogniseProvider } from '../../../providers/registry.ts';
import { type CaptureVerdict, judgeCapture } from '../../../receive/judge-capture.ts';
import { type Cli, defineCommand } from '../../command.ts';
import { EXIT } from '../../context.ts';
import { optional } from '../../flags/flag.ts';
import { filePath, matching, someText, time, wholeNumber } from '../../flags/parsers.ts';
import { headerFlag, providerFlag } from '../../flags/shared.ts';
import { providerNamed } from '../../provider.ts';
import { mark, trailLines } from '../../render/checks.ts';
import { diagnosisLines } from '../../render/diagnosis.ts';
import { verifyingSecrets } from '../../secrets/choose.ts';
import { isSecretStated, secretFlags, secretsAt, verifyingFlags } from '../../secrets/given.ts';
import type { FoundSecrets } from '../../secrets/place.ts';
import { type FoundCapture, readCapture } from './read-capture.ts';

/** Leaves room for the step that is under way, so that any body is done within 5 s. */
const SEARCH_TIME_MS = 2.5 * SECOND;

interface Report {
  readonly provider: Provider;
  readonly verdict: CaptureVerdict;
  readonly signatureDiagnosis?: Diagnosis;
  /** Only with `--computed`. A digest that is right has no diagnosis. */
  readonly computed?: { readonly diagnosis?: Diagnosis };
}

function chooseProvider(
  cli: Cli,
  given: string,
  capture: FoundCapture,
  request: WireRequest,
): { provider: Provider; note?: string } {
  const { origin } = cli.setting(providerFlag);
  if (capture.received && origin !== 'flag')
    return { provider: providerNamed(cli, capture.received.provider) };
  const recognised = origin === 'default' ? recogniseProvider(cli.providers, request) : undefined;
  if (!recognised) return { provider: providerNamed(cli, given) };
  return { provider: recognised, note: `Judged as ${recognised.id}, going by its headers.` };
}

/** A delivery from the history is judged with its route's secret, unless another is asked for. */
async function recordedSecrets(cli: Cli, { received }: FoundCapture): Promise<FoundSecrets | undefined> {
  if (!received?.secretAddress || isSecretStated(cli) || cli.setting(providerFlag).origin === 'flag')
    return undefined;
  return secretsAt(cli, received.secretAddress).catch(() => undefined);
}

function skewOf(verdict: CaptureVerdict): { seconds: number; direction: 'past' | 'future' } | undefined {
  const freshness = checkOf(verdict, 'freshness');
  if (freshness.result !== 'failed' || freshness.ageSeconds === undefined) return undefined;
  return { seconds: Math.abs(freshness.ageSeconds), direction: freshness.ageSeconds < 0 ? 'future' : 'past' };
}

function skewNote(verdict: CaptureVerdict, nowMs: number): string[] {
  const skew = skewOf(verdict);
  if (skew?.direction !== 'past')
    return skew ? ["The sender's clock is ahead of this one, or its timestamp is not in seconds."] : [];
  return [
    `If this capture was saved earlier, judge it as of then with --now ${unixSeconds(nowMs) - skew.seconds}. If not, a clock is wrong: use NTP.`,
  ];
}

function headline({ provider, verdict, computed }: Report): string {
  if (verdict.valid)
    return `Valid ${provider.name} request${computed?.diagnosis ? ', but your digest is wrong' : ''}`;
  return checkOf(verdict, 'signature').result === 'passed'
    ? 'Not valid: the signature is right, but the request is not fresh'
    : `Not a valid ${provider.name} request`;
}

function printReport({ terminal: { out } }: Cli, report: Report, isValid: boolean): void {
  const { verdict, signatureDiagnosis, computed } = report;
  const explanation = signatureDiagnosis ? diagnosisLines(out, signatureDiagnosis) : [];
  if (computed) {
    const [result, words] = computed.diagnosis
      ? (['failed', 'is not the digest to expect'] as const)
      : (['passed', 'is the digest to expect'] as const);
    explanation.push(
      `  ${mark(out, result)} computed   ${words}`,
      ...diagnosisLines(out, computed.diagnosis ?? NO_DIAGNOSIS),
    );
  }
  out.print(
    (isValid ? out.paint.green : out.paint.red)(headline(report)),
    ...trailLines(out, verdict, { explanation }),
  );
}

async function investigate({ context }: Cli, question: Question, verdict: CaptureVerdict): Promise<Report> {
  const { provider } = question;
  const endsAt = context.clock.now() + SEARCH_TIME_MS;
  const pace = (): boolean => context.clock.now() < endsAt;
  const computed =
    question.computed === undefined
      ? undefined
      : { diagnosis: isRightDigest(question) ? undefined : await diagnose(question, pace) };
  const isMismatch = checkOf(verdict, 'signature').result === 'failed';
  return {
    provider,
    verdict,
    computed,
    signatureDiagnosis: isMismatch ? await diagnose({ ...question, computed: undefined }, pace) : undefined,
  };
}

export const verify = defineCommand({
  name: 'verify',
  summary: 'Judge a captured request, and explain a mismatch',
  argument: {
    syntax: '[capture]',
    description: 'a raw HTTP request, a HAR file, a history id, or - for standard input',
    completes: 'files',
  },
  flags: {
    body: optional('--body <file>', 'take the body from this file, and the headers from -H', filePath),
    header: headerFlag,
    computed: optional('--computed <digest>', 'find out what your code hashed to get this value', someText),
    now: optional('--now <time>', 'judge freshness as of this time', time),
    url: optional(
      '--url <url>',
      'the URL that the sender posted to',
      matching(/^https?:\/\/\S+$/i, 'a full http or https URL'),
    ),
    method: optional(
      '--method <method>',
      'the method that the sender used',
      matching(/^[A-Za-z]+$/, 'a method such as POST'),
    ),
    entry: optional('--entry <n>', 'judge this request of a HAR file, counted from 1', wholeNumber(1)),
    provider: { ...providerFlag, description: 'whose webhook this is, if its headers are not to decide' },
    ...secretFlags,
    ...verifyingFlags,
  },
  examples: [
    'rolchat verify request.http',
    'rolchat verify latest',
    'rolchat verify request.http --computed "$MY_DIGEST"',
  ],

  async run(cli, options, [source]) {
    const capture = await readCapture(cli, source, options);
    const { url = capture.request.url, method = capture.request.method, computed } = options;
    const request = withHeaders({ ...capture.request, url, method: method.toUpperCase() }, options.header);
    const { provider, note } = chooseProvider(cli, options.provider, capture, request);
    if (computed !== undefined && !provider.scheme.evidence) {
      throw usageFailure(
        'conflicting_flags',
        `${provider.name} uses no HMAC, so there is no digest to compare with.`,
        'Leave out --computed.',
      );
    }
    const { secrets } =
      (await recordedSecrets(cli, capture)) ?? (await verifyingSecrets(cli, provider, options));
    const nowMs = options.now ?? capture.received?.atMs ?? cli.context.clock.now();
    const judged = judgeCapture(provider, request, secrets, nowMs);
    const urlNote =
      provider.scheme.signsUrl && !URL.canParse(request.url) ? ['Give the full URL with --url.'] : [];
    const verdict = {
      ...judged,
      notes: [
        ...(note ? [note] : []),
        ...capture.notes,
        ...judged.notes,
        ...urlNote,
        ...skewNote(judged, nowMs),
      ],
    };
    const question = {
      provider,
      providers: cli.providers,
      request,
      secrets,
      computed,
      remainder: capture.remainder,
    };
    const report = await investigate(cli, question, verdict);
    const valid = verdict.valid && !report.computed?.diagnosis;

    if (cli.json) {
      const diagnosis = {
        ...(report.computed?.diagnosis ?? report.signatureDiagnosis ?? NO_DIAGNOSIS),
        skew: skewOf(verdict),
      };
      const aboutComputed = report.computed && {
        computedIsRight: !report.computed.diagnosis,
        signatureDiagnosis: report.signatureDiagnosis,
      };
      cli.terminal.json({ ...verdict, valid, provider: provider.id, diagnosis, ...aboutComputed });
    } else printReport(cli, report, valid);
    return valid ? EXIT.ok : EXIT.refused;
  },
});
