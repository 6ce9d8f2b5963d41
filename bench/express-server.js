// What people write from the platform's documentation.
import { createHmac, timingSafeEqual } from 'node:crypto';
import { createClient } from '@redis/client';
import express from 'express';

const redis = await createClient({ url: process.env.REDIS_URL }).connect();
const isNew = async (key, seconds) =>
  (await redis.sendCommand(['SET', key, '1', 'NX', 'EX', String(seconds)])) !== null;

const server = express()
  .post('/', express.raw({ type: '*/*', limit: '5mb' }), async (request, response) => {
    const timestamp = request.get('X-RolChat-Timestamp');
    if (!(Math.abs(Date.now() / 1000 - Number(timestamp)) <= 300)) return response.sendStatus(400);
    const digest = createHmac('sha256', process.env.ROLCHAT_WEBHOOK_SECRET)
      .update(`${timestamp}.`)
      .update(request.body)
      .digest('hex');
    const [expected, given] = [
      Buffer.from(`sha256=${digest}`),
      Buffer.from(request.get('X-RolChat-Signature') ?? ''),
    ];
    if (expected.length !== given.length || !timingSafeEqual(expected, given))
      return response.sendStatus(401);
    if (!(await isNew(`nonce:${request.get('X-RolChat-Nonce')}`, 600))) return response.sendStatus(409);
    await isNew(`event:${JSON.parse(request.body).id}`, 604800);
    return response.sendStatus(200);
  })
  .listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
