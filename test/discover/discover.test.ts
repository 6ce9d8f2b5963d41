import { createHmac } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Secret } from '../../src/core/secret.ts';
import { discover } from '../../src/discover/discover.ts';
import { defineProvider, verify } from '../../src/library/index.ts';

const SECRET = '8f2a6c1d9b3e4f70a5c2d8e1b6f3a9c4';
const URL = 'https://shop.example/hooks/acme?v=2';

const requestOf = (headers, body, url = URL) => ({
  method: 'POST',
  url,
  headers: Object.entries(headers),
  body: Buffer.from(body),
});
const recipeOf = (headers, body, secret = SECRET) =>
  discover(requestOf(headers, body), [new Secret(secret)]).recipe;
const hmac = (message, hash = 'sha256', encoding = 'hex', key = SECRET) =>
  createHmac(hash, key).update(message).digest(encoding);

/** Signs the nth request of a made-up sender. */
function signAs({ hash, key, encoding, prefix, split, unit, parts, separator }, n) {
  const seconds = 1_713_615_825 + n * 977;
  const values = {
    body: `{"n":${n},"text":"Żółć"}`,
    time: { s: `${seconds}`, ms: `${seconds}123`, iso: new Date(seconds * 1000).toISOString() }[unit],
    id: `delivery-${n}`,
    method: 'POST',
    url: URL,
  };
  const bytes = key === 'text' ? SECRET : Buffer.from(SECRET, key);
  const signature = prefix + hmac(parts.map((part) => values[part]).join(separator), hash, encoding, bytes);
  const shares = split && prefix.endsWith('=');
  const headers = {
    'Content-Type': 'application/json',
    'X-Request-Id': hmac(`${n}`, 'md5'),
    'Acme-Delivery': values.id,
    ...(shares
      ? { 'Acme-Signature': `t=${values.time}${split}${signature}` }
      : { 'Acme-Time': values.time, 'Acme-Signature': signature }),
  };
  return { headers, body: values.body, now: seconds };
}

const senders = fc.record({
  hash: fc.constantFrom('md5', 'sha1', 'sha224', 'sha256', 'sha384', 'sha512'),
  key: fc.constantFrom('text', 'hex', 'base64'),
  encoding: fc.constantFrom('hex', 'base64', 'base64url'),
  prefix: fc.constantFrom('', 'v1=', 'sha256=', 'v1,', 'HMAC ', 'sig='),
  split: fc.constantFrom('', ',', ';', ' ', ', '),
  unit: fc.constantFrom('s', 'ms', 'iso'),
  parts: fc
    .subarray(['time', 'id', 'method', 'url'])
    .chain((rest) => fc.shuffledSubarray(['body', ...rest], { minLength: rest.length + 1 })),
  separator: fc.constantFrom('', '.', ':', '\n', '|', ',', ';', ' '),
});

test('a random recipe is found from one request, and holds for the next ones', () => {
  fc.assert(
    fc.property(senders, (sender) => {
      const first = signAs(sender, 0);
      const provider = defineProvider(recipeOf(first.headers, first.body));
      for (let n = 1; n <= 8; n += 1) {
        const next = { provider, secret: SECRET, url: URL, ...signAs(sender, n) };
        expect([verify(next).valid, verify({ ...next, body: `${next.body} ` }).valid]).toEqual([true, false]);
      }
    }),
    { numRuns: 60 },
  );
});

const [BODY, S] = ['{"a":1}', '1713615825'];

test.each([
  [
    'a version word',
    { 'X-Time': S, 'X-Sig': `v2=${hmac(`v2:${S}:${BODY}`)}` },
    { message: 'v2:{timestamp}:{body}', signature: 'X-Sig: v2={}' },
  ],
  [
    'no labels',
    { 'X-Sig': `${S}.${hmac(S + BODY)}` },
    { signature: 'X-Sig', timestamp: 'X-Sig', split: '.' },
  ],
  [
    'quotes and a key id',
    { Signature: `keyId="k7781",signature="${hmac(BODY, 'sha512', 'base64')}"` },
    { signature: 'Signature: signature="{}"', split: ',' },
  ],
  ['a key id before the digest', { 'X-Sig': `k7781x:${hmac(BODY)}` }, { signature: 'X-Sig', split: ':' }],
  [
    'lines that each end',
    { 'X-Time': S, 'X-Nonce': 'q', 'X-Sig': hmac(`${S}\nq\n${BODY}\n`) },
    { message: '{timestamp}\n{header:X-Nonce}\n{body}\n' },
  ],
  [
    'two separators',
    { 'X-Time': S, 'X-Sig': hmac(`/hooks/acme?v=2|${S}.${BODY}`) },
    { message: '{path}|{timestamp}.{body}' },
  ],
  ['no body', { 'X-Time': S, 'X-Sig': hmac(S) }, { message: '{timestamp}', bodyUnsigned: true }],
  ['a token beside it', { Authorization: `Bearer ${SECRET}`, 'X-Sig': hmac(BODY) }, { signature: 'X-Sig' }],
  [
    'a token',
    { Authorization: `Bearer ${SECRET}` },
    { signature: 'Authorization: Bearer {}', algorithm: 'token' },
  ],
])('finds a scheme with %s', (_what, headers, recipe) => {
  expect(recipeOf(headers, BODY)).toMatchObject(recipe);
});

test('finds the URL that a tunnel has hidden', () => {
  const request = requestOf(
    { Host: 'shop.example', 'X-Sig': hmac(URL + BODY) },
    BODY,
    'http://shop.example/hooks/acme?v=2',
  );
  expect(discover(request, [new Secret(SECRET)])).toMatchObject({
    recipe: { message: '{url}{body}' },
    signedUrl: URL,
  });
});

test('finds nothing with another secret, or where a value of this request would be baked in', () => {
  expect(recipeOf({ 'X-Sig': hmac(BODY) }, BODY, 'another')).toBeUndefined();
  expect(recipeOf({ 'X-Sig': `n=83421,s=${hmac(`83421.${BODY}`)}` }, BODY)).toBeUndefined();
});

test('a large body stops at the limit, and says so', () => {
  const request = requestOf({ 'X-Time': S, 'X-Sig': hmac('other') }, 'x'.repeat(4_000_000));
  expect(discover(request, [new Secret(SECRET)])).toMatchObject({ isCutShort: true });
});
