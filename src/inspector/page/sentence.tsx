import type { JSX } from 'preact';
import { printable } from '../../core/text.ts';

/** Advice is written for a terminal, with `backticks` around code. */
export function Sentence({ text }: { text: string }): JSX.Element {
  const pieces = printable(text).split(/`([^`]+)`/);
  return <>{pieces.map((piece, index) => (index % 2 === 0 ? piece : <code key={index}>{piece}</code>))}</>;
}
