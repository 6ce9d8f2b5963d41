import { chmodSync, closeSync, fsyncSync, mkdirSync, openSync, readdirSync } from 'node:fs';
import { platform } from 'node:os';
import { dirname } from 'node:path';
import { type Failure, messageOf, unavailableFailure } from '../core/errors.ts';

export const OWNER_ONLY = 0o600;
const OWNER_ONLY_FOLDER = 0o700;

export function stateFailure(path: string, error: unknown): Failure {
  const hint = 'Check the permissions and free space there.';
  return unavailableFailure('state_unavailable', `Cannot use ${path}: ${messageOf(error)}`, hint, error);
}

/** Makes the file, and its folder, private from their first moment. An existing file keeps its content. */
export function ensurePrivateFile(path: string): void {
  try {
    const folder = dirname(path);
    mkdirSync(folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
    // A folder with other things in it, such as /tmp, is not ours to lock.
    if (readdirSync(folder).length === 0) chmodSync(folder, OWNER_ONLY_FOLDER);
    closeSync(openSync(path, 'a', OWNER_ONLY));
  } catch (error) {
    throw stateFailure(path, error);
  }
}

/** Makes a new or renamed file in this folder survive a power cut. Windows cannot open a folder for that. */
export function syncFolder(folder: string): void {
  if (platform() === 'win32') return;
  const descriptor = openSync(folder, 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
