import type { JSX } from 'preact';
import type { Summary } from '../documents.ts';

export function OutcomeBadge({ delivery: { status, outcome } }: { delivery: Summary }): JSX.Element {
  return <span class={`badge ${outcome}`}>{`${status} ${outcome}`}</span>;
}
