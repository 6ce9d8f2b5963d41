import { SECOND } from '../core/clock.ts';
import { printable } from '../core/text.ts';
import type { Diagnosis } from '../diagnose/diagnosis.ts';
import type { CaseResult } from './case.ts';
import { sawNothing } from './run-cases.ts';

/** XML 1.0 cannot hold control characters even as references, so they are first made visible. */
function escaped(text: string): string {
  return printable(text).replace(/[<>&"\ufffe\uffff]/g, (character) =>
    character > '\uff00' ? '?' : `&#${character.charCodeAt(0)};`,
  );
}

function testCase({ id, result, rule, expected, actual, fix, durationMs }: CaseResult): string {
  const message = escaped(`${rule}: expected ${expected}, got ${actual}`);
  const content = {
    passed: '',
    failed: `<failure message="${message}">${escaped(fix)}</failure>`,
    warned: `<system-out>Warning. ${message}. ${escaped(fix)}</system-out>`,
    inconclusive: `<error message="Inconclusive: ${escaped(actual)}"/>`,
    skipped: `<skipped message="${escaped(actual)}"/>`,
  }[result];
  return `    <testcase classname="rolchat.check" name="${escaped(id)}" time="${durationMs / SECOND}">${content}</testcase>`;
}

export function junitReport(
  providerId: string,
  all: readonly CaseResult[],
  { causes, hints }: Diagnosis,
): string {
  // A report of nothing but skipped cases would show as green.
  const results = sawNothing(all)
    ? all.map((each) => (each.result === 'skipped' ? { ...each, result: 'inconclusive' as const } : each))
    : all;
  const tally = (wanted: CaseResult['result']): number =>
    results.filter(({ result }) => result === wanted).length;
  const counts = `tests="${results.length}" failures="${tally('failed')}" errors="${tally('inconclusive')}"`;
  const explanation = [...causes.flatMap(({ summary, fix }) => [summary, fix]), ...hints].join(' ');
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${counts}>`,
    `  <testsuite name="rolchat check (${escaped(providerId)})" ${counts} skipped="${tally('skipped')}">`,
    ...results.map(testCase),
    ...(explanation ? [`    <system-out>${escaped(explanation)}</system-out>`] : []),
    '  </testsuite>',
    '</testsuites>\n',
  ].join('\n');
}
