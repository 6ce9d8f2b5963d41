import type { JSX } from 'preact';
import type { Summary } from '../documents.ts';

export function OutcomeBadge({
  delivery: { status, outcome, isUnsigned },
}: {
  delivery: Summary;
}): JSX.Element {
  const words = [status || [], outcome, isUnsigned ? 'unverified' : []].flat().join(' ');
  return (
    <span class={`badge ${isUnsigned && outcome === 'accepted' ? 'unverified' : outcome}`}>{words}</span>
  );
}
