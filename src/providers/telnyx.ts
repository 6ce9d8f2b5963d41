import { randomUUID } from 'node:crypto';
import { isSuccess } from '../core/answer.ts';
import { rfc3339, SECOND } from '../core/clock.ts';
import type { WireRequest } from '../core/request.ts';
import { FORM_TYPE, mediaType } from '../core/request.ts';
import { NO_INSTRUCTIONS } from './define.ts';
import { fromRecipe } from './from-recipe.ts';
import type { ProviderRecipe } from './recipe.ts';

const recipe: ProviderRecipe = {
  signature: 'Telnyx-Signature-Ed25519',
  timestamp: 'Telnyx-Timestamp',
  message: '{timestamp}|{body}',
  algorithm: 'ed25519',
  encoding: 'base64',
  tolerance: 300,
  id: '$.data.id',
  type: '$.data.event_type',
};

const isTexml = (request: WireRequest): boolean =>
  request.method === 'GET' || mediaType(request) === FORM_TYPE;

export const telnyx = fromRecipe('telnyx', recipe, {
  name: 'Telnyx',
  methods: ['POST', 'GET'],
  eventId: { generate: randomUUID },
  alwaysJson: true,
  otherContentType: FORM_TYPE,
  readsAnswer: (request) => (isTexml(request) ? 'xml' : undefined),
  ownAnswer: (request, status) => (isTexml(request) && isSuccess(status) ? NO_INSTRUCTIONS : undefined),
  timeoutMs: 2 * SECOND,

  guarantees: { window: 'both', timeout: true },
  notes: ['TeXML callbacks come as forms or by GET, and read XML in the answer.'],
  unconfirmed: ['That a GET signs its timestamp and an empty body. Nothing then vouches for its query.'],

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
