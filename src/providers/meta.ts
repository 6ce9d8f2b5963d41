import { randomBytes } from 'node:crypto';
import { textReply } from '../core/answer.ts';
import { unixSeconds } from '../core/clock.ts';
import { textAt } from '../core/json.ts';
import { header, queryOf, type WireRequest } from '../core/request.ts';
import { equalCredentials, type Secret } from '../core/secret.ts';
import { defineProvider } from './define.ts';
import { github, hubScheme } from './github.ts';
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

export const meta = defineProvider({
  id: 'meta',
  name: 'Meta',
  scheme: hubScheme,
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
  eventType: (_request, json) =>
    textAt(json, ['entry', '0', 'changes', '0', 'field']) ?? textAt(json, ['object']),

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
});
