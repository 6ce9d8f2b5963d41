// Receives RolChat plugin webhooks. Run: ROLCHAT_WEBHOOK_SECRET=... node receiver.mjs
import Fastify from 'fastify';
import { webhook } from 'rolchat/fastify';
import { sqliteStore } from 'rolchat/sqlite';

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

const app = Fastify();
app.register(hook, { prefix: '/' });
await app.listen({ port: Number(env.PORT || 3000), host: '127.0.0.1' });
