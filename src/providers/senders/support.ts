import { randomUUID } from 'node:crypto';
import { jsonReply } from '../../core/answer.ts';
import { parseJson, textAt, valueAt } from '../../core/json.ts';
import type { WireRequest } from '../../core/request.ts';
import { header } from '../../core/request.ts';
import { sampleOf, TEST_PASSED } from '../define.ts';
import { fromRecipe } from '../from-recipe.ts';
import type { HandshakeReply } from '../provider.ts';
import { BATCHES, typesInBatch } from './batches.ts';

const QUESTION = 'Gdzie jest moje zamówienie? 📦';

/** A trigger's body is written by the user, and its `id` may be the ticket's. */
function zendeskId(request: WireRequest): string | undefined {
  const json = parseJson(request.body);
  const isEvent = valueAt(json, ['zendesk_event_version']) !== undefined;
  return isEvent ? textAt(json, ['id']) : header(request, 'X-Zendesk-Webhook-Invocation-Id');
}

const zendesk = fromRecipe(
  'zendesk',
  {
    signature: 'X-Zendesk-Webhook-Signature',
    timestamp: 'X-Zendesk-Webhook-Signature-Timestamp',
    unit: 'iso',
    message: '{timestamp}{body}',
    encoding: 'base64',
    tolerance: 'none',
    id: 'X-Zendesk-Webhook-Invocation-Id',
    type: '$.type',
  },
  {
    name: 'Zendesk',
    methods: ['POST', 'PUT', 'PATCH', 'DELETE', 'GET'],
    eventId: { bodyPath: ['id'], read: zendeskId, generate: randomUUID },
    notes: [
      `The body's "id" counts only beside "zendesk_event_version". In a trigger's body it may be the ticket's.`,
      "The key is the secret's text, though it looks like base64.",
    ],
    unconfirmed: ['The place of the event type.'],
    samples: sampleOf('zen:event-type:ticket.created', 'A ticket is opened', ({ id }) => ({
      id,
      zendesk_event_version: '2022-11-06',
      detail: { id: '1042', subject: QUESTION },
    })),
  },
);

const intercom = fromRecipe(
  'intercom',
  { signature: 'X-Hub-Signature: sha1={}', algorithm: 'sha1', id: '$.id', type: '$.topic' },
  {
    name: 'Intercom',
    // GitHub and Meta send this header too, beside a stronger one.
    recognises: (request) =>
      header(request, 'X-Hub-Signature')?.startsWith('sha1=') === true &&
      header(request, 'X-Hub-Signature-256') === undefined,
    methods: ['POST', 'HEAD'],
    handshake: {
      unsigned: ({ method }) => (method === 'HEAD' ? TEST_PASSED : undefined),
      signed: (json) => (textAt(json, ['topic']) === 'ping' ? TEST_PASSED : undefined),
      sample: 'ping',
    },
    notes: ['A HEAD request, and the topic "ping", get 200.'],
    unconfirmed: ["That the secret is the app's client secret.", 'The HEAD request and the ping.'],
    samples: {
      ...sampleOf('conversation.user.created', 'A customer starts a conversation', {
        type: 'notification_event',
        data: { item: { body: QUESTION } },
      }),
      ...sampleOf('ping', 'Intercom tests the URL', {
        type: 'notification_event',
        data: { item: { type: 'ping' } },
      }),
    },
  },
);

const hubspot = fromRecipe(
  'hubspot',
  {
    signature: 'X-HubSpot-Signature-v3',
    timestamp: 'X-HubSpot-Request-Timestamp',
    unit: 'ms',
    message: '{method}{url-unescaped}{body}{timestamp}',
    encoding: 'base64',
    tolerance: 300,
    type: '$.0.subscriptionType',
  },
  {
    name: 'HubSpot',
    methods: ['POST', 'GET'],
    batchTypes: typesInBatch([], 'subscriptionType'),
    guarantees: { window: 'past' },
    notes: ["The secret is the app's client secret. Only the v3 signature is verified.", BATCHES],
    unconfirmed: ['Which escapes in the URL are decoded before signing.', 'The place of the event type.'],
    samples: sampleOf('contact.propertyChange', 'A contact changes', [
      { eventId: 1042, propertyName: 'firstname', propertyValue: 'Żaneta' },
    ]),
  },
);

const helpscout = fromRecipe(
  'helpscout',
  { signature: 'X-HelpScout-Signature', algorithm: 'sha1', encoding: 'base64', type: 'X-HelpScout-Event' },
  {
    name: 'Help Scout',
    samples: sampleOf('convo.created', 'A conversation starts', { id: 1042, subject: QUESTION }),
  },
);

function answerFront(json: unknown, request: WireRequest): HandshakeReply | undefined {
  const challenge = header(request, 'X-Front-Challenge');
  if (textAt(json, ['type']) !== 'sync' || challenge === undefined) return undefined;
  return {
    reply: jsonReply(200, { challenge }),
    reason: 'answered with the challenge',
    inAnyForm: challenge,
  };
}

const front = fromRecipe(
  'front',
  {
    signature: 'X-Front-Signature',
    timestamp: 'X-Front-Request-Timestamp',
    unit: 'ms',
    message: '{timestamp}:{body}',
    encoding: 'base64',
    tolerance: 300,
    type: '$.type',
  },
  {
    name: 'Front',
    handshake: { signed: answerFront, sample: 'sync' },
    notes: [
      "The secret is the app's signing key.",
      'A "sync" event with X-Front-Challenge gets {"challenge": <its value>}.',
    ],
    unconfirmed: ['The answer to the challenge.', 'The tolerance, which Front states only for connectors.'],
    samples: {
      ...sampleOf('inbound_received', 'A message arrives', {
        payload: { conversation: { subject: QUESTION } },
      }),
      sync: {
        description: 'Front checks a new URL',
        headers: [['X-Front-Challenge', 'challenge-1042']],
        body: () => ({}),
      },
    },
  },
);

const chatwoot = fromRecipe(
  'chatwoot',
  {
    signature: 'X-Chatwoot-Signature: sha256={}',
    timestamp: 'X-Chatwoot-Timestamp',
    message: '{timestamp}.{body}',
    tolerance: 300,
    id: 'X-Chatwoot-Delivery',
    type: '$.event',
  },
  {
    name: 'Chatwoot',
    notes: ['Only its releases from 2026 on sign.'],
    samples: sampleOf('message_created', 'A message arrives', { id: 1042, content: QUESTION }),
  },
);

const crisp = fromRecipe(
  'crisp',
  {
    signature: 'X-Crisp-Signature',
    timestamp: 'X-Crisp-Request-Timestamp',
    unit: 'ms',
    message: '[{timestamp};{body}]',
    tolerance: 'none',
    type: '$.event',
  },
  {
    name: 'Crisp',
    notes: ['Only the hooks of plugins are signed.'],
    unconfirmed: ['That the timestamp is in milliseconds.'],
    samples: sampleOf('message:send', 'A visitor writes', { data: { content: QUESTION } }),
  },
);

export const supportSenders = [zendesk, intercom, hubspot, helpscout, front, chatwoot, crisp];
