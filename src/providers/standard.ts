import { randomBytes } from 'node:crypto';
import { rfc3339 } from '../core/clock.ts';
import { newId } from '../core/ids.ts';
import { textAt } from '../core/json.ts';
import { defineProvider } from './define.ts';
import type { SampleStamp } from './provider.ts';
import { spellings, standardScheme } from './standard-scheme.ts';

function standardEvent(type: string, { nowMs }: SampleStamp, data: object = {}): object {
  return { type, timestamp: rfc3339(nowMs), data };
}

export const standard = defineProvider({
  id: 'standard',
  name: 'Standard Webhooks',
  scheme: standardScheme,
  secret: {
    generate: () => `whsec_${randomBytes(32).toString('base64')}`,
    shape: { pattern: /^(whsec_)?[A-Za-z\d+/]+={0,2}$/, description: 'base64, usually after "whsec_"' },
  },

  toleranceSeconds: 300,
  eventId: {
    header: spellings('id'),
    required: true,
    generate: () => newId('msg'),
  },
  eventType: (_request, json) => textAt(json, ['type']),

  guarantees: { window: 'both', signatureList: ' ' },

  samples: {
    'contact.created': {
      description: 'A contact is added',
      body: (stamp) => standardEvent('contact.created', stamp, { id: 'contact_1042', name: 'Åsa Exempel' }),
    },
  },
  emptyEvent: standardEvent,
});
