import { randomUUID } from 'node:crypto';
import { rfc3339 } from '../core/clock.ts';
import { header } from '../core/request.ts';
import { hmacScheme } from '../signing/hmac-scheme.ts';
import { defineProvider } from './define.ts';

const spellings = (field: string): [string, string] => [`X-Shopify-${field}`, `Shopify-${field}`];

export const shopify = defineProvider({
  id: 'shopify',
  name: 'Shopify',
  scheme: hmacScheme({
    recipe: { hash: 'sha256', key: 'text', parts: ['body'], separator: '', encoding: 'base64', prefix: '' },
    signatureHeader: spellings('Hmac-Sha256'),
  }),

  eventId: {
    header: spellings('Webhook-Id'),

    generate: randomUUID,
  },
  eventType: (request) =>
    spellings('Topic')
      .map((name) => header(request, name))
      .find(Boolean),

  // Shopify's SDK refuses a delivery that lacks any of these.
  headers: ({ type = 'orders/create' }) => [
    ['X-Shopify-Topic', type],
    ['X-Shopify-Shop-Domain', 'example.myshopify.com'],
    ['X-Shopify-API-Version', '2025-01'],
  ],

  samples: {
    'orders/create': {
      description: 'An order is placed',
      body: ({ nowMs }) => ({
        id: 1042,
        created_at: rfc3339(nowMs),
        currency: 'EUR',
        total_price: '19.90',
        line_items: [{ title: 'Crème brûlée set', quantity: 1 }],
      }),
    },
  },
});
