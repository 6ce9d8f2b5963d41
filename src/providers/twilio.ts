import { randomBytes, randomUUID } from 'node:crypto';
import { isSuccess } from '../core/answer.ts';
import { SECOND } from '../core/clock.ts';
import type { WireRequest } from '../core/request.ts';
import { FORM_TYPE, queryOf } from '../core/request.ts';
import { bodyHash, defineProvider, NO_INSTRUCTIONS } from './define.ts';
import { twilioScheme } from './twilio-scheme.ts';

const call = { AccountSid: `AC${'0'.repeat(32)}`, From: '+12025550143', To: '+12025550178' };
const sid = (prefix: string): string => prefix + randomBytes(16).toString('hex');

/** Twilio names no types. Ours are the resource and its status, as in message.delivered and call.ringing. */
function eventType({ method, url, body }: WireRequest): string | undefined {
  const form = new URLSearchParams(method === 'GET' ? queryOf(url) : body.toString());
  const message =
    form.get('MessageStatus') ??
    form.get('SmsStatus') ??
    (form.has('MessageSid') && form.has('Body') && 'received');
  if (message) return `message.${message}`;
  return form.has('CallStatus') ? `call.${form.get('CallStatus')}` : undefined;
}

/** A call that is under way needs the app's instructions again, which the answer to a duplicate would lack. */
function unlessInCall(request: WireRequest): string | undefined {
  const isInCall = /^call\.(?!completed|busy|failed|no-answer|canceled)/.test(eventType(request) ?? '');
  return isInCall || request.method === 'GET' ? undefined : bodyHash(request);
}

export const twilio = defineProvider({
  id: 'twilio',
  name: 'Twilio',
  scheme: twilioScheme,
  secret: { generate: () => randomBytes(16).toString('hex') },

  methods: ['POST', 'GET'],
  eventId: { header: ['I-Twilio-Idempotency-Token'], qualifier: unlessInCall, generate: randomUUID },
  eventType,
  // Twilio keeps a conversation's cookies, and sends them back.
  answerHeaders: ['Set-Cookie'],
  readsAnswer: () => 'xml',
  otherContentType: FORM_TYPE,
  ownAnswer: (_request, status) => (isSuccess(status) ? NO_INSTRUCTIONS : undefined),
  timeoutMs: 15 * SECOND,

  guarantees: { timeout: true },
  notes: [
    'The signature is an HMAC-SHA1 in base64, of the public URL and then the sorted form fields. A JSON body is covered by "bodySHA256" in the query.',
    '"algorithm=HMAC_SHA256" in X-Twilio-Webhooks-Signature-Settings selects SHA-256.',
    'We refuse a form of over 10,000 fields, since sorting comes before any authentication.',
    'Requests about a call that is under way are not deduplicated, since Twilio needs their answer.',
  ],

  samples: {
    'message.received': {
      description: 'An SMS arrives',
      form: true,
      body: () => ({
        MessageSid: sid('SM'),
        ...call,
        Body: 'Cześć! Czy sklep jest dziś otwarty? 🙂',
        NumMedia: '0',
      }),
    },
    'call.completed': {
      description: 'A call ends',
      form: true,
      body: () => ({
        CallSid: sid('CA'),
        ...call,
        CallStatus: 'completed',
        CallDuration: '42',
        CallerName: 'Zoë',
      }),
    },
  },
});
