import { MB } from '../../core/units.ts';
import { MAX_INBOUND_BYTES } from '../../providers/assumptions.ts';
import { defaulted, list, type OptionsOf, optional, toggle } from '../flags/flag.ts';
import {
  addressRange,
  byteSize,
  matching,
  oneOf,
  port,
  someText,
  waitingTime,
  wholeNumber,
} from '../flags/parsers.ts';
import { DEFAULT_PORT, providerFlag, publicUrlFlag } from '../flags/shared.ts';
import { secretFlags, verifyingFlags, verifyTokenFlag } from '../secrets/given.ts';

export const listenFlags = {
  port: defaulted(
    '-p, --port <port>',
    'listen on this port; 0 picks a free one',
    port,
    String(DEFAULT_PORT),
    { configKey: 'port' },
  ),
  host: defaulted('--host <address>', 'listen on this address', someText, '127.0.0.1', { configKey: 'host' }),
  path: optional(
    '--path <path>',
    'take only this path',
    matching(/^\/(?!.*[?#])[!-~]*$/, 'a path that starts with /, percent-encoded and without a query'),
    { configKey: 'path' },
  ),
  provider: providerFlag,
  ...secretFlags,
  ...verifyingFlags,
  verifyToken: verifyTokenFlag,
  publicUrl: publicUrlFlag,
  store: defaulted(
    '--store <store>',
    'where nonces and event ids are kept',
    oneOf(['sqlite', 'memory']),
    'sqlite',
    { env: 'ROLCHAT_STORE', configKey: 'store' },
  ),
  noDedupe: toggle('--no-dedupe', 'process an event again each time that it comes'),
  allowIp: list(
    '--allow-ip <range>',
    'take requests only from these addresses or CIDR ranges',
    addressRange,
    { configKey: 'allowIp' },
  ),
  maxBody: defaulted(
    '--max-body <size>',
    'answer 413 to a larger body',
    byteSize(64 * MB, '64mb'),
    `${MAX_INBOUND_BYTES / MB}mb`,
    { configKey: 'maxBody' },
  ),
  respond: list(
    '--respond <statuses>',
    'answer new events with these in turn, as in 500,500,200',
    wholeNumber(200, 599),
  ),
  delay: optional('--delay <duration>', 'wait this long before answering a new event', waitingTime),
  exitAfter: optional(
    '--exit-after <n>',
    'exit once this many requests have passed verification, whatever their answer',
    wholeNumber(1),
  ),
  timeout: optional(
    '--timeout <duration>',
    'exit after this long, with 1 if those deliveries did not come',
    waitingTime,
  ),
  quiet: toggle('-q, --quiet', 'print no lines for deliveries'),
};

export type ListenOptions = OptionsOf<typeof listenFlags>;
