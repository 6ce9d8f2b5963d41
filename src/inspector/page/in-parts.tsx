import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { partOf } from '../../core/text.ts';
import { KB } from '../../core/units.ts';
import { JsonText } from './json-text.tsx';

/** A browser lays out one long line in a time that grows with its square, so little is shown at once, in short blocks. */
const PART_BYTES = 32 * KB;
const BLOCK = /.{1,2000}(?:\n|$)|.{1,2000}/gsu;

interface Props {
  bytes: Uint8Array;
  show(part: Uint8Array, offset: number): string;
  look?: 'json' | 'unwrapped';
}

export function InParts({ bytes, show, look }: Props): JSX.Element {
  const [index, setIndex] = useState(0);
  const parts = Math.ceil(bytes.length / PART_BYTES);
  const blocks = useMemo(() => {
    const [start, end] = [index * PART_BYTES, (index + 1) * PART_BYTES];
    const text = show(look === 'unwrapped' ? bytes.subarray(start, end) : partOf(bytes, start, end), start);
    return (text.match(BLOCK) ?? []).map((block, at) => (
      <div key={at}>{look === 'json' ? <JsonText json={block} /> : block}</div>
    ));
  }, [bytes, index]);
  const go = (label: string, to: number): JSX.Element => (
    <button type="button" aria-disabled={to === index} onClick={() => setIndex(to)}>
      {label}
    </button>
  );
  return (
    <>
      {parts > 1 && (
        <nav aria-label="Parts">
          Part {index + 1} of {parts}
          <div class="segments">
            {go('First', 0)}
            {go('Previous', Math.max(index - 1, 0))}
            {go('Next', Math.min(index + 1, parts - 1))}
            {go('Last', parts - 1)}
          </div>
        </nav>
      )}
      <pre class={look === 'unwrapped' ? look : undefined}>{blocks}</pre>
    </>
  );
}
