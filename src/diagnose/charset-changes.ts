import { isAscii } from 'node:buffer';
import iconv from 'iconv-lite';
import { utf8OrUndefined } from '../core/text.ts';
import { type BodyChange, bodyChange, type Traits, USE_RAW_BYTES } from './body-change.ts';

const FIX = `${USE_RAW_BYTES} Where text is needed, it is UTF-8.`;

function beyondAscii(
  id: string,
  what: string,
  change: BodyChange['change'],
  traits: Traits = { isFinal: true },
): BodyChange {
  return bodyChange(id, what, FIX, (body) => (isAscii(body) ? undefined : change(body)), traits);
}

function codePageChanges(name: string, label: iconv.Encoding): BodyChange[] {
  const misread = (body: Buffer): string => iconv.decode(body, label);
  // Encoders write one "?" for a character beyond the basic plane, where iconv-lite would write two.
  const encode = (body: Buffer): Buffer =>
    iconv.encode(body.toString().replace(/[\u{10000}-\u{10ffff}]/gu, '?'), label);
  const isUsual = name === 'Latin-1' || name === 'Windows-1252';
  const traits: Traits = isUsual ? { followsJson: true } : { isFinal: true };
  return [
    beyondAscii('charset', `this body after reading it as ${name}`, misread, traits),
    beyondAscii(
      'charset',
      `the ${name} bytes of this body's text: one side has mixed up ${name} and UTF-8`,
      encode,
      isUsual ? { uncovers: true } : {},
    ),
  ];
}

function fromUtf16(body: Buffer): string | undefined {
  if (body.length % 2 !== 0 || !body.subarray(0, 64).includes(0)) return undefined;
  return new TextDecoder(body[0] === 0xfe || body[0] === 0 ? 'utf-16be' : 'utf-16le').decode(body);
}

const toUtf16 = (text: string): Buffer => Buffer.from(text, 'utf16le');

export function charsetChanges(): BodyChange[] {
  return [
    ...codePageChanges('Latin-1', 'latin1'),
    ...codePageChanges('Windows-1252', 'windows-1252'),
    ...codePageChanges('Windows-1250', 'windows-1250'),
    ...codePageChanges('ISO-8859-2', 'iso-8859-2'),
    beyondAscii('charset', 'only the low byte of each character', (body) =>
      Buffer.from(body.toString(), 'latin1'),
    ),
    beyondAscii('charset', 'this body with "?" for each character beyond ASCII', (body) =>
      body.toString().replace(/\P{ASCII}/gu, '?'),
    ),
    beyondAscii('charset', 'this body with "?" for each UTF-16 unit beyond ASCII', (body) =>
      body.toString().replace(/[\x80-\uffff]/g, '?'),
    ),
    beyondAscii('charset', 'this body without its characters beyond ASCII', (body) =>
      body.toString().replace(/\P{ASCII}/gu, ''),
    ),
    beyondAscii('charset', 'this body after reading it as ASCII', (body) =>
      body.toString('latin1').replace(/[\x80-\xff]/g, '\ufffd'),
    ),
    beyondAscii('charset', 'this body with the high bit of each byte cleared', (body) =>
      body.toString('ascii'),
    ),
    beyondAscii('charset', 'this body with U+FFFD for what is not UTF-8', (body) => body.toString()),
    ...(['NFC', 'NFD'] as const).map((form) =>
      beyondAscii('charset', `this body's text normalised to ${form}`, (body) =>
        utf8OrUndefined(body)?.normalize(form),
      ),
    ),
    bodyChange(
      'utf-16',
      'this body as UTF-8; it is UTF-16 now',
      `${FIX} In Windows PowerShell, ">" writes UTF-16.`,
      fromUtf16,
      { uncovers: true },
    ),
    bodyChange('utf-16', 'this body as UTF-16', FIX, (body) => toUtf16(body.toString()), {
      followsJson: true,
      isFinal: true,
    }),
    bodyChange('utf-16', 'this body as UTF-16 with a BOM', FIX, (body) => toUtf16(`\ufeff${body}`), {
      isFinal: true,
    }),
    bodyChange('utf-16', 'this body as big-endian UTF-16', FIX, (body) => toUtf16(body.toString()).swap16(), {
      isFinal: true,
    }),
    bodyChange(
      'utf-16',
      'this body as big-endian UTF-16 with a BOM',
      FIX,
      (body) => toUtf16(`\ufeff${body}`).swap16(),
      { isFinal: true },
    ),
  ];
}
