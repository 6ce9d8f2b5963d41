import { randomBytes, randomUUID } from 'node:crypto';
import { rfc3339 } from '../core/clock.ts';
import { header } from '../core/request.ts';
import { hmacScheme } from '../signing/hmac-scheme.ts';
import { ASSUMED_DEDUPE_MS, ASSUMED_TIMEOUT_MS } from './assumptions.ts';
import type { Provider } from './provider.ts';

const spellings = (field: string): [string, string] => [`X-Shopify-${field}`, `Shopify-${field}`];

export const shopify: Provider = {
  id: 'shopify',
  name: 'Shopify',
  scheme: hmacScheme({
    recipe: { hash: 'sha256', key: 'text', parts: ['body'], separator: '', encoding: 'base64', prefix: '' },
    signatureHeader: spellings('Hmac-Sha256'),
  }),
  secret: { generate: () => randomBytes(32).toString('hex') },
  recognises: (request) => spellings('Hmac-Sha256').some((name) => header(request, name) !== undefined),

  eventId: {
    header: spellings('Webhook-Id'),
    required: false,
    rememberMs: ASSUMED_DEDUPE_MS,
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
  timeoutMs: ASSUMED_TIMEOUT_MS,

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
};
