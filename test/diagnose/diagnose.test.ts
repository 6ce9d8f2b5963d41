import { createHash, createHmac } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Secret } from '../../src/core/secret.ts';
import { diagnose } from '../../src/diagnose/diagnose.ts';
import { allProviders } from '../../src/providers/registry.ts';
import { launch, project } from '../support/cli.ts';
import { testWith } from '../support/programs.ts';

const KEY = 'c2VjcmV0LWtleS1vZi10aGUtdGVzdHM0';
const PREVIOUS = 'the-secret-of-last-month';
const AT = '1713615825';
const VALUE = { type: 'note', id: 'evt_1', data: { text: 'Café <b>a/b</b> €', count: 2 } };
const BODY = JSON.stringify(VALUE);
const PRETTY = JSON.stringify(VALUE, null, 2);

const joined = (...pieces) => Buffer.concat(pieces.map((piece) => Buffer.from(piece)));
const hmac = (key, message, hash = 'sha256') => createHmac(hash, key).update(message).digest();
const idsOf = ({ causes }) => causes.map(({ id }) => id).sort();

function ask({
  id = 'rolchat',
  headers,
  body = BODY,
  url = '/',
  secret = KEY,
  settings,
  pace = () => true,
  ...rest
}) {
  const providers = allProviders(settings);
  const request = { method: 'POST', url, headers: Object.entries(headers), body: Buffer.from(body) };
  const secrets = [new Secret(secret), new Secret(PREVIOUS, 'previous secret')];
  return diagnose(
    { provider: providers.find((each) => each.id === id), providers, request, secrets, ...rest },
    pace,
  );
}

/** A RolChat request, from a sender that does right whatever is not stated. `body` is what arrives. */
function sent({
  signs = BODY,
  key = KEY,
  message = (body) => joined(`${AT}.`, body),
  digest = hmac,
  write = (bytes) => `sha256=${bytes.toString('hex')}`,
  ...rest
}) {
  return {
    headers: { 'X-RolChat-Timestamp': AT, 'X-RolChat-Signature': write(digest(key, message(signs))) },
    ...rest,
  };
}

const KEY_FOR_A_LEADING_ZERO = Array.from({ length: 200 }, (_, index) => KEY + index).find(
  (key) => hmac(key, `${AT}.${BODY}`)[0] < 16,
);

const MISTAKES = [
  ['body/final-newline', 'added', { body: `${BODY}\n` }],
  ['body/final-newline', 'lost', { signs: `${BODY}\n` }],
  ['body/newlines-stripped', 'read by line', { body: PRETTY, signs: PRETTY.replaceAll('\n', '') }],
  ['body/line-ends', 'now CR LF', { signs: PRETTY, body: PRETTY.replaceAll('\n', '\r\n') }],
  ['body/bom', 'added', { body: `\ufeff${BODY}` }],
  ['body/charset', 'read as Latin-1', { body: Buffer.from(BODY).toString('latin1') }],
  ['body/charset', 'signed as Windows-1252', { signs: Buffer.from(BODY.replace('€', '\x80'), 'latin1') }],
  ['body/utf-16', 'saved so', { body: Buffer.from(`\ufeff${BODY}`, 'utf16le') }],
  ['body/base64', 'not decoded', { body: Buffer.from(BODY).toString('base64') }],
  ['body/gzip', 'not decompressed', { body: gzipSync(BODY) }],
  ['body/stringified-twice', 'after signing', { body: JSON.stringify(BODY) }],
  ['body/empty', 'already read', { signs: '' }],
  ['body/cut-short', 'anywhere', { signs: BODY.slice(0, 23) }],
  ['body/turned-into-text', 'an object', { signs: String(VALUE) }],
  ['body/turned-into-text', 'bytes', { signs: String(new TextEncoder().encode(BODY)) }],
  ['body/turned-into-text', 'a missing value', { signs: String(undefined) }],
  ['body/json-rewritten', 'indented', { body: PRETTY }],
  [
    'body/json-rewritten',
    'numbers kept',
    { signs: '[1.0,12345678901234567890]', body: '[ 1.0, 12345678901234567890 ]' },
  ],
  [
    'body/json-rewritten',
    'a fraction lost',
    { signs: '{"a":"7","b":3,"c":1.0}', body: '{"a":"7","b":3,"c":1}' },
  ],
  ['body/content-length', 'too small', { body: BODY.slice(0, -3), remainder: Buffer.from(BODY) }],
  ['secret/whitespace', 'theirs', { key: `${KEY}\n` }],
  ['secret/whitespace', 'ours', { secret: ` ${KEY}` }],
  ['secret/quotes', 'kept', { key: `"${KEY}"` }],
  ['secret/bom', 'kept', { key: `\ufeff${KEY}` }],
  ['secret/padding', 'added', { key: `${KEY}==` }],
  ['secret/prefix', 'its own, dropped', { secret: `whsec_${KEY}` }],
  ['secret/prefix', "the signature's, added", { key: `sha256=${KEY}` }],
  ['secret/decoded', 'from base64', { key: Buffer.from(KEY, 'base64') }],
  ['secret/empty', 'unset', { key: '' }],
  ['secret/previous', 'still used', { key: PREVIOUS }],
  ['message/timestamp-missing', 'not found', { message: (body) => `undefined.${body}` }],
  ['message/timestamp-moved', 'to the end', { message: (body) => `${body}.${AT}` }],
  ['message/timestamp-milliseconds', 'any', { message: (body) => `${AT}417.${body}` }],
  ['message/separator', 'a colon', { message: (body) => `${AT}:${body}` }],
  ['message/body-only', 'no timestamp', { message: (body) => body }],
  ['message/other-recipe', "Slack's", { message: (body) => `v0:${AT}:${body}` }],
  ['digest/base64', 'for hex', { write: (bytes) => `sha256=${bytes.toString('base64')}` }],
  ['digest/prefix', 'left out', { write: (bytes) => bytes.toString('hex') }],
  [
    'digest/leading-zeros',
    'lost',
    {
      key: KEY_FOR_A_LEADING_ZERO,
      secret: KEY_FOR_A_LEADING_ZERO,
      write: (bytes) => `sha256=${BigInt(`0x${bytes.toString('hex')}`).toString(16)}`,
    },
  ],
  ['digest/other-hash', 'SHA-1', { digest: (key, message) => hmac(key, message, 'sha1') }],
  ['digest/other-hash', 'SHA-3', { digest: (key, message) => hmac(key, message, 'sha3-256') }],
  [
    'digest/plain-hash',
    'secret first',
    { digest: (key, message) => createHash('sha256').update(joined(key, message)).digest() },
  ],
  ['digest/swapped', 'key and message', { digest: (key, message) => hmac(message, key) }],
];

describe('one mistake', () => {
  test.each(MISTAKES)('%s: %s', async (id, _how, mistake) => {
    const diagnosis = await ask(sent(mistake));
    expect(idsOf(diagnosis)).toEqual([id]);
    for (const secret of [KEY, PREVIOUS]) expect(JSON.stringify(diagnosis)).not.toContain(secret);
  });

  test.each([
    ['message/url-scheme', 'http://example.com/sms?a=1'],
    ['message/url-port', 'https://example.com:8443/sms?a=1'],
    ['message/url-slash', 'https://example.com/sms/?a=1'],
    ['message/url-query', 'https://example.com/sms'],
  ])('%s, for Twilio', async (id, signedUrl) => {
    const headers = { 'X-Twilio-Signature': hmac(KEY, `${signedUrl}A1B2`, 'sha1').toString('base64') };
    expect(
      idsOf(await ask({ id: 'twilio', headers, url: 'https://example.com/sms?a=1', body: 'B=2&A=1' })),
    ).toEqual([id]);
  });

  test('a Standard Webhooks secret that was not decoded', async () => {
    const signature = `v1,${hmac(KEY, `msg_1.${AT}.${BODY}`).toString('base64')}`;
    const headers = { 'webhook-id': 'msg_1', 'webhook-timestamp': AT, 'webhook-signature': signature };
    expect(idsOf(await ask({ id: 'standard', headers }))).toEqual(['secret/not-decoded']);
  });

  test("an automation's body-only header", async () => {
    const { causes } = await ask(sent({ id: 'rolchat-automation', message: (body) => body }));
    expect(causes).toMatchObject([
      { id: 'message/body-only', fix: expect.stringContaining('X-RolChat-Signature-V2') },
    ]);
  });

  test("in the user's own code", async () => {
    const computed = hmac(KEY, `${AT}.${BODY}`).toString('hex');
    const { causes } = await ask(sent({ signs: PRETTY, body: PRETTY, computed }));
    expect(causes).toMatchObject([
      { id: 'body/json-rewritten', summary: expect.stringMatching(/^Your code /) },
    ]);
  });
});

test('for Telm, the config that is printed makes the request verify', async () => {
  const { run, write } = project({ ROLCHAT_WEBHOOK_SECRET: `whsec_${KEY}` });
  const signature = `sha256=${hmac(KEY, `${AT}:${BODY}`).toString('hex')}`;
  write(
    'telm.http',
    `POST / HTTP/1.1\r\nX-Telm-Timestamp: ${AT}\r\nX-Telm-Signature: ${signature}\r\n\r\n${BODY}`,
  );
  const verify = `verify telm.http --now ${AT} --json`;
  const [{ config }] = (await run(verify)).json.diagnosis.causes;
  expect(config).toEqual({ telm: { prefix: 'sha256=', separator: ':', key: 'unprefixed' } });
  write('.rolchatrc', JSON.stringify(config));
  expect((await run(verify)).json.valid).toBe(true);
});

describe('without a cause', () => {
  test('hints stay apart, and show no secret', async () => {
    const diagnosis = await ask(sent({ key: 'another' }));
    expect(diagnosis).toMatchObject({
      causes: [],
      hints: [expect.stringContaining('32 characters'), expect.stringContaining('typed struct')],
      leftOut: [],
    });
    expect(diagnosis.ruledOut).toContain('JSON written again');
    expect(JSON.stringify(diagnosis)).not.toContain(KEY);
  });

  test('a search that is stopped says what it left out', async () => {
    const whole = await ask(sent({ key: 'another' }));
    let tries = 0;
    const { causes, ruledOut, leftOut } = await ask(sent({ body: PRETTY, pace: () => ++tries < 5 }));
    expect([causes, tries, ruledOut.length]).toEqual([[], 5, 1]);
    expect([...ruledOut, ...leftOut]).toEqual(whole.ruledOut);
  });

  test('so does one that is past a limit', async () => {
    const deep = await ask(sent({ key: 'another', body: '['.repeat(40) + ']'.repeat(40) }));
    expect(deep.leftOut).toContain('JSON written again');
    const headers = { 'X-Twilio-Signature': hmac('another', '', 'sha1').toString('base64') };
    const form = await ask({
      id: 'twilio',
      headers,
      url: 'https://example.com/',
      body: 'a=1&'.repeat(300_000),
    });
    expect(form).toMatchObject({ ruledOut: [], leftOut: [expect.stringContaining('large')] });
  });
});

test('a secret that was sent inside the signature is not shown', async () => {
  const diagnosis = await ask(sent({ write: (bytes) => `${KEY}:${bytes.toString('hex')}` }));
  expect(idsOf(diagnosis)).toEqual(['digest/prefix']);
  expect(JSON.stringify(diagnosis)).not.toContain(KEY);
});

describe('JSON written again by the real thing', () => {
  const item = `{"z":"Żółć <a href='/x?a=1'>&</a> 📦\u2028\\u001f","whole":1.0,"small":1e-7,"large":1e21,"edge":[1e15,1e16,1234567890123456.5,0.0001,0.00001,2.50],"big":12345678901234567890,"a":{},"none":null,"list":[true,9007199254740993]}`;
  // The second is past the size up to which pairs take every layout.
  const originals = [item, `[${Array(12).fill(item).join()}]`];

  /** The program prints several ways to write its input, with a NUL after each. */
  async function expectAllExplained(command, args, count, options) {
    for (const original of originals) {
      const { stdout, stderr } = await launch(command, args, { input: original, ...options }).ended;
      const outputs = stdout.split('\0').slice(0, -1);
      expect(outputs, stderr).toHaveLength(count);
      for (const signs of outputs) {
        expect(idsOf(await ask(sent({ body: original, signs }))), signs).toContain('body/json-rewritten');
        expect(idsOf(await ask(sent({ body: original, signs, key: `${KEY}\n` }))), signs).toContain(
          'secret/whitespace',
        );
      }
      // The other way round, only what the program kept can be brought back.
      const [first] = outputs;
      const again = await launch(command, args, { input: first, ...options }).ended;
      const body = again.stdout.split('\0')[1];
      expect(idsOf(await ask(sent({ body, signs: first }))), body).toEqual(['body/json-rewritten']);
    }
  }

  testWith('python3')('Python', () => {
    const script = `import json, sys
value = json.load(sys.stdin)
for options in [{}, dict(indent=2, ensure_ascii=False), dict(sort_keys=True, separators=(',', ':'))]:
    print(json.dumps(value, **options), end='\\0')`;
    return expectAllExplained('python3', ['-X', 'utf8', '-c', script], 3);
  });

  testWith('php')('PHP', () => {
    const script = `$text = stream_get_contents(STDIN);
      echo json_encode(json_decode($text)), "\\0",
        json_encode(json_decode($text), JSON_PRETTY_PRINT | JSON_UNESCAPED_UNICODE), "\\0",
        json_encode(json_decode($text, true), JSON_UNESCAPED_SLASHES), "\\0";`;
    return expectAllExplained('php', ['-r', script], 3);
  });

  testWith('ruby')('Ruby', () => {
    const script =
      'value = JSON.parse(STDIN.read); print JSON.generate(value), "\\0", JSON.pretty_generate(value), "\\0"';
    return expectAllExplained('ruby', ['-Eutf-8', '-rjson', '-e', script], 2);
  });

  testWith('go')('Go', () => {
    const { folder, write } = project();
    write(
      'main.go',
      `package main
      import ("encoding/json"; "fmt"; "os")
      func main() {
        var value interface{}
        json.NewDecoder(os.Stdin).Decode(&value)
        compact, _ := json.Marshal(value)
        indented, _ := json.MarshalIndent(value, "", "\\t")
        fmt.Printf("%s\\x00%s\\x00", compact, indented)
      }`,
    );
    return expectAllExplained('go', ['run', 'main.go'], 2, { cwd: folder });
  });
});

describe('random JSON', () => {
  const bodies = fc
    .dictionary(
      fc.string({ unit: 'grapheme', maxLength: 4 }),
      fc.jsonValue({ maxDepth: 2, stringUnit: 'grapheme' }),
      {
        minKeys: 1,
        maxKeys: 4,
      },
    )
    .map((value) => JSON.stringify(value));
  const escaped = (text) =>
    text.replace(/[\x7f-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const kinds = [
    [
      (body) => ({ signs: `${body}\n` }),
      (body) => ({ body: `\ufeff${body}` }),
      (body) => ({ body: Buffer.from(body).toString('base64') }),
      (body) => ({ body: gzipSync(body) }),
      (body) => ({ signs: JSON.stringify(body) }),
      (body) => ({ body: JSON.stringify(JSON.parse(body), null, 3) }),
      (body) => ({ signs: escaped(JSON.stringify(JSON.parse(body), null, 4)) }),
    ],
    [`${KEY} `, `'${KEY}'`, `whsec_${KEY}`, Buffer.from(KEY, 'base64'), PREVIOUS].map((key) => () => ({
      key,
    })),
    ['', `${AT}|`, AT, `${AT}000.`].map((start) => () => ({ message: (body) => joined(start, body) })),
    [
      () => ({ write: (bytes) => `sha256=${bytes.toString('base64')}` }),
      () => ({ digest: (key, message) => hmac(key, message, 'sha512') }),
      () => ({ digest: (key, message) => hmac(message, key) }),
    ],
  ];
  const mistakes = fc
    .subarray(kinds, { minLength: 1, maxLength: 2 })
    .chain((chosen) => fc.tuple(...chosen.map((kind) => fc.constantFrom(...kind))));
  const made = (body, makers) => Object.assign({ body, signs: body }, ...makers.map((make) => make(body)));

  test('with a mistake or a pair, that many causes are found', () =>
    fc.assert(
      fc.asyncProperty(bodies, mistakes, async (body, makers) => {
        expect((await ask(sent(made(body, makers)))).causes).toHaveLength(makers.length);
      }),
      { numRuns: 100 },
    ));

  test('with another secret, none is', () =>
    fc.assert(
      fc.asyncProperty(bodies, mistakes, fc.uuid(), async (body, makers, key) => {
        expect((await ask(sent({ ...made(body, makers), key }))).causes).toEqual([]);
      }),
      { numRuns: 8 },
    ));
});
