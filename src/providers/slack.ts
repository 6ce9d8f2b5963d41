import { randomBytes } from 'node:crypto';
import { textReply } from '../core/answer.ts';
import { SECOND, unixSeconds } from '../core/clock.ts';
import { newId } from '../core/ids.ts';
import { parseJson, textAt } from '../core/json.ts';
import type { WireRequest } from '../core/request.ts';
import { FORM_TYPE, mediaType } from '../core/request.ts';
import { hmacScheme } from '../signing/hmac-scheme.ts';
import { defineProvider } from './define.ts';
import type { HandshakeReply } from './provider.ts';

function answerVerification(json: unknown): HandshakeReply | undefined {
  const challenge = textAt(json, ['challenge']);
  if (textAt(json, ['type']) !== 'url_verification' || challenge === undefined) return undefined;
  return { reply: textReply(200, challenge), reason: 'answered with the challenge' };
}

/** An interaction names its type. A slash command does not, so that name is ours. */
function formType({ body }: WireRequest): string | undefined {
  const form = new URLSearchParams(body.toString());
  return form.has('command') ? 'slash_command' : textAt(parseJson(form.get('payload') ?? ''), ['type']);
}

export const slack = defineProvider({
  id: 'slack',
  name: 'Slack',
  scheme: hmacScheme({
    recipe: {
      hash: 'sha256',
      key: 'text',
      parts: [{ text: 'v0' }, 'timestamp', 'body'],
      separator: ':',
      encoding: 'hex',
      prefix: 'v0=',
    },
    signatureHeader: ['X-Slack-Signature'],
    timestampHeader: ['X-Slack-Request-Timestamp'],
  }),
  secret: { generate: () => randomBytes(16).toString('hex') },

  toleranceSeconds: 300,
  eventId: {
    bodyPath: ['event_id'],

    generate: () => newId('Ev'),
  },
  handshake: { signed: answerVerification },
  otherContentType: FORM_TYPE,
  eventType: (request, json) =>
    textAt(json, ['event', 'type']) ?? textAt(json, ['type']) ?? formType(request),
  // Commands and interactions come as forms, and events as JSON.
  readsAnswer: (request) => (mediaType(request) === FORM_TYPE ? 'json' : undefined),
  answerHeaders: ['X-Slack-No-Retry'],
  // Slack shows the answer to a slash command to whoever typed it.
  acknowledgement: { headers: [], body: Buffer.alloc(0) },
  timeoutMs: 3 * SECOND,

  guarantees: { window: 'past', timeout: true, challengeSample: 'url_verification' },

  samples: {
    app_mention: {
      description: 'Someone mentions the app',
      body: ({ id, nowMs }) => ({
        type: 'event_callback',
        event_id: id,
        event_time: unixSeconds(nowMs),
        event: { type: 'app_mention', user: 'U1042', channel: 'C1042', text: '<@U7> こんにちは 👋' },
      }),
    },
    url_verification: {
      description: 'Slack checks a new request URL',
      body: () => ({ type: 'url_verification', challenge: randomBytes(16).toString('hex') }),
    },
  },
});
