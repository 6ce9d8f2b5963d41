import { randomBytes } from 'node:crypto';
import { unixSeconds } from '../core/clock.ts';
import { newId } from '../core/ids.ts';
import { textAt } from '../core/json.ts';
import { fromRecipe } from './from-recipe.ts';
import type { SampleStamp } from './provider.ts';
import type { ProviderRecipe } from './recipe.ts';

function stripeEvent(type: string, { id, nowMs }: SampleStamp, object: object): object {
  return { id, object: 'event', type, created: unixSeconds(nowMs), livemode: false, data: { object } };
}

const recipe: ProviderRecipe = {
  signature: 'Stripe-Signature: v1={}',
  timestamp: 'Stripe-Signature: t={}',
  split: ',',
  message: '{timestamp}.{body}',
  tolerance: 300,
  id: '$.id',
  type: '$.type',
};

export const stripe = fromRecipe('stripe', recipe, {
  name: 'Stripe',
  secret: {
    generate: () => `whsec_${randomBytes(16).toString('hex')}`,
    shape: { pattern: /^whsec_\S+$/, description: 'text that starts with "whsec_"' },
  },

  eventId: { generate: () => newId('evt') },
  answerHeaders: ['Stripe-Version'],
  alwaysJson: true,
  eventType: (_request, json) => textAt(json, ['type']),

  guarantees: { window: 'past', signatureList: ',' },
  notes: ['The key is the whole secret, with its "whsec_".'],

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
  emptyEvent: (type, stamp) => stripeEvent(type, stamp, {}),
});
