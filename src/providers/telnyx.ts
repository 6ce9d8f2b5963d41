import { randomUUID } from 'node:crypto';
import { rfc3339, SECOND } from '../core/clock.ts';
import { textAt } from '../core/json.ts';
import { generateKeyPair } from '../signing/ed25519.ts';
import { defineProvider } from './define.ts';
import { telnyxScheme } from './telnyx-scheme.ts';

export const telnyx = defineProvider({
  id: 'telnyx',
  name: 'Telnyx',
  scheme: telnyxScheme,
  secret: { generate: generateKeyPair },

  toleranceSeconds: 300,
  eventId: { bodyPath: ['data', 'id'], generate: randomUUID },
  alwaysJson: true,
  eventType: (_request, json) => textAt(json, ['data', 'event_type']),
  timeoutMs: 2 * SECOND,

  guarantees: { window: 'both', timeout: true },

  samples: {
    'message.received': {
      description: 'An SMS arrives',
      body: ({ id, nowMs }) => ({
        data: {
          record_type: 'event',
          event_type: 'message.received',
          id,
          occurred_at: rfc3339(nowMs),
          payload: {
            from: { phone_number: '+12025550143' },
            to: [{ phone_number: '+12025550178' }],
            text: '¿Sigue en pie lo de mañana? 👋',
          },
        },
      }),
    },
  },
});
