import type { Failure } from '../../core/errors.ts';
import type { Channel } from '../terminal.ts';

export function failureJson({ code, message, hint }: Failure): object {
  return { code, message, hint };
}

export function failureLines(channel: Channel, { code, message, hint }: Failure): string[] {
  const { red, dim } = channel.paint;
  // The user chose to stop, which is no error.
  if (code === 'declined' || code === 'interrupted') return channel.wrap(message);
  return [...channel.hanging(red('error: '), 7, message), ...(hint ? channel.indented(7, hint, dim) : [])];
}
