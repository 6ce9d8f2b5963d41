import { createHmac, createPrivateKey, sign } from 'node:crypto';

// Written from the providers' documents, and sharing no code with the signers under test.

const joined = (...pieces) => Buffer.concat(pieces.map((piece) => Buffer.from(piece)));

const hmac = (encoding, usualHash) => (key, message, hash) =>
  createHmac(hash ?? usualHash, key)
    .update(message)
    .digest(encoding);

/** Ed25519 is deterministic, so signing again gives an expected text, and the faults of comparing apply. */
function ed25519(secret, message) {
  const pair = Buffer.from(secret, 'base64');
  const [d, x] = [pair.subarray(0, 32), pair.subarray(32)].map((half) => half.toString('base64url'));
  const key = createPrivateKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', d, x } });
  return sign(null, message, key).toString('base64');
}

const plain = { prefix: '', digest: hmac('hex', 'sha256'), message: ({ body }) => body };
const timed = { ...plain, message: ({ timestamp, body }) => joined(`${timestamp}.`, body) };
const hub = { ...plain, header: 'x-hub-signature-256', prefix: 'sha256=' };
const rolchat = { ...timed, prefix: 'sha256=', timestampHeader: 'x-rolchat-timestamp' };

export const SCHEMES = {
  rolchat: {
    ...rolchat,
    header: 'x-rolchat-signature',
    nonceHeader: 'x-rolchat-nonce',
    idHeader: 'x-rolchat-event-id',
    idOf: (json) => json.id,
  },
  'rolchat-automation': {
    ...rolchat,
    header: 'x-rolchat-signature-v2',
    prefixIsOptional: true,
    idHeader: 'x-rolchat-delivery-id',
  },
  telm: {
    ...timed,
    header: 'x-telm-signature',
    prefix: 'v1=',
    timestampHeader: 'x-telm-timestamp',
    idHeader: 'x-telm-delivery',
    idOf: (json) => json.id,
  },
  twilio: {
    ...plain,
    header: 'x-twilio-signature',
    idHeader: 'i-twilio-idempotency-token',
    isForm: true,
    digest: hmac('base64', 'sha1'),
    message({ url, body, has }) {
      const compare = (left, right) => (left < right ? -1 : Number(left > right));
      const all = [...new URLSearchParams(body.toString())];
      const fields = has('keeps one value of a name') ? [...new Map(all)] : all;
      if (has('sorts joined fields'))
        return (
          url +
          fields
            .map((field) => field.join(''))
            .sort()
            .join('')
        );
      const byValue = has('leaves repeated values unsorted') ? () => 0 : compare;
      return (
        url +
        fields
          .sort((left, right) => compare(left[0], right[0]) || byValue(left[1], right[1]))
          .flat()
          .join('')
      );
    },
  },
  telnyx: {
    ...plain,
    header: 'telnyx-signature-ed25519',
    timestampHeader: 'telnyx-timestamp',
    digest: ed25519,
    message: ({ timestamp, body }) => joined(`${timestamp}|`, body),
    idOf: (json) => json.data.id,
  },
  bandwidth: {
    ...plain,
    header: 'authorization',
    prefix: 'Basic ',
    digest: (secret) => Buffer.from(secret).toString('base64'),
  },
  meta: hub,
  stripe: { ...timed, header: 'stripe-signature', prefix: 'v1=', list: ',', idOf: (json) => json.id },
  standard: {
    ...plain,
    header: 'webhook-signature',
    prefix: 'v1,',
    list: ' ',
    timestampHeader: 'webhook-timestamp',
    idHeader: 'webhook-id',
    digest: (secret, ...rest) =>
      hmac('base64', 'sha256')(Buffer.from(secret.replace('whsec_', ''), 'base64'), ...rest),
    message: ({ id, timestamp, body }) => joined(`${id}.${timestamp}.`, body),
  },
  github: { ...hub, idHeader: 'x-github-delivery' },
  slack: {
    ...plain,
    header: 'x-slack-signature',
    prefix: 'v0=',
    timestampHeader: 'x-slack-request-timestamp',
    message: ({ timestamp, body }) => joined(`v0:${timestamp}:`, body),
    idOf: (json) => json.event_id,
  },
  shopify: {
    ...plain,
    header: 'x-shopify-hmac-sha256',
    digest: hmac('base64', 'sha256'),
    idHeader: 'x-shopify-webhook-id',
  },
};
