import type { Timeline } from '../../api/sandbox-routes.ts';
import { PLATFORMS } from '../../providers/platform-rules.ts';
import type { Cli } from '../command.ts';
import { oneOf } from '../flags/parsers.ts';
import { providerFlag } from '../flags/shared.ts';
import { timelineLines } from '../render/timeline.ts';
import { connectToSandbox } from './connect.ts';

export const platformFlag = {
  ...providerFlag,
  description: 'the platform to play',
  parser: oneOf(PLATFORMS.map(({ providerId }) => providerId)),
};

export async function callSandbox<Result>(
  cli: Cli,
  method: string,
  path: string,
  document?: object,
): Promise<Result> {
  return (await connectToSandbox(cli)).call<Result>(method, path, document);
}

export function printTimeline({ terminal, json }: Cli, timeline: Timeline, whenEmpty: string): void {
  const lines = timelineLines(terminal.out, timeline);
  if (json) terminal.json(timeline);
  else if (lines.length > 0) terminal.out.print(...lines);
  else terminal.say(whenEmpty);
}

export function explainRefusedSecret({ terminal, json }: Cli, { attempts }: Timeline): void {
  const provider = attempts.find(({ status }) => status === 401)?.provider;
  if (!provider || json) return;
  terminal.suggest(
    "After a 401, check the receiver's secret: the sandbox makes its own. For a default endpoint, this prints it:",
    `rolchat secret show --sandbox --reveal --provider ${provider}`,
  );
}
