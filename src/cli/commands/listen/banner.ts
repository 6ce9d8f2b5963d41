import { maskUrl } from '../../../core/mask.ts';
import { printable } from '../../../core/text.ts';
import type { Provider } from '../../../providers/provider.ts';
import type { Cli } from '../../command.ts';
import { type ListenOptions, listenFlags } from '../../flags/listening.ts';
import { commandLine } from '../../render/command-line.ts';
import { SECRET_SOURCES } from '../../secrets/given.ts';

/** The command that reaches this listener from another terminal. */
export function triggerLine(cli: Cli, provider: Provider, url: string, { tlsCert }: ListenOptions): string {
  const [type = ''] = Object.keys(provider.samples);
  const words = ['trigger', type, '--to', url, ...(tlsCert ? ['--insecure'] : [])];
  return commandLine(cli, words, [listenFlags.provider, listenFlags.publicUrl, ...SECRET_SOURCES]);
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
