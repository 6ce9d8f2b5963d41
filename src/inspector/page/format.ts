import { indented, parseJsonTree, writeJsonTree } from '../../core/json-tree.ts';
import { printable } from '../../core/text.ts';
import type { Body, Summary } from '../documents.ts';

const HEX_COLUMNS = 16;

export function titleOf({ eventType, method, path }: Summary): string {
  return eventType || `${method} ${path}`;
}

export function bytesOf(content: Body): Uint8Array {
  if ('body' in content) return new TextEncoder().encode(content.body);
  return Uint8Array.from(atob(content.bodyBase64), (character) => character.charCodeAt(0));
}

/** Numbers, escapes and repeated keys stay as they were written. */
export function formattedJson(text: string): string | undefined {
  const tree = parseJsonTree(text);
  return tree && writeJsonTree(tree, indented('  '));
}

export function printableLines(text: string): string {
  return text.split('\n').map(printable).join('\n');
}

export function hexDump(bytes: Uint8Array): string {
  const hex = (value: number, digits: number): string => value.toString(16).padStart(digits, '0');
  const lines: string[] = [];
  for (let offset = 0; offset < bytes.length; offset += HEX_COLUMNS) {
    const line = [...bytes.subarray(offset, offset + HEX_COLUMNS)];
    const pairs = line.map((byte) => hex(byte, 2)).join(' ');
    const text = String.fromCharCode(...line).replace(/[^ -~]/g, '.');
    lines.push(`${hex(offset, 8)}  ${pairs.padEnd(HEX_COLUMNS * 3)} ${text}`);
  }
  return lines.join('\n');
}
