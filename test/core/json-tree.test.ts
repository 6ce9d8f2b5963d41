import fc from 'fast-check';
import { expect, test } from 'vitest';
import { indented, parseJsonTree, writeJsonTree } from '../../src/core/json-tree.ts';

test('keeps the spelling of numbers and strings, and the order of keys', () => {
  const text = '{"b":1.0,"2":12345678901234567890,"b":"\\u00e9\\/\\\\","1":[1E+2,-0,{},[]]}';
  expect(writeJsonTree(parseJsonTree(text))).toBe(text);
});

test('lays out any JSON as JSON.stringify does', () => {
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: 'binary' }), (value) => {
      expect(writeJsonTree(parseJsonTree(JSON.stringify(value, undefined, '\t')))).toBe(
        JSON.stringify(value),
      );
      expect(writeJsonTree(parseJsonTree(JSON.stringify(value)), indented('  '))).toBe(
        JSON.stringify(value, undefined, 2),
      );
    }),
  );
});

test.each(['', '{', '[1,]', '"a', '\ufeff{}', `${'['.repeat(100_000)}${']'.repeat(100_000)}`])(
  'refuses what is not JSON or is too deep (%#)',
  (text) => {
    expect(parseJsonTree(text)).toBeUndefined();
  },
);
