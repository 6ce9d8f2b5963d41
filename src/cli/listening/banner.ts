import { maskUrl } from '../../core/mask.ts';
import { printable } from '../../core/text.ts';
import { shellWord } from '../../http/curl.ts';
import type { Provider } from '../../providers/provider.ts';
import type { Cli } from '../command.ts';
import { longName } from '../flags/flag.ts';
import { globalFlags } from '../flags/shared.ts';
import { type ListenOptions, listenFlags } from './flags.ts';

/** The command that reaches this listener from another terminal. It repeats every flag that matters, except a secret. */
export function triggerLine(cli: Cli, provider: Provider, url: string, options: ListenOptions): string {
  const shared = [
    listenFlags.provider,
    listenFlags.publicUrl,
    listenFlags.secretFile,
    listenFlags.dotenv,
    globalFlags.config,
    globalFlags.profile,
    globalFlags.stateDir,
  ];
  const repeated = shared.flatMap((flag) => {
    const { origin, words } = cli.setting(flag);
    return origin === 'flag' ? words.flatMap((word) => [longName(flag), shellWord(word)]) : [];
  });
  const secret = options.sandbox
    ? ['--sandbox']
    : options.secret.length > 0
      ? ['--secret <the same secret>']
      : [];
  return [
    'rolchat trigger',
    Object.keys(provider.samples)[0],
    '--to',
    shellWord(url),
    ...repeated,
    ...secret,
    ...(options.tlsCert ? ['--insecure'] : []),
  ].join(' ');
}

export interface Banner {
  readonly url: string;
  readonly inspectorUrl?: string;
  readonly forwardTo?: string;
  readonly trigger: string;
}

export function printBanner(
  { terminal, json }: Cli,
  provider: Provider,
  { url, inspectorUrl, forwardTo, trigger }: Banner,
): void {
  const { out } = terminal;
  if (json) {
    terminal.jsonLine({ event: 'ready', url, provider: provider.id, inspectorUrl });
    return;
  }
  out.print(`Listening for ${provider.name} webhooks on ${out.paint.bold(printable(url))}`);
  if (forwardTo) out.print(`Forwarding to ${printable(maskUrl(forwardTo))}`);
  if (inspectorUrl) out.print(`Inspector: ${out.paint.bold(inspectorUrl)}`);
  terminal.note(
    'Real deliveries need a public HTTPS URL: put a tunnel, such as cloudflared or ngrok, in front of this one.',
  );
  terminal.suggest('Try it from another terminal:', trigger);
}
