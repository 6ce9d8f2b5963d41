import { indented, parseJsonTree, writeJsonTree } from '../../core/json-tree.ts';
import type { WireRequest } from '../../core/request.ts';
import { FORM_TYPE, mediaType } from '../../core/request.ts';
import { printable } from '../../core/text.ts';
import { formatBytes, KB } from '../../core/units.ts';
import type { Channel } from './terminal.ts';

const MAX_SHOWN_BYTES = 64 * KB;

function readableText(request: WireRequest): string {
  const shown = request.body.subarray(0, MAX_SHOWN_BYTES);
  const tree = parseJsonTree(shown.toString());
  if (tree) return writeJsonTree(tree, indented('  '));
  if (mediaType(request) !== FORM_TYPE) return shown.toString();
  return [...new URLSearchParams(shown.toString())]
    .map(([name, value]) => printable(`${name} = ${value}`))
    .join('\n');
}

/** JSON indented, with its numbers as they came; a form as its fields. */
export function bodyLines({ paint }: Channel, request: WireRequest): string[] {
  const { length } = request.body;
  const lines = length === 0 ? [] : readableText(request).split(/\r?\n/).map(printable);
  const rest = length > MAX_SHOWN_BYTES ? [paint.dim(`… ${formatBytes(length)} in all`)] : [];
  return [...lines, ...rest].map((line) => `    ${line}`);
}
