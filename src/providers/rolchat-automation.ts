import { HOUR, MINUTE, SECOND } from '../core/clock.ts';
import { newId } from '../core/ids.ts';
import { header } from '../core/request.ts';
import { hmacScheme } from '../signing/hmac-scheme.ts';
import { defineProvider } from './define.ts';
import { RESENDABLE_MS, ROLCHAT_RECIPE, rolchat } from './rolchat.ts';

const timestamped = hmacScheme({
  recipe: ROLCHAT_RECIPE,
  signatureHeader: ['X-RolChat-Signature-V2'],
  timestampHeader: ['X-RolChat-Timestamp'],
  // Assumed: whether this header carries `sha256=` is not published.
  prefixIsOptional: true,
});

/** Sent because the platform sends it, and never verified: it stays valid for ever. */
const bodyOnly = hmacScheme({
  recipe: { ...ROLCHAT_RECIPE, parts: ['body'] },
  signatureHeader: ['X-RolChat-Signature'],
});

export const rolchatAutomation = defineProvider({
  id: 'rolchat-automation',
  name: 'RolChat Automation',
  scheme: {
    ...timestamped,
    signatureHeaders: [...timestamped.signatureHeaders, ...bodyOnly.signatureHeaders],
    sign: (request, secret, timestamp) =>
      bodyOnly.sign(timestamped.sign(request, secret, timestamp), secret, timestamp),
    evidence(request) {
      const evidence = timestamped.evidence(request);
      return evidence.signatures.length > 0
        ? evidence
        : { ...evidence, signatures: bodyOnly.evidence(request).signatures };
    },
  },
  secret: { generate: rolchat.secret.generate },
  recognises: (request) => header(request, 'X-RolChat-Signature-V2') !== undefined,

  toleranceSeconds: rolchat.toleranceSeconds,
  // The user writes the body, so an `id` in it may be anything. This header is not signed.
  eventId: {
    header: ['X-RolChat-Delivery-Id'],
    required: true,
    rememberMs: RESENDABLE_MS,
    generate: () => newId('evt'),
  },
  eventType: rolchat.eventType,

  headers: ({ attempt }) => [['X-RolChat-Attempt', String(attempt)]],
  otherContentType: 'text/plain',
  timeoutMs: 10 * SECOND,
  // Assumed: automations refuse a body that is too large, but name no size of their own.
  maxBodyBytes: rolchat.maxBodyBytes,
  retry: {
    // With jitter the longest stays well under the published ceiling of 6 h.
    waitsMs: [30 * SECOND, 2 * MINUTE, 8 * MINUTE, 32 * MINUTE, 2 * HOUR + 8 * MINUTE],
    jitter: 0.2,
    onStatus(status) {
      if ([408, 425, 429].includes(status) || status >= 500) return { retry: true };
      return status >= 400 ? { retry: false } : { retry: false, assumed: true };
    },
    deadEnd: 'dead letter',
  },

  guarantees: {
    statuses: true,
    window: 'both',
    timeout: true,
    redelivery: true,
    bodyOnlyHeader: 'X-RolChat-Signature',
  },
  management: {
    sandboxRotatePath: '/automation-secret/rotate',
    byHand:
      'The account has one automation secret, which an Owner or Administrator sees and rotates on the Automation screen. There is no overlap: the old one stops at once, so update the receiver first or accept a short gap.',
    testByHand: 'Run the automation once, or send a sample with "rolchat trigger".',
    recoverByHand:
      'The replay route is for plugins. Resend what your listener recorded with "rolchat history replay --failed".',
  },

  samples: rolchat.samples,
  emptyEvent: rolchat.emptyEvent,
});
