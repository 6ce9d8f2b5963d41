import { PlatformClient, pathSegment } from '../../api/platform-client.ts';
import type { SandboxClient } from '../../api/sandbox-client.ts';
import { usageFailure } from '../../core/errors.ts';
import { Secret } from '../../core/secret.ts';
import { isLoopback } from '../../http/address.ts';
import type { Cli } from '../command.ts';
import { longName } from '../flags/flag.ts';
import { openTransport } from '../open-client.ts';
import { connectToSandbox } from '../sandbox/connect.ts';
import { API_TOKEN, requireTrust } from '../trust.ts';
import { type ApiOptions, apiFlags } from './flags.ts';

export interface Connection {
  readonly client: PlatformClient;
  readonly sandbox?: SandboxClient;
  /** Whose secret or entries these are, for a question or a plan. */
  readonly description: string;
}

function baseUrl(text: string): string {
  const url = new URL(text);
  if (url.username || url.password || url.search)
    throw usageFailure(
      'invalid_value',
      'The API URL cannot hold credentials or a query.',
      'Pass the token with --token.',
    );
  if (url.protocol === 'http:' && !isLoopback(url.hostname))
    throw usageFailure(
      'insecure_api_url',
      `The token would travel to ${url.host} unencrypted.`,
      'Use https://. Plain HTTP is for loopback only.',
    );
  return url.origin + url.pathname.replace(/(\/api\/v1)?\/*$/, '');
}

async function sandboxConnection(cli: Cli, options: ApiOptions): Promise<Connection> {
  const { apiUrl, token, pluginId } = apiFlags;
  const other = [apiUrl, token, pluginId].find((flag) => cli.setting(flag).origin === 'flag');
  if (other)
    throw usageFailure(
      'conflicting_flags',
      '--sandbox brings its own address and token.',
      `Leave out ${longName(other)}.`,
    );
  const sandbox = await connectToSandbox(cli);
  const address = { ...sandbox.address, token: new Secret(sandbox.address.token, 'API token') };
  const client = new PlatformClient(address, await openTransport(cli, options), options.timeout);
  return { client, sandbox, description: 'the sandbox' };
}

export async function connectToApi(
  cli: Cli,
  options: ApiOptions & { readonly dryRun?: boolean },
  { needsPlugin = true } = {},
): Promise<Connection> {
  if (options.sandbox) return sandboxConnection(cli, options);

  function required(key: 'apiUrl' | 'token' | 'pluginId', what: string): string {
    const flag = apiFlags[key];
    if (options[key]) return options[key];
    const hint = `Pass ${longName(flag)} or set ${flag.env}. To rehearse, pass --sandbox.`;
    throw cli.variables.at(-1)?.problem ?? usageFailure('missing_setting', `No ${what} was given.`, hint);
  }

  const url = baseUrl(required('apiUrl', 'API URL'));
  const token = required('token', 'API token');
  const { source } = cli.setting(apiFlags.token);
  if (!/^[!-~]+$/.test(token))
    throw usageFailure(
      'invalid_value',
      `The token from ${source} has white space or a character outside ASCII.`,
      'Copy it again, without "Bearer".',
    );
  const pluginId = needsPlugin ? required('pluginId', 'plugin id') : '';
  if (needsPlugin) pathSegment(pluginId);
  if (!options.dryRun)
    await requireTrust(cli, {
      url,
      setting: cli.setting(apiFlags.apiUrl),
      flagName: '--api-url',
      cargo: API_TOKEN,
    });
  const address = { url, token: new Secret(token, 'API token'), pluginId };
  const client = new PlatformClient(address, await openTransport(cli, options), options.timeout);
  return { client, description: needsPlugin ? `plugin ${pluginId} at ${url}` : url };
}
