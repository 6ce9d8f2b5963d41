import type { Header, WireRequest } from '../../core/request.ts';
import { printable, visibleBytes } from '../../core/text.ts';
import type { Channel } from './terminal.ts';

export function headerLines({ paint }: Channel, headers: readonly Header[]): string[] {
  return headers.map(
    ([name, value]) => `${paint.cyan(printable(name))}: ${visibleBytes(Buffer.from(value, 'latin1'))}`,
  );
}

export function requestHeadLines(out: Channel, { method, url, headers }: WireRequest): string[] {
  return [out.paint.bold(printable(`${method} ${url}`)), ...headerLines(out, headers)];
}
