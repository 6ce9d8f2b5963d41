import { indented, parseJsonTree, writeJsonTree } from '../../core/json-tree.ts';
import type { Summary } from '../documents.ts';

const HEX_COLUMNS = 16;

export function titleOf({ eventType, method, path }: Summary): string {
  return eventType || `${method} ${path}`;
}

export function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}

/** With its date, unless that is today. */
export function timeOf(timeMs: number): string {
  const date = new Date(timeMs);
  const day =
    date.toDateString() === new Date().toDateString()
      ? ''
      : `${date.toLocaleDateString(undefined, { month: 'short', day: 'numeric' })} `;
  return day + date.toTimeString().slice(0, 8);
}

/** Numbers, escapes and repeated keys stay as they were written. */
export function formattedJson(text: string): string | undefined {
  const tree = parseJsonTree(text);
  return tree && writeJsonTree(tree, indented('  '));
}

export function hexDump(bytes: Uint8Array, start: number): string {
  const hex = (value: number, digits: number): string => value.toString(16).padStart(digits, '0');
  const lines: string[] = [];
  for (let offset = 0; offset < bytes.length; offset += HEX_COLUMNS) {
    const line = [...bytes.subarray(offset, offset + HEX_COLUMNS)];
    const pairs = line.map((byte) => hex(byte, 2)).join(' ');
    const text = String.fromCharCode(...line).replace(/[^ -~]/g, '.');
    lines.push(`${hex(start + offset, 8)}  ${pairs.padEnd(HEX_COLUMNS * 3)} ${text}`);
  }
  return lines.join('\n');
}
