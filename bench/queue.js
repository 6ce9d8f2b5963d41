import { once } from 'node:events';
import { createServer } from 'node:http';
import { freePort, SECRET, sendAll, signedRequests } from './load.js';
import { inScratchFolder, LISTEN, peakMegabytes, startRedis, startServer } from './programs.js';

const WARM_UP = 2000;

/** Fills the queue while the app is down, then starts both again and times the app's first request to its last. */
async function measure(folder, isOurs, count) {
  const port = await freePort();
  const redis = isOurs
    ? undefined
    : await startRedis(['--appendonly', 'yes', '--appendfsync', 'always', '--dir', folder]);
  const env = { ROLCHAT_WEBHOOK_SECRET: SECRET, ROLCHAT_STATE_DIR: folder, REDIS_URL: redis?.url };
  const args = isOurs
    ? [...LISTEN, '--queue', '--forward-to', `127.0.0.1:${port}`]
    : ['bench/bullmq-server.js'];

  const filling = await startServer(args, env);
  await sendAll(filling.port, signedRequests(WARM_UP));
  const { rate } = await sendAll(filling.port, signedRequests(count - WARM_UP));
  const fillingMegabytes = peakMegabytes(filling.child.pid);
  await filling.stop();

  const times = [];
  const app = createServer((request, response) => {
    request.resume().on('end', () => response.end());
    if (times.push(performance.now()) === count) app.emit('drained');
  }).listen(port, '127.0.0.1');
  const draining = await startServer(args, { ...env, APP_URL: `http://127.0.0.1:${port}` });
  await once(app, 'drained');
  const megabytes = Math.max(fillingMegabytes, peakMegabytes(draining.child.pid));
  await draining.stop();
  await redis?.stop();
  app.close();
  return {
    'acknowledged a second': Math.round(rate),
    'delivered a second': Math.round((count * 1000) / (times.at(-1) - times[0])),
    'peak MB': Math.round(megabytes),
  };
}

export async function benchQueue() {
  const rows = {
    'Express + BullMQ, 10,000': await inScratchFolder((folder) => measure(folder, false, 10_000)),
    'listen --queue, 10,000': await inScratchFolder((folder) => measure(folder, true, 10_000)),
    'listen --queue, 100,000': await inScratchFolder((folder) => measure(folder, true, 100_000)),
  };
  console.log('\nA backlog of 1 KB events, one run each');
  console.table(rows);
}
