import { once } from 'node:events';
import { verify as verifyGitHub } from '@octokit/webhooks-methods';
import express from 'express';
import Stripe from 'stripe';
import twilio from 'twilio';
import { onTestFinished } from 'vitest';
import { project, SECRET } from './cli.ts';
import { hexHmac } from './http.ts';

export const SECRETS = {
  STRIPE_SECRET: 'whsec_stripe_test',
  TWILIO_TOKEN: 'twilio-test-token',
  github: 'github-test-secret',
};

/** A real Express app that verifies with each maker's own validator. It answers 500 while `isDown`. */
export async function shopApp() {
  const shop = { taken: [], isDown: false };
  const take = (idOf) => async (request, response) => {
    const id = await Promise.resolve()
      .then(() => idOf(request))
      .catch(() => false);
    if (id && !shop.isDown) shop.taken.push(id);
    response.sendStatus(!id ? 401 : shop.isDown ? 500 : 200);
  };
  const raw = express.raw({ type: () => true });
  const server = express()
    .set('trust proxy', true)
    .post(
      '/webhooks/rolchat',
      raw,
      take(
        ({ headers, body }) =>
          headers['x-rolchat-signature'] ===
            `sha256=${hexHmac(SECRET, `${headers['x-rolchat-timestamp']}.`, body)}` && JSON.parse(body).id,
      ),
    )
    .post(
      '/webhooks/stripe',
      raw,
      take(
        ({ headers, body }) =>
          Stripe.webhooks.constructEvent(body, headers['stripe-signature'], SECRETS.STRIPE_SECRET).id,
      ),
    )
    .post(
      '/gh',
      raw,
      take(
        async ({ headers, body }) =>
          (await verifyGitHub(SECRETS.github, body.toString(), headers['x-hub-signature-256'])) &&
          headers['x-github-delivery'],
      ),
    )
    .post(
      '/twilio/sms',
      express.urlencoded(),
      twilio.webhook({ authToken: SECRETS.TWILIO_TOKEN }, SECRETS.TWILIO_TOKEN),
      take(({ body }) => body.MessageSid),
    )
    .post(
      '/legacy/{*rest}',
      raw,
      take(({ body }) => body.toString()),
    )
    .listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return Object.assign(shop, { port: server.address().port });
}

/** A project with four senders and an open route, and all its secrets in files. */
export function shopProject(appPort, variables = {}) {
  const here = project(variables);
  here.write(
    '.env',
    `ROLCHAT_WEBHOOK_SECRET=${SECRET}\nSTRIPE_SECRET=${SECRETS.STRIPE_SECRET}\nTWILIO_TOKEN=${SECRETS.TWILIO_TOKEN}\n`,
  );
  here.write('github.key', `${SECRETS.github}\n`);
  here.write(
    '.rolchatrc',
    `forwardTo: 127.0.0.1:${appPort}
routes:
  /webhooks/rolchat: { provider: rolchat }
  /webhooks/stripe: { provider: stripe, secretEnv: STRIPE_SECRET, events: ['invoice.*'] }
  /webhooks/github: { provider: github, secretFile: github.key, forwardTo: '127.0.0.1:${appPort}/gh' }
  /twilio/*: { provider: twilio, secretEnv: TWILIO_TOKEN }
  /legacy/*: { provider: none }
`,
  );
  return here;
}

export function stripeEvent(id, type = 'invoice.paid') {
  const body = JSON.stringify({ id, object: 'event', type });
  const signature = Stripe.webhooks.generateTestHeaderString({
    payload: body,
    secret: SECRETS.STRIPE_SECRET,
  });
  return { body, headers: { 'Content-Type': 'application/json', 'Stripe-Signature': signature } };
}

export function twilioMessage(url, id) {
  const fields = { MessageSid: id, SmsStatus: 'received', Body: 'hello' };
  return {
    body: new URLSearchParams(fields).toString(),
    headers: {
      'Content-Type': 'application/x-www-form-urlencoded',
      'I-Twilio-Idempotency-Token': id,
      'X-Twilio-Signature': twilio.getExpectedTwilioSignature(SECRETS.TWILIO_TOKEN, url, fields),
    },
  };
}

export function gitHubEvent(id, body = '{"zen":"ok"}') {
  return {
    body,
    headers: {
      'Content-Type': 'application/json',
      'X-GitHub-Event': 'ping',
      'X-GitHub-Delivery': id,
      'X-Hub-Signature-256': `sha256=${hexHmac(SECRETS.github, body)}`,
    },
  };
}
