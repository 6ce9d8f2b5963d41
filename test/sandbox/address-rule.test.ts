import { expect, test } from 'vitest';
import { PLATFORMS } from '../../src/providers/platform-rules.ts';
import { isBlockedAddress, urlProblem } from '../../src/sandbox/address-rule.ts';

const [plugin, , telm] = PLATFORMS;

test.each([
  '10.1.2.3',
  '172.31.0.1',
  '192.168.0.1',
  '169.254.1.1',
  '100.64.0.1',
  '0.0.0.0',
  '[fd00::1]',
  '[fe80::1]',
  '[::ffff:10.0.0.1]',
  '167772161',
  'db.internal',
])('Telm refuses %s', (host) => expect(urlProblem(telm, `https://${host}/`, false)).toContain('blocked'));

test.each(['localhost', 'a.localhost', '127.0.0.1', '0x7f.1', '[::1]'])(
  '%s is allowed unless the sandbox is strict',
  (host) => {
    expect([plugin, telm].map((rules) => urlProblem(rules, `http://${host}/`, false))).toEqual([
      undefined,
      undefined,
    ]);
    expect([plugin, telm].map((rules) => urlProblem(rules, `http://${host}/`, true))).toEqual([
      expect.stringContaining('HTTPS'),
      expect.stringContaining('blocked'),
    ]);
  },
);

test('public addresses pass, and a plugin needs HTTPS', () => {
  expect(['172.32.0.1', 'example.com'].map((host) => urlProblem(telm, `https://${host}/`, true))).toEqual([
    undefined,
    undefined,
  ]);
  expect(urlProblem(plugin, 'http://example.com/', false)).toContain('HTTPS');
  expect([
    isBlockedAddress('10.0.0.1', false),
    isBlockedAddress('::1', false),
    isBlockedAddress('::1', true),
  ]).toEqual([true, false, true]);
});
