import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { version } from '../../package.json';

export const USER_AGENT = `rolchat/${version}`;

/** A file of our own package, found by the package's name so that it is the same from the source and the bundle. */
export function packageFile(...path: string[]): string {
  return join(dirname(createRequire(import.meta.url).resolve('rolchat/package.json')), ...path);
}
