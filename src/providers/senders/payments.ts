import { SECOND } from '../../core/clock.ts';
import { header } from '../../core/request.ts';
import { EMPTY_ANSWER, sampleOf } from '../define.ts';
import { fromRecipe } from '../from-recipe.ts';
import { answerEmptyBatch, BATCHES, typesInBatch } from './batches.ts';
import { woocommerce } from './woocommerce.ts';

const ITEM = 'Żółty kubek ☕';

const paddle = fromRecipe(
  'paddle',
  {
    signature: 'Paddle-Signature: h1={}',
    timestamp: 'Paddle-Signature: ts={}',
    split: ';',
    message: '{timestamp}:{body}',
    tolerance: 5,
    id: '$.event_id',
    type: '$.event_type',
  },
  {
    name: 'Paddle',
    notes: [
      'This is Paddle Billing. Paddle Classic signs with RSA, and is left out.',
      "With a tolerance of 5 s, this machine's clock must be right.",
    ],
    samples: sampleOf('transaction.completed', 'A payment goes through', {
      data: { id: 'txn_1042', description: ITEM },
    }),
  },
);

const lemonsqueezy = fromRecipe(
  'lemonsqueezy',
  { signature: 'X-Signature', type: '$.meta.event_name' },
  {
    name: 'Lemon Squeezy',
    recognises: () => false,
    samples: sampleOf('order_created', 'An order is placed', {
      data: { id: '1042', attributes: { product_name: ITEM } },
    }),
  },
);

const square = fromRecipe(
  'square',
  {
    signature: 'X-Square-HmacSha256-Signature',
    message: '{url}{body}',
    encoding: 'base64',
    id: '$.event_id',
    type: '$.type',
  },
  {
    name: 'Square',
    timeoutMs: 10 * SECOND,
    guarantees: { timeout: true },
    notes: ['The secret is the signature key. The URL is signed as it was registered.'],
    samples: sampleOf('payment.created', 'A payment is made', {
      data: { object: { payment: { note: ITEM } } },
    }),
  },
);

const razorpay = fromRecipe(
  'razorpay',
  { signature: 'X-Razorpay-Signature', id: 'X-Razorpay-Event-Id', type: '$.event' },
  {
    name: 'Razorpay',
    timeoutMs: 5 * SECOND,
    guarantees: { timeout: true },
    samples: sampleOf('payment.captured', 'A payment is captured', {
      entity: 'event',
      payload: { payment: { entity: { description: ITEM } } },
    }),
  },
);

const paystack = fromRecipe(
  'paystack',
  { signature: 'X-Paystack-Signature', algorithm: 'sha512', type: '$.event' },
  {
    name: 'Paystack',
    notes: [
      'The secret is the secret key of the API.',
      'Its sample code has a second scheme with a timestamp, under a header that we could not confirm. That one is left out.',
    ],
    samples: sampleOf('charge.success', 'A charge goes through', { data: { id: 1042, message: ITEM } }),
  },
);

const mollie = fromRecipe(
  'mollie',
  {
    signature: ['X-Mollie-Signature: sha256={}', 'X-Mollie-Signature'],
    split: ',',
    id: '$.id',
    type: '$.type',
  },
  {
    name: 'Mollie',
    unconfirmed: ['That its classic webhooks are unsigned. Those need the provider "none".'],
    samples: sampleOf('payment-link.paid', 'A payment link is paid', {
      resource: 'event',
      _embedded: { entity: { description: ITEM } },
    }),
  },
);

const gocardlessTypes = typesInBatch(['events'], 'resource_type', 'action');

const gocardless = fromRecipe(
  'gocardless',
  { signature: 'Webhook-Signature' },
  {
    name: 'GoCardless',
    // Standard Webhooks has a header of the same name.
    recognises: (request) => /^[\da-f]+$/i.test(header(request, 'Webhook-Signature') ?? ''),
    eventType: (_request, json) => gocardlessTypes(json)[0],
    batchTypes: gocardlessTypes,
    notes: [BATCHES],
    samples: sampleOf('payments.confirmed', 'A payment is confirmed', ({ id }) => ({
      events: [{ id, resource_type: 'payments', action: 'confirmed', metadata: { item: ITEM } }],
    })),
  },
);

const xeroTypes = typesInBatch(['events'], 'eventCategory', 'eventType');

const xero = fromRecipe(
  'xero',
  { signature: 'X-Xero-Signature', encoding: 'base64' },
  {
    name: 'Xero',
    handshake: { signed: answerEmptyBatch, sample: 'intent' },
    ownAnswer: () => EMPTY_ANSWER,
    eventType: (_request, json) => xeroTypes(json)[0],
    batchTypes: xeroTypes,
    notes: ['Xero tests the URL with good and bad signatures, which get 200 and 401 with no body.', BATCHES],
    unconfirmed: ['The form of those tests.'],
    samples: sampleOf('INVOICE.UPDATE', 'An invoice changes', {
      events: [{ eventCategory: 'INVOICE', eventType: 'UPDATE', resourceId: '1042' }],
      entropy: 'ABCDEF',
    }),
    assumedSamples: sampleOf('intent', 'Xero tests the URL', { events: [], entropy: 'ABCDEF' }),
  },
);

export const paymentSenders = [
  paddle,
  lemonsqueezy,
  square,
  razorpay,
  paystack,
  woocommerce,
  mollie,
  gocardless,
  xero,
];
