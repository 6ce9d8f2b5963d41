import type { Provider } from './provider.ts';

/** What a provider states, and so what `check` may demand. Whatever is absent is only our advice. */
export interface Guarantees {
  /** 400 for a stale request, 401 for a wrong signature, 409 for a used nonce, in that order. */
  readonly statuses?: true;
  /** The tolerance is stated. `past` is for those whose own SDK lets a future timestamp pass. */
  readonly window?: 'past' | 'both';
  readonly bodySize?: true;
  readonly timeout?: true;
  /** An event may come again, and receivers are told to deduplicate. */
  readonly redelivery?: true;
  /** What stands between several signatures in one header, of which any may match. */
  readonly signatureList?: string;
  /** A second header that signs the body alone. */
  readonly bodyOnlyHeader?: string;
  /** The sample that a receiver must answer with its challenge. */
  readonly challengeSample?: string;
}

const GUARANTEES: Readonly<Record<string, Guarantees>> = {
  rolchat: { statuses: true, window: 'both', bodySize: true, timeout: true, redelivery: true },
  'rolchat-automation': {
    statuses: true,
    window: 'both',
    timeout: true,
    redelivery: true,
    bodyOnlyHeader: 'X-RolChat-Signature',
  },
  telm: { redelivery: true },
  twilio: { timeout: true },
  telnyx: { window: 'both', timeout: true },
  stripe: { window: 'past', signatureList: ',' },
  standard: { window: 'both', signatureList: ' ' },
  slack: { window: 'past', timeout: true, challengeSample: 'url_verification' },
};

export function guaranteesOf({ id }: Provider): Guarantees {
  return GUARANTEES[id] ?? {};
}
