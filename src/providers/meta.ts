import { randomBytes } from 'node:crypto';
import { textReply } from '../core/answer.ts';
import { unixSeconds } from '../core/clock.ts';
import { listAt, textAt, valueAt } from '../core/json.ts';
import { header, queryOf, type WireRequest } from '../core/request.ts';
import { equalCredentials, type Secret } from '../core/secret.ts';
import { fromRecipe } from './from-recipe.ts';
import { github } from './github.ts';
import type { HandshakeReply } from './provider.ts';

function answerSubscription(request: WireRequest, token: Secret | undefined): HandshakeReply | undefined {
  if (request.method !== 'GET') return undefined;
  const query = new URLSearchParams(queryOf(request.url));
  const challenge = query.get('hub.challenge');
  const refuse = (reason: string): HandshakeReply => ({
    reply: textReply(403, 'Forbidden'),
    reason,
    refused: true,
  });
  if (query.get('hub.mode') !== 'subscribe' || challenge === null)
    return refuse('a GET that is not a subscription request');
  if (!token) return refuse('subscribing needs a verify token, and none was given');
  if (!equalCredentials(token.reveal(), query.get('hub.verify_token') ?? ''))
    return refuse('the verify token does not match');
  return { reply: textReply(200, challenge), reason: 'subscription confirmed' };
}

/** Messenger's items name no field. These are the fields that a page subscribes to for each kind. */
const MESSENGER_FIELDS: Readonly<Record<string, string>> = {
  message: 'messages',
  postback: 'messaging_postbacks',
  delivery: 'message_deliveries',
  read: 'message_reads',
  reaction: 'message_reactions',
  optin: 'messaging_optins',
  referral: 'messaging_referrals',
};

function messengerType(item: unknown): string | undefined {
  if (valueAt(item, ['message', 'is_echo']) === true) return 'message_echoes';
  return Object.entries(MESSENGER_FIELDS).find(([key]) => valueAt(item, [key]) !== undefined)?.[1];
}

function typesIn(json: unknown): (string | undefined)[] {
  return listAt(json, ['entry']).flatMap((entry) => {
    const changes = listAt(entry, ['changes']).map((change) => textAt(change, ['field']));
    const types = [...changes, ...listAt(entry, ['messaging']).map(messengerType)];
    return types.length > 0 ? types : [undefined];
  });
}

export const meta = fromRecipe(
  'meta',
  { signature: 'X-Hub-Signature-256: sha256={}' },
  {
    name: 'Meta',
    secret: { generate: () => randomBytes(16).toString('hex') },
    recognises: (request) =>
      header(request, 'X-Hub-Signature-256') !== undefined && !github.recognises(request),

    methods: ['POST', 'GET'],
    handshake: {
      unsigned: answerSubscription,
      query: (token, challenge) =>
        new URLSearchParams({
          'hub.mode': 'subscribe',
          'hub.verify_token': token,
          'hub.challenge': challenge,
        }).toString(),
    },
    alwaysJson: true,
    eventType: (_request, json) => typesIn(json).find(Boolean),
    batchTypes: typesIn,
    notes: [
      'Subscribing starts with a GET, which is answered if it holds your verify token. That token is not the app secret.',
    ],

    samples: {
      messages: {
        description: 'A WhatsApp message arrives',
        body({ id, nowMs }) {
          const message = {
            id,
            from: '12025550143',
            timestamp: String(unixSeconds(nowMs)),
            type: 'text',
            text: { body: 'Olá! Vocês entregam amanhã? 🚚' },
          };
          const change = { field: 'messages', value: { messaging_product: 'whatsapp', messages: [message] } };
          return { object: 'whatsapp_business_account', entry: [{ id: '1042', changes: [change] }] };
        },
      },
    },
  },
);
