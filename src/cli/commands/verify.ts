import { usageFailure } from '../../core/errors.ts';
import { withHeaders } from '../../core/request.ts';
import { type Capture, parseCapture } from '../../http/capture.ts';
import { type CaptureVerdict, judgeCapture } from '../../receive/judge-capture.ts';
import { readBodyInput } from '../body-input.ts';
import { type Cli, defineCommand } from '../command.ts';
import { EXIT } from '../context.ts';
import { readBytes } from '../files.ts';
import { optional } from '../flags/flag.ts';
import { filePath, matching, time } from '../flags/parsers.ts';
import { headerFlag, providerFlag } from '../flags/shared.ts';
import { providerNamed } from '../provider.ts';
import { trailLines } from '../render/checks.ts';
import { verifyingSecrets } from '../secrets/choose.ts';
import { previousUntilFlag, secretFlags } from '../secrets/given.ts';

async function readCapture(
  cli: Cli,
  source: string | undefined,
  bodyFile: string | undefined,
): Promise<Capture> {
  if (bodyFile !== undefined && source === undefined) {
    return {
      request: { method: 'POST', url: '/', headers: [], body: await readBodyInput(cli, bodyFile) },
      notes: [],
    };
  }
  if (bodyFile !== undefined || (source === undefined && cli.context.stdin.isTTY)) {
    throw usageFailure('usage', 'Give either a capture or --body.', 'See: rolchat verify --help');
  }
  return parseCapture(await readBytes(cli.context, source ?? '-'));
}

function headline({ valid, checks }: CaptureVerdict): string {
  if (valid) return 'Valid';
  return checks[1]?.result === 'passed'
    ? 'Not valid: the signature is right, but the request is not fresh'
    : 'Not valid';
}

export const verify = defineCommand({
  name: 'verify',
  summary: 'Judge a captured request, and explain a mismatch',
  argument: {
    syntax: '[capture]',
    description: 'a raw HTTP request, or - for standard input',
    completes: 'files',
  },
  flags: {
    body: optional('--body <file>', 'take the body from this file, and the headers from -H', filePath),
    header: headerFlag,
    url: optional(
      '--url <url>',
      'the URL that the sender posted to',
      matching(/^https?:\/\/\S+$/i, 'a full http or https URL'),
    ),
    method: optional(
      '--method <method>',
      'the method that the sender used',
      matching(/^[A-Za-z]+$/, 'a method such as POST'),
    ),
    now: optional('--now <time>', 'judge freshness as of this time', time),
    provider: providerFlag,
    ...secretFlags,
    previousUntil: previousUntilFlag,
  },
  examples: ['rolchat verify request.http', 'rolchat sign event.json --format http | rolchat verify -'],

  async run(cli, options, [source]) {
    const { out } = cli.terminal;
    const provider = providerNamed(cli, options.provider);
    const { secrets } = await verifyingSecrets(cli, options);
    const capture = await readCapture(cli, source, options.body);
    const { url = capture.request.url, method = capture.request.method } = options;
    const request = withHeaders({ ...capture.request, url, method: method.toUpperCase() }, options.header);
    const verdict = judgeCapture(provider, request, secrets, options.now ?? cli.context.clock.now());
    const notes = [...capture.notes, ...verdict.notes];

    if (cli.json) cli.terminal.json({ ...verdict, provider: provider.id, notes, diagnosis: { causes: [] } });
    else
      out.print(
        (verdict.valid ? out.paint.green : out.paint.red)(headline(verdict)),
        ...trailLines(out, { ...verdict, notes }),
      );
    return verdict.valid ? EXIT.ok : EXIT.refused;
  },
});
