import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { usageFailure } from '../../core/errors.ts';
import { Secret } from '../../core/secret.ts';
import type { Provider } from '../../providers/provider.ts';
import { createOnce } from '../../storage/create-once.ts';
import type { FoundSecrets } from './place.ts';

/** One for each provider, since their formats differ. */
function pathFor(stateDir: string, provider: Provider): string {
  return join(stateDir, `development-secret-${provider.id}`);
}

function read(path: string): FoundSecrets {
  const text = readFileSync(path, 'utf8').trim();
  if (text === '')
    throw usageFailure('empty_secret', `The development secret in ${path} is empty.`, 'Delete that file.');
  return {
    secrets: [new Secret(text, 'development secret')],
    source: path,
    isDevelopment: true,
    createdAtMs: Math.floor(statSync(path).mtimeMs),
  };
}

export function findDevelopmentSecret(stateDir: string, provider: Provider): FoundSecrets | undefined {
  const path = pathFor(stateDir, provider);
  return existsSync(path) ? read(path) : undefined;
}

export function ensureDevelopmentSecret(stateDir: string, provider: Provider): FoundSecrets {
  const path = pathFor(stateDir, provider);
  if (!existsSync(path)) createOnce(path, `${provider.secret.generate()}\n`);
  return read(path);
}
