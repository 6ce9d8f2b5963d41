import { brotliDecompressSync, unzipSync } from 'node:zlib';
import type { Answer } from '../core/answer.ts';
import { header } from '../core/request.ts';
import { MB } from '../core/units.ts';

/** An answer as it reads, for showing and for hiding secrets in. One that cannot be unpacked stays as it is. */
export function decompressed(answer: Answer): Answer {
  if ('error' in answer) return answer;
  const unpack = { gzip: unzipSync, deflate: unzipSync, br: brotliDecompressSync }[
    header(answer, 'Content-Encoding')?.toLowerCase() ?? ''
  ];
  try {
    return unpack ? { ...answer, body: unpack(answer.body, { maxOutputLength: MB }) } : answer;
  } catch {
    return answer;
  }
}
