import type { IncomingMessage } from 'node:http';

export { webhook } from './node.ts';

/** For an app that parses every body: `express.json({ verify: keepRawBody })`. */
export function keepRawBody(request: IncomingMessage, _response: unknown, body: Buffer): void {
  Object.assign(request, { rawBody: body });
}
