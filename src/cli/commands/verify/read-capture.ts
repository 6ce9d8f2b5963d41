import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseHar } from '../../../capture/har.ts';
import { type Capture, parseCapture } from '../../../capture/raw-http.ts';
import { usageFailure } from '../../../core/errors.ts';
import type { WireRequest } from '../../../core/request.ts';
import { sequenceOf } from '../../../history/delivery.ts';
import type { SecretAddress } from '../../../history/stored-route.ts';
import { recogniseProvider } from '../../../providers/registry.ts';
import { readBodyInput } from '../../body-input.ts';
import type { Cli } from '../../command.ts';
import { readBytes } from '../../files.ts';
import { providerFlag } from '../../flags/shared.ts';
import { providerNamed } from '../../provider.ts';

export interface FoundCapture extends Capture {
  /** Known for a delivery from the history. */
  readonly received?: {
    readonly provider: string;
    readonly atMs: number;
    readonly secretAddress?: SecretAddress;
  };
}

async function fromHistory(cli: Cli, id: string): Promise<FoundCapture> {
  const { findDelivery, openHistory } = await import('../../open-history.ts');
  const history = await openHistory(cli);
  const { request, provider, receivedAtMs, masked, routeId = 0 } = findDelivery(history, id);
  const { scheme, isUnsigned } = providerNamed(cli, provider);
  if (isUnsigned && cli.setting(providerFlag).origin !== 'flag')
    throw usageFailure(
      'unknown_provider',
      `${id} came with no provider to verify it.`,
      'Say whose it is with --provider.',
    );
  if (scheme.sendsSecret || (scheme.signsUrl && masked?.query.length)) {
    throw usageFailure(
      'masked_credentials',
      `The credentials of ${id} were masked before it was stored, so it cannot be verified again.`,
      `See its verdict with: rolchat history show ${id}`,
    );
  }
  return {
    request,
    notes: [],
    received: { provider, atMs: receivedAtMs, secretAddress: history.routes.find(routeId)?.secretAddress },
  };
}

/** A HAR file holds every request of a page or proxy; without a choice, the last signed one is meant. */
function fromHar(cli: Cli, requests: readonly WireRequest[], entry: number | undefined): FoundCapture {
  const providers = cli.providers;
  const signed = requests.findLastIndex((request) => recogniseProvider(providers, request));
  const number = entry ?? (signed < 0 ? requests.length : signed + 1);
  const request = requests[number - 1];
  if (!request)
    throw usageFailure('invalid_value', `The HAR file has no entry ${number}.`, `It has ${requests.length}.`);
  const isGuess = entry === undefined && requests.length > 1;
  return {
    request,
    notes: isGuess
      ? [`This is entry ${number} of ${requests.length} in the HAR file; choose another with --entry.`]
      : [],
  };
}

/** A raw capture, a HAR file, a delivery from the history, or a bare body. */
export async function readCapture(
  cli: Cli,
  source: string | undefined,
  { body, entry }: { body?: string; entry?: number },
): Promise<FoundCapture> {
  if (body !== undefined && source === undefined) {
    return {
      request: { method: 'POST', url: '/', headers: [], body: await readBodyInput(cli, body) },
      notes: [],
    };
  }
  if (body !== undefined || (source === undefined && cli.context.stdin.isTTY)) {
    throw usageFailure('usage', 'Give either a capture or --body.', 'See: rolchat verify --help');
  }
  const isId = source === 'latest' || sequenceOf(source ?? '') !== undefined;
  if (source && isId && !existsSync(resolve(cli.context.cwd, source))) return fromHistory(cli, source);
  const bytes = await readBytes(cli.context, source ?? '-');
  const requests = parseHar(bytes);
  return requests ? fromHar(cli, requests, entry) : parseCapture(bytes);
}
