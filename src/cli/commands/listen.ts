import { SECOND } from '../../core/clock.ts';
import { Failure } from '../../core/errors.ts';
import { Secret } from '../../core/secret.ts';
import { formatDuration } from '../../core/units.ts';
import { addressFilter } from '../../http/address.ts';
import { Explainer } from '../../listen/explainer.ts';
import { startListener } from '../../listen/listener.ts';
import { scriptedAnswers } from '../../listen/scripted-answers.ts';
import type { RecordedDelivery } from '../../receive/delivery.ts';
import { deliveryJson } from '../../receive/delivery-json.ts';
import { memoryState, sqliteState } from '../../storage/listener-state.ts';
import { defineCommand } from '../command.ts';
import { EXIT } from '../context.ts';
import { printBanner } from '../listening/banner.ts';
import { listenFlags } from '../listening/flags.ts';
import { configuredProviders, providerNamed } from '../provider.ts';
import { deliveryLines } from '../render/delivery.ts';
import { listeningSecrets } from '../secrets/choose.ts';
import { untilAborted } from '../until-stopped.ts';

export const listen = defineCommand({
  name: 'listen',
  summary: 'Receive webhooks, and show every check',
  flags: listenFlags,
  examples: ['rolchat listen', 'rolchat listen --respond 500,500,200'],

  async run(cli, options) {
    const { terminal } = cli;
    const { clock, signal } = cli.context;
    const provider = providerNamed(cli, options.provider);
    const { secrets } = await listeningSecrets(cli, provider, options);
    const state = options.store === 'memory' ? memoryState(clock) : await sqliteState(cli.stateDir, clock);
    cli.defer(state.close);

    const { respond: statuses, delay: delayMs = 0 } = options;
    const enough = new AbortController();
    let verified = 0;
    const onDelivery = (delivery: RecordedDelivery): void => {
      if (!options.quiet && cli.json) terminal.jsonLine({ event: 'delivery', ...deliveryJson(delivery) });
      else if (!options.quiet) terminal.out.print('', ...deliveryLines(terminal.out, delivery));
      if (
        delivery.outcome !== 'rejected' &&
        delivery.outcome !== 'handshake' &&
        ++verified === options.exitAfter
      )
        enough.abort();
    };
    const explainer = new Explainer(
      { provider, providers: configuredProviders(cli), secrets },
      state.journal,
      onDelivery,
    );
    cli.defer(() => explainer.finished());
    const listener = await startListener({
      binding: options,
      gate: {
        methods: provider.methods ?? ['POST'],
        path: options.path,
        isAllowed: options.allowIp.length > 0 ? addressFilter(options.allowIp) : undefined,
      },
      maxBodyBytes: options.maxBody,
      publicUrl: options.publicUrl,
      receiver: {
        provider,
        secrets,
        store: state.store,
        verifyToken: options.verifyToken === undefined ? undefined : new Secret(options.verifyToken),
        leaseMs: provider.timeoutMs + delayMs + SECOND,
        skipDedupe: options.noDedupe ? 'turned off by --no-dedupe' : undefined,
      },
      journal: state.journal,
      handler:
        statuses.length > 0 || delayMs > 0
          ? scriptedAnswers({ statuses, delayMs }, clock, signal)
          : undefined,
      clock,
      onDelivery: (delivery) => explainer.take(delivery),
      onUnreadable: options.quiet ? undefined : (problem) => terminal.note(problem),
    });
    cli.defer(listener.close);
    printBanner(cli, provider, listener.url, options);

    const endings = [untilAborted(signal), untilAborted(enough.signal)];
    await Promise.race(options.timeout === undefined ? endings : [...endings, clock.sleep(options.timeout)]);
    const wanted = options.exitAfter ?? 1;
    if (signal.aborted || verified >= wanted) return EXIT.ok;
    throw new Failure(
      'refused',
      'timeout',
      `${verified} of ${wanted} deliveries passed verification within ${formatDuration(options.timeout ?? 0)}.`,
      `Check that the sender posts to ${listener.url} with the same secret.`,
    );
  },
});
