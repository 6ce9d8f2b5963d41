import { randomBytes } from 'node:crypto';
import { newId } from '../core/ids.ts';
import { header } from '../core/request.ts';
import { ASSUMED_DEDUPE_MS, ASSUMED_TIMEOUT_MS } from './assumptions.ts';
import type { EventIdRule, Provider } from './provider.ts';

type Optional<Whole, Keys extends keyof Whole> = Omit<Whole, Keys> & Partial<Pick<Whole, Keys>>;

export type ProviderSpec = Partial<Omit<Provider, 'eventId'>> &
  Pick<Provider, 'id' | 'scheme'> & {
    readonly eventId?: Optional<EventIdRule, 'required' | 'rememberMs' | 'generate'>;
  };

/** Makes a provider from what is known of it. Whatever is left out gets our own assumption. */
export function defineProvider({ eventId, ...spec }: ProviderSpec): Provider {
  return {
    name: spec.id,
    secret: { generate: () => randomBytes(32).toString('hex') },
    recognises: (request) => spec.scheme.signatureHeaders.some((name) => header(request, name) !== undefined),
    methods: ['POST'],
    eventId: eventId && {
      required: false,
      rememberMs: ASSUMED_DEDUPE_MS,
      generate: () => newId('evt'),
      ...eventId,
    },
    eventType: () => undefined,
    timeoutMs: ASSUMED_TIMEOUT_MS,
    guarantees: {},
    management: {},
    samples: {},
    ...spec,
  };
}
