// What people write: Express verifies and adds a job, and a BullMQ worker posts it to the app.
import { createHmac, timingSafeEqual } from 'node:crypto';
import { createClient } from '@redis/client';
import { createNodeRedisClient, Queue, Worker } from 'bullmq';
import express from 'express';

const { REDIS_URL, ROLCHAT_WEBHOOK_SECRET, APP_URL } = process.env;
const connection = createNodeRedisClient(await createClient({ url: REDIS_URL }).connect());
const queue = new Queue('events', { connection });

async function deliver({ data }) {
  const response = await fetch(APP_URL, { method: 'POST', body: data.body });
  await response.arrayBuffer();
  if (!response.ok) throw new Error(String(response.status));
}
if (APP_URL) new Worker('events', deliver, { connection, concurrency: 16, removeOnComplete: { count: 0 } });

const server = express()
  .post('/', express.raw({ type: '*/*' }), async (request, response) => {
    const hmac = createHmac('sha256', ROLCHAT_WEBHOOK_SECRET).update(
      `${request.get('X-RolChat-Timestamp')}.`,
    );
    const [expected, given] = [
      `sha256=${hmac.update(request.body).digest('hex')}`,
      request.get('X-RolChat-Signature'),
    ].map((text) => Buffer.from(text));
    if (expected.length !== given.length || !timingSafeEqual(expected, given))
      return response.sendStatus(401);
    await queue.add('event', { body: request.body.toString() }, { jobId: JSON.parse(request.body).id });
    return response.sendStatus(200);
  })
  .listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
