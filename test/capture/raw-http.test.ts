import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatCapture } from '../../src/capture/raw-http.ts';
import { readCaptures } from '../../src/capture/read-captures.ts';
import { Failure } from '../../src/core/errors.ts';

const parse = (text) => readCaptures(Buffer.from(text))[0];

test.each([
  ['CRLF', 'POST /h HTTP/1.1\r\nA: b\r\n\r\n{}\n'],
  ['LF', 'POST /h HTTP/1.1\nA: b\n\n{}\n'],
  ['no request line', 'A: b\n\n{}\n'],
  ['a BOM and empty lines first', '\ufeff\r\n\r\nA:b \r\n\r\n{}\n'],
  ['an added final newline', 'A: b\nContent-Length: 3\n\n{}\n\n'],
  ['chunks', 'A: b\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n{\r\n2\r\n}\n\r\n0\r\n\r\n'],
  ['chunks already joined', 'A: b\nTransfer-Encoding: chunked\n\n{}\n'],
  ['HTTP/2 pseudo-headers', ':method: POST\n:path: /h\nA: b\n\n{}\n'],
])('reads a capture with %s', (_name, text) => {
  const { request, notes } = parse(text);
  expect([request.headers[0], request.body.toString(), notes]).toEqual([['A', 'b'], '{}\n', []]);
});

test('Content-Length ends the body, and a disagreement is noted', () => {
  const { request, remainder, notes } = parse('Content-Length: 2\n\nabcd');
  expect([request.body.toString(), remainder.toString(), notes.length]).toEqual(['ab', 'abcd', 1]);
  expect(parse('Content-Length: 9\n\nabcd').notes).toEqual([expect.stringContaining('4 bytes')]);
});

test.each([
  ['', 'empty'],
  ['{"id":1}', 'no headers'],
  ['hello there', 'Name: value'],
  ['Content-Length: x\n\n', 'Content-Length'],
  [Buffer.from('\ufeffA: b\n\n', 'utf16le'), 'UTF-16'],
  ['A: b\rC: d\r\r{}', 'CR alone'],
])('refuses %j by naming the cause', (text, cause) => expect(() => parse(text)).toThrow(cause));

test('any body and URL survive being written and read', () => {
  const url = fc.constantFrom(
    'http://localhost:1/a?b=%20',
    'https://example.com/',
    'http://example.com:8080/x',
  );
  fc.assert(
    fc.property(fc.uint8Array(), url, (bytes, url) => {
      const request = { method: 'POST', url, headers: [], body: Buffer.from(bytes) };
      expect(parse(formatCapture(request)).request).toMatchObject({ url, body: request.body });
    }),
  );
});

test('any bytes give a capture or a clear error', () => {
  const piece = fc.oneof(
    fc.constantFrom(
      '\n',
      '\r\n',
      ': ',
      'A',
      'Content-Length',
      'Transfer-Encoding: chunked',
      '5',
      'POST / HTTP/1.1',
      'Host',
    ),
    fc.string({ unit: 'binary', maxLength: 3 }),
  );
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 20 }), (pieces) => {
      try {
        expect(parse(pieces.join('')).request.body).toBeInstanceOf(Buffer);
      } catch (error) {
        expect(error).toBeInstanceOf(Failure);
      }
    }),
  );
});
