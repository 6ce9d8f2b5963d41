// Receives RolChat plugin webhooks. Run: ROLCHAT_WEBHOOK_SECRET=... node receiver.mjs
import express from 'express';
import { webhook } from 'rolchat/express';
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

const app = express();
// Before any body parser, since the signature covers the raw bytes.
app.post('/', hook);
app.use(express.json());
app.listen(Number(env.PORT || 3000), '127.0.0.1');
