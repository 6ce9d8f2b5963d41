import type { JSX } from 'preact';
import type { Problem } from '../documents.ts';

export function ProblemNotice({ problem }: { problem: Problem }): JSX.Element {
  return (
    <p class="notice failed" role="alert">
      <strong>{problem.message}</strong> {problem.hint}
    </p>
  );
}
