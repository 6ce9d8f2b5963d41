import { type NetworkError, succeeded } from '../../../core/answer.ts';
import { type Failure, unavailableFailure, usageFailure } from '../../../core/errors.ts';
import { parseJson } from '../../../core/json.ts';
import { maskUrl } from '../../../core/mask.ts';
import type { WireRequest } from '../../../core/request.ts';
import type { Secret } from '../../../core/secret.ts';
import type { RecordedDelivery } from '../../../history/delivery.ts';
import { answerJson } from '../../../history/delivery-json.ts';
import { isUnverified, replayRequest, resendable } from '../../../history/replay-request.ts';
import type { Provider } from '../../../providers/provider.ts';
import { identifyEvent } from '../../../receive/identify.ts';
import { timestampAt } from '../../../send/outgoing.ts';
import { post } from '../../../send/send.ts';
import type { History } from '../../../storage/history.ts';
import { type Cli, defineCommand } from '../../command.ts';
import { EXIT } from '../../context.ts';
import { type OptionsOf, optional, toggle } from '../../flags/flag.ts';
import { target } from '../../flags/parsers.ts';
import { publicUrlFlag, tlsFlags } from '../../flags/shared.ts';
import { networkFailure, openTransport } from '../../open-client.ts';
import { findDelivery, openHistory } from '../../open-history.ts';
import { providerNamed } from '../../provider.ts';
import { failureJson } from '../../render/failure.ts';
import { signingSecrets } from '../../secrets/choose.ts';
import { secretFlags } from '../../secrets/given.ts';
import { editBody } from './edit.ts';
import { eventFilterFlags, filterOf } from './filters.ts';
import { noteRejected, printReplay } from './replay-report.ts';

const flags = {
  to: optional('--to <target>', 'send here, instead of to the listener that took it', target),
  failed: toggle('--failed', 'replay the events that failed and have not succeeded since, oldest first'),
  ...eventFilterFlags,
  asIs: toggle('--as-is', 'send the original timestamp, nonce and signature'),
  newId: toggle('--new-id', 'give the event a new id, to get past deduplication'),
  edit: toggle('--edit', 'change the body in $EDITOR first'),
  signRejected: toggle('--sign-rejected', 'sign one request that failed verification, and may be a forgery'),
  dryRun: toggle('--dry-run', 'list what would be sent, and send nothing'),
  ...secretFlags,
  publicUrl: publicUrlFlag,
  ...tlsFlags,
};

type Options = OptionsOf<typeof flags>;

function chooseIds(history: History, words: readonly string[], options: Options): string[] {
  const conflict = (message: string, hint: string): Failure =>
    usageFailure('conflicting_flags', message, hint);
  const isFiltered = options.type.length > 0 || options.since !== undefined || options.until !== undefined;
  if (options.failed === words.length > 0)
    throw conflict('Give either ids or --failed.', 'See the ids with: rolchat history list');
  if (isFiltered && !options.failed)
    throw conflict(
      '--since, --until and --type choose among failed events.',
      'Add --failed, in place of the ids.',
    );
  if (options.asIs && (options.newId || options.edit))
    throw conflict('--as-is changes nothing.', 'Leave out --new-id and --edit.');
  if (options.signRejected && words.length !== 1)
    throw conflict('--sign-rejected is never for a batch.', 'Give one id.');
  if (options.failed) return history.unrecovered(filterOf(options));

  // All are looked at before any is sent.
  return words.map((word) => {
    const delivery = findDelivery(history, word);
    if (!isUnverified(delivery) || options.asIs || options.signRejected) return delivery.id;
    const hint =
      'If you know where it came from, replay it alone with --sign-rejected. --as-is sends it unchanged.';
    throw usageFailure(
      'unverified_delivery',
      `${delivery.id} was not accepted as genuine. Signing it would turn a forgery into a real delivery.`,
      hint,
    );
  });
}

function requestBuilder(
  cli: Cli,
  options: Options,
): (provider: Provider, delivery: RecordedDelivery) => Promise<WireRequest> {
  const secrets = new Map<string, Secret>();
  return async (provider, delivery) => {
    if (options.asIs && provider.scheme.sendsSecret) {
      throw usageFailure(
        'masked_credentials',
        `The credentials of ${delivery.id} were masked before it was stored.`,
        'Leave out --as-is.',
      );
    }
    if (options.asIs) return resendable(provider, delivery, options.to);
    const secret = secrets.get(provider.id) ?? (await signingSecrets(cli, provider, options)).secrets[0];
    secrets.set(provider.id, secret);
    const body = options.edit ? editBody(cli.context, delivery.request.body) : undefined;
    return replayRequest(provider, delivery, {
      ...options,
      secret,
      body,
      timestamp: timestampAt(cli.context.clock.now()),
    });
  };
}

function eventIdOf({ eventId: rule }: Provider, request: WireRequest): string | undefined {
  const identity = rule && identifyEvent(rule, request, parseJson(request.body));
  return identity && 'id' in identity ? identity.id : undefined;
}

function unreachable(url: string, error: NetworkError, { to }: Options): Failure {
  const failure = networkFailure(url, error);
  const hint = 'Start "rolchat listen" there again, or send straight to your app with --to.';
  return to || error.code !== 'refused' ? failure : unavailableFailure(failure.code, failure.message, hint);
}

export const replay = defineCommand({
  name: 'replay',
  summary: 'Send deliveries again, signed anew',
  argument: { syntax: '[id...]', description: 'ids, or latest', completes: ['latest'] },
  flags,
  examples: [
    'rolchat history replay latest --new-id',
    'rolchat history replay dlv_1 --to 3000',
    'rolchat history replay --failed --since 2h',
  ],

  async run(cli, options, words) {
    const history = await openHistory(cli);
    const ids = chooseIds(history, words, options);
    const build = requestBuilder(cli, options);
    const transport = await openTransport(cli, options);
    const deliveries: object[] = [];
    let failure: Failure | undefined;
    let refused = 0;
    for (const id of ids) {
      const delivery = findDelivery(history, id);
      const provider = providerNamed(cli, delivery.provider);
      const request = options.dryRun ? undefined : await build(provider, delivery);
      const answer = request && (await post({ provider, transport, signal: cli.context.signal }, request));
      const outcome = answer && (succeeded(answer) ? 'accepted' : 'failed');
      const eventId = (request && eventIdOf(provider, request)) ?? delivery.eventId;
      deliveries.push({
        id,
        eventId: eventId ?? null,
        outcome,
        url: request && maskUrl(request.url),
        ...(answer && answerJson(answer)),
      });
      if (!cli.json) printReplay(cli, { ...delivery, eventId }, answer);
      if (outcome === 'failed') refused += 1;
      // The listener records its own outcome, unless the event now has another id.
      if (
        outcome === 'accepted' &&
        delivery.outcome === 'failed' &&
        (options.to || options.newId || options.edit)
      )
        history.markRecovered(delivery);
      if (request && answer && 'error' in answer) failure = unreachable(request.url, answer.error, options);
      if (failure) break;
    }

    const ok = refused === 0;
    if (cli.json) cli.terminal.json({ ok, deliveries, error: failure && failureJson(failure) });
    else if (failure) throw failure;
    else if (ids.length === 0) cli.terminal.say('No failed event is waiting to be recovered.');
    else if (options.dryRun) cli.terminal.note('Dry run: nothing was sent.');
    else if (options.failed || ids.length > 1)
      cli.terminal.note(`Accepted: ${ids.length - refused} of ${ids.length}.`);
    if (options.failed) noteRejected(cli, history, filterOf(options));
    return failure ? EXIT.unavailable : ok ? EXIT.ok : EXIT.refused;
  },
});
