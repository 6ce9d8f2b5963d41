// Receives RolChat plugin webhooks. Run: ROLCHAT_WEBHOOK_SECRET=... node receiver.mjs
import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import { sqliteStore } from 'rolchat/sqlite';
import { webhook } from 'rolchat/web';

const { env } = process;
const hook = webhook({
  secret: [
    env.ROLCHAT_WEBHOOK_SECRET,
    {
      secret: env.ROLCHAT_WEBHOOK_SECRET_PREVIOUS || undefined,
      until: env.ROLCHAT_WEBHOOK_SECRET_PREVIOUS_UNTIL,
    },
  ],
  store: sqliteStore('.rolchat-claims/claims.db'),
  // Your code goes here. RolChat waits 15 s, so put slow work on a durable queue.
  async onEvent(event) {
    console.log(`handled ${event.id}`);
  },
});

const app = new Hono();
app.post('/', (context) => hook(context.req.raw));
serve({ fetch: app.fetch, port: Number(env.PORT || 3000), hostname: '127.0.0.1' });
