import { randomBytes } from 'node:crypto';
import { SECOND } from '../core/clock.ts';
import { FORM_TYPE } from '../core/request.ts';
import { defineProvider } from './define.ts';
import { twilioScheme } from './twilio-scheme.ts';

const call = { AccountSid: `AC${'0'.repeat(32)}`, From: '+12025550143', To: '+12025550178' };
const sid = (prefix: string): string => prefix + randomBytes(16).toString('hex');

export const twilio = defineProvider({
  id: 'twilio',
  name: 'Twilio',
  scheme: twilioScheme,
  secret: { generate: () => randomBytes(16).toString('hex') },

  methods: ['POST', 'GET'],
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
