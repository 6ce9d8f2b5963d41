import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { CaseResult } from '../../../check/case.ts';
import { NEEDS_FAILURE } from '../../../check/cases/failure.ts';
import { NEEDS_COUNT } from '../../../check/effects.ts';
import { isSound, neverObserved } from '../../../check/run-cases.ts';
import type { Answer } from '../../../core/answer.ts';
import { succeeded } from '../../../core/answer.ts';
import { messageOf, usageFailure } from '../../../core/errors.ts';
import type { Diagnosis } from '../../../diagnose/diagnosis.ts';
import type { Provider } from '../../../providers/provider.ts';
import type { Cli } from '../../command.ts';
import { answerBodyLines } from '../../render/answer.ts';
import { diagnosisLines } from '../../render/diagnosis.ts';
import { annotationLines, withoutCommands } from './annotations.ts';
import { caseLines, totalLine } from './render.ts';

export function writeReport({ context }: Cli, path: string, xml: string): void {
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

export function printResults(
  cli: Cli,
  provider: Provider,
  first: Answer | undefined,
  cases: readonly CaseResult[],
  diagnosis: Diagnosis,
): void {
  const { out } = cli.terminal;
  const ok = isSound(cases);
  const notObserved = [
    ...(cases.some(({ actual }) => actual === NEEDS_COUNT) ? ['whether an event is processed once'] : []),
    ...(cases.some(({ actual }) => actual === NEEDS_FAILURE)
      ? ['whether a retry is processed after the handler has failed']
      : []),
    ...neverObserved(provider),
  ];
  if (cli.context.env.GITHUB_ACTIONS === 'true')
    (cli.json ? cli.terminal.err : out).printAll(annotationLines(cases));
  if (cli.json) {
    cli.terminal.json({ ok, provider: provider.id, cases, diagnosis, notObserved });
    return;
  }
  out.printAll([...caseLines(out, cases).map(withoutCommands), '']);
  const why = [
    ...(first ? answerBodyLines(out, first, 6) : []).map((line) => out.paint.dim(withoutCommands(line))),
    ...diagnosisLines(out, diagnosis),
  ];
  if (first && succeeded(first))
    out.print(...out.indented(0, `Not observed: ${notObserved.join('; ')}.`, out.paint.dim));
  else if (why.length > 0) out.print('Why the valid delivery was refused:', ...why, '');
  out.print(totalLine(out, cases, ok));
}
