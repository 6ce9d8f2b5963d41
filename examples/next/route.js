// Receives RolChat plugin webhooks. Where the disk does not last, as on a serverless host, use redisStore.
import { sqliteStore } from 'rolchat/sqlite';
import { webhook } from 'rolchat/web';

const { env } = process;
let hook;

export function POST(request) {
  // Made on first use, since `next build` loads this file where there may be no secret.
  hook ??= webhook({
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
  return hook(request);
}
