import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseHar } from '../../capture/har.ts';
import { type Capture, parseCapture } from '../../capture/raw-http.ts';
import { usageFailure } from '../../core/errors.ts';
import type { WireRequest } from '../../core/request.ts';
import { withHeaders } from '../../core/request.ts';
import type { RecordedDelivery } from '../../history/delivery.ts';
import { sequenceOf } from '../../history/delivery.ts';
import type { SecretAddress } from '../../history/stored-route.ts';
import { recognisedProviders } from '../../providers/registry.ts';
import { readBodyInput } from '../body-input.ts';
import type { Cli } from '../command.ts';
import { readBytes } from '../files.ts';
import type { CaptureOptions } from './flags.ts';

export interface FoundCapture extends Capture {
  /** When it was sent, if the capture says. */
  readonly atMs?: number;
  /** Known for a delivery from the history. */
  readonly stored?: { readonly delivery: RecordedDelivery; readonly secretAddress?: SecretAddress };
}

async function fromHistory(cli: Cli, id: string): Promise<FoundCapture> {
  const { findDelivery, openHistory } = await import('../open-history.ts');
  const history = await openHistory(cli);
  const delivery = findDelivery(history, id);
  const { secretAddress } = history.routes.find(delivery.routeId ?? 0) ?? {};
  return {
    request: delivery.request,
    notes: [],
    atMs: delivery.receivedAtMs,
    stored: { delivery, secretAddress },
  };
}

/** A HAR file holds every request of a page or proxy; without a choice, the last signed one is meant. */
function fromHar(cli: Cli, requests: readonly WireRequest[], entry: number | undefined): FoundCapture {
  const providers = cli.providers;
  const signed = requests.findLastIndex((request) => recognisedProviders(providers, request).length > 0);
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
async function findCapture(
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

/** The capture, with what the flags correct in it. */
export async function readCapture(
  cli: Cli,
  source: string | undefined,
  options: CaptureOptions,
): Promise<FoundCapture> {
  const capture = await findCapture(cli, source, options);
  const { url = capture.request.url, method = capture.request.method } = options;
  return {
    ...capture,
    request: withHeaders({ ...capture.request, url, method: method.toUpperCase() }, options.header),
  };
}
