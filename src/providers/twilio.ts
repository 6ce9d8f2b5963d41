import { randomBytes } from 'node:crypto';
import { SECOND } from '../core/clock.ts';
import type { WireRequest } from '../core/request.ts';
import { FORM_TYPE, queryOf } from '../core/request.ts';
import { defineProvider } from './define.ts';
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

export const twilio = defineProvider({
  id: 'twilio',
  name: 'Twilio',
  scheme: twilioScheme,
  secret: { generate: () => randomBytes(16).toString('hex') },

  methods: ['POST', 'GET'],
  eventType,
  // Twilio keeps a conversation's cookies, and sends them back.
  answerHeaders: ['Set-Cookie'],
  readsAnswer: () => 'xml',
  otherContentType: FORM_TYPE,
  // Twilio reads the answer as instructions; this one gives none.
  acknowledgement: { headers: [['Content-Type', 'text/xml']], body: Buffer.from('<Response/>') },
  timeoutMs: 15 * SECOND,

  guarantees: { timeout: true },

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
