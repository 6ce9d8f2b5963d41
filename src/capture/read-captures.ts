import { stripVTControlCharacters } from 'node:util';
import type { Capture } from './capture.ts';
import { bytesOf, invalidCapture, MAX_CAPTURES } from './capture.ts';
import { isCurlCommand, isCurlLog, readCurlCommands, readCurlLog } from './curl-captures.ts';
import { isHeaderDump, readHeaderDumps } from './header-dump.ts';
import { readJsonCaptures } from './json-captures.ts';
import { readRawRequests } from './raw-http.ts';

/** What is left of a paste from a chat or a Markdown page. */
function withoutWrapping(text: string): { text: string; wasWrapped: boolean } {
  const fenced = /^```\w*\r?\n(.*)\r?\n```\s*$/s.exec(text)?.[1] ?? text;
  const indent = /^[ \t]{1,100}(?=\S)/.exec(fenced)?.[0];
  // A first line with a stray space says nothing about the others.
  const isIndented = indent !== undefined && fenced.startsWith(indent, fenced.indexOf('\n') + 1);
  const plain = isIndented ? fenced.replace(new RegExp(`(?<=^|\\n)${indent}`, 'g'), '') : fenced;
  return { text: plain.trimStart(), wasWrapped: plain !== text };
}

const LOG_PREFIX =
  /^(?:[\w.-]{1,60} +\| ?|\d{4}[/-]\d\d[/-]\d\d[T ][\d:.,]+Z?(?:\t\S+\t[A-Z]+)?[ \t]|\d\d:\d\d:\d\d\.\d+ )/;

/** What a logger or a terminal put around the text, going by its first line. */
function withoutLogging(text: string): string {
  const plain = text.slice(0, 200).includes('\x1b[') ? stripVTControlCharacters(text) : text;
  return LOG_PREFIX.test(plain) ? plain.replace(new RegExp(LOG_PREFIX, 'gm'), '') : plain;
}

function readAny(bytes: Buffer): Capture[] {
  const { text, wasWrapped } = withoutWrapping(
    withoutLogging(bytes.toString('latin1').replace(/^(\xef\xbb\xbf)?([ \t\r\n]*\n)?/, '')),
  );
  if (text === '') throw invalidCapture('it is empty');
  if (/^(\xff\xfe|\xfe\xff)|^.?\0/s.test(text))
    throw invalidCapture('it is UTF-16, and must be saved as UTF-8');
  if (isCurlCommand(text)) return readCurlCommands(text);
  if (isCurlLog(text)) return readCurlLog(text);
  if (!isHeaderDump(text)) return readRawRequests(text, wasWrapped);
  return readJsonCaptures(bytesOf(text)) ?? readHeaderDumps(text);
}

/** Every request in a file, whichever tool wrote it. Nothing in it is ever run. */
export function readCaptures(bytes: Buffer): [Capture, ...Capture[]] {
  const [first, ...others] = readAny(bytes);
  if (!first) throw invalidCapture('it holds no request');
  if (others.length >= MAX_CAPTURES) throw invalidCapture(`it holds over ${MAX_CAPTURES} requests`);
  return [first, ...others];
}
