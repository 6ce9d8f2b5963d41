import type { JSX } from 'preact';
import type { Summary } from '../documents.ts';

export function OutcomeBadge({
  delivery: { status, outcome, isUnsigned, isRecovered },
}: {
  delivery: Summary;
}): JSX.Element {
  const words = [status || [], isRecovered ? 'recovered' : outcome, isUnsigned ? 'unverified' : []]
    .flat()
    .join(' ');
  return (
    <span
      class={`badge ${isUnsigned && outcome === 'accepted' ? 'unverified' : isRecovered ? 'passed' : outcome}`}
    >
      {words}
    </span>
  );
}
