import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isLoopbackUrl } from '../../http/address.ts';
import { ensurePrivateFile } from '../../storage/private-files.ts';
import type { Cli } from '../command.ts';
import type { Setting } from '../flags/resolve.ts';
import { confirm } from '../prompts.ts';

/**
 * A config that came with a cloned repository must not decide where a credential goes.
 * `--yes` is no answer to this: scripts pass it without ever seeing the host.
 */
export async function confirmConfiguredHost(
  cli: Cli,
  url: string,
  setting: Setting,
  credential: string,
  flagName: string,
): Promise<void> {
  if (setting.origin !== 'config' || !cli.config?.wasFound || isLoopbackUrl(url)) return;
  const { origin } = new URL(url);
  const path = join(cli.stateDir, 'trusted-hosts.jsonl');
  const line = JSON.stringify({ config: cli.config.path, origin, credential });
  if (existsSync(path) && readFileSync(path, 'utf8').split('\n').includes(line)) return;
  await confirm(cli, `Send your ${credential} to ${origin}, named by ${setting.source}?`, flagName);
  ensurePrivateFile(path);
  appendFileSync(path, `${line}\n`);
}
