import { randomBytes } from 'node:crypto';
import { SECOND } from '../core/clock.ts';
import { FORM_TYPE, header } from '../core/request.ts';
import type { Provider } from './provider.ts';
import { SIGNATURE_HEADER, twilioScheme } from './twilio-scheme.ts';

const call = { AccountSid: `AC${'0'.repeat(32)}`, From: '+12025550143', To: '+12025550178' };
const sid = (prefix: string): string => prefix + randomBytes(16).toString('hex');

export const twilio: Provider = {
  id: 'twilio',
  name: 'Twilio',
  scheme: twilioScheme,
  secret: { generate: () => randomBytes(16).toString('hex') },
  recognises: (request) => header(request, SIGNATURE_HEADER) !== undefined,

  methods: ['POST', 'GET'],
  otherContentType: FORM_TYPE,
  eventType: () => undefined,
  // Twilio reads the answer as instructions; this one gives none.
  acknowledgement: { headers: [['Content-Type', 'text/xml']], body: Buffer.from('<Response/>') },
  timeoutMs: 15 * SECOND,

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
};
