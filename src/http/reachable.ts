import { connect } from 'node:net';
import { bareHost, isLocalhostName } from '../core/address.ts';

const CONNECT_TIMEOUT_MS = 1000;

export function portOf(url: string): number {
  const { port, protocol } = new URL(url);
  return Number(port || (protocol === 'https:' ? 443 : 80));
}

function accepts(host: string, port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ host, port, timeout: CONNECT_TIMEOUT_MS });
    socket.on('connect', () => resolve(true)).on('close', () => resolve(false));
    for (const ending of ['connect', 'timeout', 'error']) socket.on(ending, () => socket.destroy());
  });
}

/** Opens a connection and sends nothing, so that waiting never runs the receiver's handler. */
export async function isReachable(url: string): Promise<boolean> {
  const { hostname } = new URL(url);
  const hosts = isLocalhostName(hostname) ? ['127.0.0.1', '::1'] : [bareHost(hostname)];
  return (await Promise.all(hosts.map((host) => accepts(host, portOf(url))))).includes(true);
}
