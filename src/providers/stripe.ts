import { randomBytes } from 'node:crypto';
import { unixSeconds } from '../core/clock.ts';
import { newId } from '../core/ids.ts';
import { textAt } from '../core/json.ts';
import { hmacScheme } from '../signing/hmac-scheme.ts';
import { defineProvider } from './define.ts';
import type { SampleStamp } from './provider.ts';

function stripeEvent(type: string, { id, nowMs }: SampleStamp, object: object): object {
  return { id, object: 'event', type, created: unixSeconds(nowMs), livemode: false, data: { object } };
}

export const stripe = defineProvider({
  id: 'stripe',
  name: 'Stripe',
  scheme: hmacScheme({
    recipe: {
      hash: 'sha256',
      key: 'text',
      parts: ['timestamp', 'body'],
      separator: '.',
      encoding: 'hex',
      prefix: 'v1=',
    },
    signatureHeader: ['Stripe-Signature'],
    listSeparator: ',',
    timestampPrefix: 't=',
  }),
  secret: {
    generate: () => `whsec_${randomBytes(16).toString('hex')}`,
    shape: { pattern: /^whsec_\S+$/, description: 'text that starts with "whsec_"' },
  },

  toleranceSeconds: 300,
  eventId: { bodyPath: ['id'], generate: () => newId('evt') },
  answerHeaders: ['Stripe-Version'],
  alwaysJson: true,
  eventType: (_request, json) => textAt(json, ['type']),

  guarantees: { window: 'past', signatureList: ',' },

  samples: {
    'payment_intent.succeeded': {
      description: 'A payment goes through',
      body: (stamp) =>
        stripeEvent('payment_intent.succeeded', stamp, {
          id: 'pi_1042',
          object: 'payment_intent',
          amount: 4999,
          currency: 'pln',
          description: 'Żółty kubek ☕',
        }),
    },
    'customer.created': {
      description: 'A customer is added',
      body: (stamp) =>
        stripeEvent('customer.created', stamp, { id: 'cus_1042', object: 'customer', name: 'Renée Exemple' }),
    },
  },
});
