import type { Provider } from './provider.ts';
import { ROTATION_OVERLAP_MS, ROTATION_REMINDER_MS } from './rolchat.ts';

export interface SecretManagement {
  /** The published rotate and revoke calls are about this provider's secret. */
  readonly hasApi?: true;
  /** The sandbox's own route, where the platform has only a screen. */
  readonly sandboxRotatePath?: string;
  /** How long the old secret outlives a rotation. */
  readonly overlapMs?: number;
  readonly reminderMs?: number;
  /** How the secret is changed where there is no API. */
  readonly byHand?: string;
  /** What to do in place of `test-signature`, and of `dlq replay`. */
  readonly testByHand?: string;
  readonly recoverByHand?: string;
}

const BY_PROVIDER: Readonly<Record<string, SecretManagement>> = {
  rolchat: { hasApi: true, overlapMs: ROTATION_OVERLAP_MS, reminderMs: ROTATION_REMINDER_MS },
  'rolchat-automation': {
    sandboxRotatePath: '/automation-secret/rotate',
    byHand:
      'The account has one automation secret, which an Owner or Administrator sees and rotates on the Automation screen. There is no overlap: the old one stops at once, so update the receiver first or accept a short gap.',
    testByHand: 'Run the automation once, or send a sample with "rolchat trigger".',
    recoverByHand:
      'The replay route is for plugins. Resend what your listener recorded with "rolchat history replay --failed".',
  },
  telm: {
    byHand:
      'Telm publishes no API paths. Each endpoint has its own secret, shown once: register a new endpoint, give the receiver its secret, then delete the old endpoint.',
    testByHand:
      'Have Telm send the endpoint its test ping, or send a sample with "rolchat trigger ping --provider telm".',
    recoverByHand:
      'Telm keeps no dead letters. Resend what your listener recorded with "rolchat history replay --failed".',
  },
};

export function secretManagement({ id }: Provider): SecretManagement {
  return BY_PROVIDER[id] ?? {};
}

export const WHERE_DEAD_LETTERS_ARE = 'Settings → Plugins → your plugin → Webhook log → DLQ';
