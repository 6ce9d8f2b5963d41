import { checkOf } from '../../../core/checks.ts';
import { SECOND, unixSeconds } from '../../../core/clock.ts';
import { usageFailure } from '../../../core/errors.ts';
import { diagnose, isRightDigest, type Question } from '../../../diagnose/diagnose.ts';
import { type Diagnosis, NO_DIAGNOSIS } from '../../../diagnose/diagnosis.ts';
import type { Provider } from '../../../providers/provider.ts';
import { type CaptureVerdict, judgeCapture } from '../../../receive/judge-capture.ts';
import { captureArgument, captureFlags } from '../../captures/flags.ts';
import { readCapture } from '../../captures/read-capture.ts';
import { type Cli, defineCommand } from '../../command.ts';
import { EXIT } from '../../context.ts';
import { optional } from '../../flags/flag.ts';
import { someText, time } from '../../flags/parsers.ts';
import { providerFlag } from '../../flags/shared.ts';
import { mark, trailLines } from '../../render/checks.ts';
import { diagnosisLines } from '../../render/diagnosis.ts';
import { secretFlags, verifyingFlags } from '../../secrets/given.ts';
import { chooseProvider } from './choose-provider.ts';

/** Leaves room for the step that is under way, so that any body is done within 5 s. */
const SEARCH_TIME_MS = 2.5 * SECOND;

interface Report {
  readonly provider: Provider;
  readonly verdict: CaptureVerdict;
  readonly signatureDiagnosis?: Diagnosis;
  /** Only with `--computed`. A digest that is right has no diagnosis. */
  readonly computed?: { readonly diagnosis?: Diagnosis };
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
  argument: captureArgument,
  flags: {
    ...captureFlags,
    computed: optional('--computed <digest>', 'find out what your code hashed to get this value', someText),
    now: optional('--now <time>', 'judge freshness as of this time', time),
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
    const { request } = capture;
    const { computed } = options;
    const { provider, secrets, notes } = await chooseProvider(cli, capture, options);
    if (computed !== undefined && !provider.scheme.evidence) {
      throw usageFailure(
        'conflicting_flags',
        `${provider.name} uses no HMAC, so there is no digest to compare with.`,
        'Leave out --computed.',
      );
    }
    const nowMs = options.now ?? capture.atMs ?? cli.context.clock.now();
    const judged = judgeCapture(provider, request, secrets, nowMs);
    const urlNote =
      provider.scheme.signsUrl && !judged.valid && !URL.canParse(request.url)
        ? ['Give the full URL with --url.']
        : [];
    const verdict = {
      ...judged,
      notes: [...notes, ...capture.notes, ...judged.notes, ...urlNote, ...skewNote(judged, nowMs)],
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
