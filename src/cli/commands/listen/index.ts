import { Failure, usageFailure } from '../../../core/errors.ts';
import { PublicKey } from '../../../core/secret.ts';
import { formatDuration } from '../../../core/units.ts';
import type { RecordedDelivery } from '../../../history/delivery.ts';
import type { Inspector } from '../../../inspector/inspector.ts';
import { Explainer } from '../../../listen/explainer.ts';
import { type ListenerOptions, startListener } from '../../../listen/listener.ts';
import { type Cli, defineCommand } from '../../command.ts';
import { EXIT, type ExitCode } from '../../context.ts';
import { type ListenOptions, listenFlags } from '../../flags/listening.ts';
import { providerNamed } from '../../provider.ts';
import { commandLine } from '../../render/command-line.ts';
import { listeningSecrets } from '../../secrets/choose.ts';
import { SECRET_SOURCES } from '../../secrets/given.ts';
import { untilAborted } from '../../until-stopped.ts';
import { printBanner, triggerLine } from './banner.ts';
import { openInspector } from './inspect.ts';
import { deliveryPrinter } from './printer.ts';
import { exposedBy, listenerOptions, openState } from './set-up.ts';

/** Counts verified deliveries, for `--exit-after` and `--timeout`. */
function watchForEnd(
  { context: { clock, signal } }: Cli,
  { exitAfter, timeout }: ListenOptions,
): { count(delivery: RecordedDelivery): void; ended(): Promise<ExitCode> } {
  const enough = new AbortController();
  let verified = 0;
  return {
    count({ outcome }) {
      if (outcome !== 'rejected' && outcome !== 'handshake' && ++verified === exitAfter) enough.abort();
    },
    async ended() {
      await Promise.race([
        untilAborted(signal),
        untilAborted(enough.signal),
        ...(timeout === undefined ? [] : [clock.sleep(timeout)]),
      ]);
      if (signal.aborted || verified >= (exitAfter ?? 1)) return EXIT.ok;
      const message = `${verified} of ${exitAfter ?? 1} deliveries passed verification within ${formatDuration(timeout ?? 0)}.`;
      throw new Failure(
        'refused',
        'timeout',
        message,
        'Check that the sender posts to this listener, with the same secret.',
      );
    },
  };
}

export const listen = defineCommand({
  name: 'listen',
  summary: 'Receive webhooks, show every check, and forward them',
  flags: listenFlags,
  examples: [
    'rolchat listen',
    'rolchat listen --forward-to 3000 --inspect',
    'rolchat listen --respond 500,500,200',
  ],

  async run(cli, given) {
    if (given.noForward && cli.setting(listenFlags.forwardTo).origin === 'flag')
      throw usageFailure(
        'conflicting_flags',
        '--no-forward does not go with --forward-to.',
        'Keep one of them.',
      );
    const options = given.noForward ? { ...given, forwardTo: undefined } : given;
    const provider = providerNamed(cli, options.provider);
    const providers = cli.providers;
    const { secrets, isDevelopment } = await listeningSecrets(
      cli,
      provider,
      options,
      exposedBy(cli, options),
    );
    const state = await openState(cli, options);
    cli.defer(state.close);

    // `verify` needs the delivery on disk, and never takes the development secret.
    const canVerify = options.store !== 'memory' && !isDevelopment;
    const verifyLine = (id: string): string => commandLine(cli, ['verify', id], SECRET_SOURCES);
    const print = options.quiet ? undefined : deliveryPrinter(cli, canVerify ? verifyLine : undefined);
    const end = watchForEnd(cli, options);
    let inspector: Inspector | undefined;
    const explainer = new Explainer({ provider, providers, secrets }, state.journal, (delivery) => {
      print?.(delivery);
      inspector?.announce(delivery);
      end.count(delivery);
    });
    cli.defer(() => explainer.finished());

    const setUp: ListenerOptions = {
      ...(await listenerOptions(cli, provider, secrets, state, options)),
      onDelivery: (delivery) => explainer.take(delivery),
      onUnreadable: options.quiet ? undefined : (problem) => cli.terminal.note(problem),
    };
    const listener = await startListener(setUp);
    cli.defer(listener.close);

    const trigger = triggerLine(cli, provider, listener.url, options);
    if (options.inspect && state.history) {
      const secret = secrets[0] instanceof PublicKey ? undefined : secrets[0];
      const inspected = {
        listener: setUp,
        history: state.history,
        clock: cli.context.clock,
        listenerUrl: listener.url,
        providers,
        triggerLine: trigger,
        secret,
      };
      inspector = await openInspector(inspected, options.inspectPort);
      cli.defer(inspector.close);
    }
    printBanner(cli, provider, {
      url: listener.url,
      inspectorUrl: inspector?.url,
      forwardTo: options.forwardTo,
      trigger,
    });
    return end.ended();
  },
});
