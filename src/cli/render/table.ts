import { stripVTControlCharacters } from 'node:util';
import type { Channel } from '../terminal.ts';

const GAP = 2;

const widthOf = (cell: string): number => stripVTControlCharacters(cell).length;

/** Takes finished cells. On a narrow terminal, the last column wraps or moves under its row. */
export function tableLines(
  out: Channel,
  rows: readonly (readonly string[])[],
  headings?: readonly string[],
): string[] {
  const all = headings ? [headings.map((heading) => out.paint.dim(heading)), ...rows] : rows;
  const widths = (all[0] ?? []).map((_, column) =>
    all.reduce((widest, row) => Math.max(widest, widthOf(row[column] ?? '')), 0),
  );
  const margin = widths.slice(0, -1).reduce((sum, width) => sum + width + GAP, 0);
  return all.flatMap((row) => {
    const lead = row
      .slice(0, -1)
      .map((cell, column) => cell + ' '.repeat((widths[column] ?? 0) - widthOf(cell) + GAP))
      .join('');
    const last = row.at(-1) ?? '';
    if (margin + widthOf(last) <= out.width) return [(lead + last).trimEnd()];
    const text = stripVTControlCharacters(last);
    return out.width - margin >= 30
      ? out.hanging(lead, margin, text)
      : [lead.trimEnd(), ...out.indented(4, text, out.paint.dim)];
  });
}
