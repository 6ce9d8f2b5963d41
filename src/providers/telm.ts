import { randomBytes } from 'node:crypto';
import { HOUR, MINUTE, rfc3339 } from '../core/clock.ts';
import { newId } from '../core/ids.ts';
import { textAt } from '../core/json.ts';
import { header } from '../core/request.ts';
import { hmacScheme } from '../signing/hmac-scheme.ts';
import type { KeyForm } from '../signing/recipe.ts';
import { ASSUMED_TOLERANCE_SECONDS } from './assumptions.ts';
import { defineProvider } from './define.ts';
import type { Provider, Sample, SampleStamp } from './provider.ts';

/** Telm does not publish these three, so each is a guess that the config can correct. */
export interface TelmRecipe {
  readonly prefix?: string;
  readonly separator?: string;
  readonly key?: KeyForm;
}

const GROUP_ID = -1001234567890;
const member = { id: 700100200, username: 'example_member', name: 'Пример Żółtek' };
const message = { id: 5120, from: member, text: 'Лёгкий заработок без вложений 💸 https://example.com/win' };

export function telmEvent(type: string, { id, nowMs }: SampleStamp, data: object): object {
  return { id, type, created_at: rfc3339(nowMs), group_id: GROUP_ID, data };
}

function sample(type: string, description: string, data: object): [string, Sample] {
  return [type, { description, body: (stamp) => telmEvent(type, stamp, data) }];
}

const samples = Object.fromEntries([
  sample('spam.detected', 'A message is judged to be spam', {
    message,
    verdict: { spam: true, score: 0.98, action: 'ban' },
  }),
  sample('message.suspicious', 'Monitoring mode flags a message, and takes no action', {
    message,
    verdict: { spam: true, score: 0.71, action: 'none' },
  }),
  sample('user.banned', 'A member is banned', { member, reason: 'spam' }),
  sample('user.kicked', 'A member is removed', { member, reason: 'failed captcha' }),
  sample('user.muted', 'A member is muted', { member, duration_seconds: 3600 }),
  sample('user.joined', 'Someone joins the group', { member }),
  sample('user.left', 'A member leaves the group', { member }),
]);

export function telm({ prefix = 'v1=', separator = '.', key = 'text' }: TelmRecipe = {}): Provider {
  return defineProvider({
    id: 'telm',
    name: 'Telm',
    scheme: hmacScheme({
      recipe: { hash: 'sha256', key, parts: ['timestamp', 'body'], separator, encoding: 'hex', prefix },
      signatureHeader: ['X-Telm-Signature'],
      timestampHeader: ['X-Telm-Timestamp'],
    }),
    secret: {
      generate: () => `whsec_${randomBytes(24).toString('hex')}`,
      shape: { pattern: /^whsec_\S+$/, description: 'text that starts with "whsec_"' },
    },

    configFor(found) {
      const isSettable =
        found.hash === 'sha256' && found.encoding === 'hex' && found.parts.join() === 'timestamp,body';
      const changes = Object.entries({ prefix, separator, key }).flatMap(([name, current]) => {
        const wanted = found[name as keyof TelmRecipe];
        return wanted === current ? [] : [[name, wanted]];
      });
      return isSettable && changes.length > 0 ? { telm: Object.fromEntries(changes) } : undefined;
    },

    toleranceSeconds: ASSUMED_TOLERANCE_SECONDS,
    eventId: {
      bodyPath: ['id'],
      header: ['X-Telm-Delivery'],
      required: true,
      generate: () => newId('evt'),
    },
    alwaysJson: true,
    eventType: (request, json) => textAt(json, ['type']) ?? header(request, 'X-Telm-Event'),

    headers: ({ type }) => (type === undefined ? [] : [['X-Telm-Event', type]]),
    retry: {
      waitsMs: [MINUTE, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 6 * HOUR],
      jitter: 0,
      onStatus: (status) => (status >= 400 ? { retry: true } : { retry: true, assumed: true }),
      deadEnd: 'give up',
    },

    guarantees: { redelivery: true },
    management: {
      byHand:
        'Telm publishes no API paths. Each endpoint has its own secret, shown once: register a new endpoint, give the receiver its secret, then delete the old endpoint.',
      testByHand:
        'Have Telm send the endpoint its test ping, or send a sample with "rolchat trigger ping --provider telm".',
      recoverByHand:
        'Telm keeps no dead letters. Resend what your listener recorded with "rolchat history replay --failed".',
    },

    samples,
    hasAllTypes: true,
    assumedSamples: Object.fromEntries([sample('ping', 'The test ping', {})]),
  });
}
