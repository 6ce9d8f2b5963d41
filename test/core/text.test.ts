import { inspect } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Secret } from '../../src/core/secret.ts';
import { printable, printableJson, unambiguousBytes, visibleBytes } from '../../src/core/text.ts';
import { formatDuration } from '../../src/core/units.ts';

test('the invisible is made visible, and the rest left alone', () => {
  expect(printable('a\r\n\t\x1b[2J\x9b\u202e\ufeffż📦')).toBe('a\\r\\n\\t\\x1b[2J\\u009b\\u202e\\ufeffż📦');
  expect(unambiguousBytes(Buffer.from('\n\\n\xa0\xad'))).toBe('\\n\\\\n\\u00a0\\u00ad');
  expect(visibleBytes(Buffer.from([0x61, 0xff, 0]))).toBe('a\\xff\\x00');
});

test('no control character survives, and JSON keeps its meaning', () => {
  fc.assert(
    fc.property(fc.uint8Array(), (bytes) => {
      const text = Buffer.from(bytes).toString('latin1');
      expect(visibleBytes(bytes) + printable(text) + printableJson(text)).not.toMatch(/\p{Cc}/u);
      expect(JSON.parse(printableJson(text))).toBe(text);
    }),
  );
});

test('a secret does not show when logged or serialised', () => {
  const secret = new Secret('hunter2');
  expect(`${inspect(secret, { showHidden: true })}${JSON.stringify(secret)}${secret}`).not.toContain(
    'hunter2',
  );
});

test.each([
  [0, '0 ms'],
  [1.23, '1.2 ms'],
  [15_000, '15 s'],
  [7_680_000, '2 h 8 min'],
  [86_400_000, '24 h'],
  [604_800_000, '7 d'],
])('%d ms reads as %s', (durationMs, text) => expect(formatDuration(durationMs)).toBe(text));
