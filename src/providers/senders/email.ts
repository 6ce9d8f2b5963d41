import { randomBytes } from 'node:crypto';
import { SECOND } from '../../core/clock.ts';
import { valueAt } from '../../core/json.ts';
import { sampleOf } from '../define.ts';
import { fromRecipe } from '../from-recipe.ts';
import type { SampleStamp } from '../provider.ts';
import { BATCHES, typesInBatch } from './batches.ts';

const sendgrid = fromRecipe(
  'sendgrid',
  {
    signature: 'X-Twilio-Email-Event-Webhook-Signature',
    timestamp: 'X-Twilio-Email-Event-Webhook-Timestamp',
    message: '{timestamp}{body}',
    algorithm: 'ecdsa-p256',
    encoding: 'base64',
    tolerance: 'none',
    type: '$.0.event',
  },
  {
    name: 'SendGrid',
    batchTypes: typesInBatch([], 'event'),
    notes: ['A real body ends in CR LF, which is signed.', BATCHES],
    samples: sampleOf('delivered', 'An email is delivered', ({ id }) => [
      { sg_event_id: id, email: 'zoë@example.com' },
    ]),
  },
);

function mailgunEvent(event: string, { id, nowMs }: SampleStamp): object {
  return {
    signature: { timestamp: '', token: randomBytes(25).toString('hex'), signature: '' },
    'event-data': { id, event, timestamp: nowMs / SECOND, recipient: 'zoë@example.com' },
  };
}

const mailgun = fromRecipe(
  'mailgun',
  {
    signature: ['$.signature.signature', '$.signature.parent-signature'],
    timestamp: '$.signature.timestamp',
    message: '{timestamp}{$.signature.token}',
    bodyUnsigned: true,
    tolerance: 'none',
    type: '$.event-data.event',
  },
  {
    name: 'Mailgun',
    // The id is unique within a day only, so a recipe that is copied must not deduplicate on it alone.
    eventId: {
      bodyPath: ['event-data', 'id'],
      qualifier: (_request, json) => JSON.stringify(valueAt(json, ['event-data', 'timestamp'])),
    },
    notes: [
      'The secret is the webhook signing key.',
      'Whoever has seen one request can send any body with its signature. Keep the history private.',
      'Only 200 counts as delivered, and 406 stops the retries.',
    ],
    unconfirmed: ['That a retry may carry the same token, which is why the token is no nonce here.'],
    samples: sampleOf('delivered', 'An email is delivered', (stamp) => mailgunEvent('delivered', stamp)),
    emptyEvent: mailgunEvent,
  },
);

export const emailSenders = [sendgrid, mailgun];
