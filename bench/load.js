import { createHmac, randomInt } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { ulid } from 'ulid';
import { quantile } from './statistics.js';

export const SECRET = 'bench';
const CONNECTIONS = 64;

export const newUlid = (timeMs) => ulid(timeMs, () => randomInt(32) / 32);

export async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  probe.close();
  return port;
}

/** Built beforehand, so that the generator takes as little as it can of the machine that it shares. */
export function signedRequests(count, bodyBytes = 1024) {
  const timestamp = Math.floor(Date.now() / 1000);
  return Array.from({ length: count }, () => {
    const id = `evt_${newUlid()}`;
    const body = `${`{"id":"${id}","type":"conversation.created","data":{"text":"`.padEnd(bodyBytes - 3, 'x')}"}}`;
    const head = [
      'POST / HTTP/1.1',
      'Host: 127.0.0.1',
      'Content-Type: application/json',
      'User-Agent: RolChat-Webhook/1.0',
      `Content-Length: ${bodyBytes}`,
      `X-RolChat-Timestamp: ${timestamp}`,
      `X-RolChat-Signature: sha256=${createHmac('sha256', SECRET).update(`${timestamp}.${body}`).digest('hex')}`,
      `X-RolChat-Nonce: nonce_${newUlid()}`,
      `X-RolChat-Event-Id: ${id}`,
    ];
    return Buffer.from(`${head.join('\r\n')}\r\n\r\n${body}`);
  });
}

/** Each connection sends its next request when the last is answered. Only 2xx answers count. */
export async function sendAll(port, requests) {
  const latencies = [];
  let next = 0;
  const drive = () =>
    new Promise((resolve, reject) => {
      let received = '';
      let sentAt = 0;
      const send = () => {
        received = '';
        sentAt = performance.now();
        if (next < requests.length) socket.write(requests[next++]);
        else socket.end(resolve);
      };
      const socket = connect({ port, host: '127.0.0.1', noDelay: true }, send).on('error', reject);
      socket.on('end', () => reject(new Error('The server closed a connection.')));
      socket.on('data', (piece) => {
        received += piece.toString('latin1');
        const bodyStart = received.indexOf('\r\n\r\n') + 4;
        if (bodyStart < 4 || received.length < bodyStart + Number(/content-length: (\d+)/i.exec(received)[1]))
          return;
        if (received[9] === '2') latencies.push(performance.now() - sentAt);
        send();
      });
    });

  const startedAt = performance.now();
  await Promise.all(Array.from({ length: CONNECTIONS }, drive));
  const seconds = (performance.now() - startedAt) / 1000;
  return {
    rate: latencies.length / seconds,
    p99Ms: quantile(latencies, 0.99),
    refused: requests.length - latencies.length,
  };
}
