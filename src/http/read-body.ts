import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Reply } from '../core/answer.ts';
import { SECOND } from '../core/clock.ts';
import { MB } from '../core/units.ts';

const MAX_DRAIN_BYTES = 32 * MB;
const MAX_DRAIN_MS = 2 * SECOND;

export type BodyRead = Buffer | 'too-large' | 'vanished';

/** Stops at the cap, so a large body is never held in memory. */
export function readBody(request: IncomingMessage, maxBytes: number): Promise<BodyRead> {
  if (Number(request.headers['content-length']) > maxBytes) return Promise.resolve('too-large');
  return new Promise((resolve) => {
    const pieces: Buffer[] = [];
    let size = 0;
    const onData = (piece: Buffer): void => {
      size += piece.length;
      pieces.push(piece);
      if (size <= maxBytes) return;
      pieces.length = 0;
      request.off('data', onData).pause();
      resolve('too-large');
    };
    request.on('data', onData);
    request.on('end', () => resolve(Buffer.concat(pieces.splice(0))));
    request.on('close', () => resolve('vanished'));
  });
}

/**
 * Answers a request whose body was left unread. Closing at once would reset the connection
 * under a sender that is still writing, and it would never see the status.
 */
export function replyAndDrain(response: ServerResponse, { status, headers, body }: Reply): void {
  const request = response.req;
  response.writeHead(status, [
    ...headers.flat(),
    'Content-Length',
    String(body.length),
    'Connection',
    'close',
  ]);
  response.write(body);

  const timer = setTimeout(() => request.socket.destroy(), MAX_DRAIN_MS).unref();
  let drained = 0;
  request.on('data', (piece: Buffer) => {
    drained += piece.length;
    if (drained > MAX_DRAIN_BYTES) request.socket.destroy();
  });
  request.on('close', () => clearTimeout(timer));
  if (request.readableEnded) response.end();
  else request.on('end', () => response.end()).resume();
}
