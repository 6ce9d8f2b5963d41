import type { Expectation } from '../../check/expectations.ts';
import { ACCEPTED } from '../../check/expectations.ts';
import { isSuccess } from '../../core/answer.ts';
import type { Provider } from '../../providers/provider.ts';
import type { Fault } from '../../send/faults.ts';
import type { SendingOptions } from './flags.ts';

/** These say that the request was not looked at, so they prove no refusal. */
const NOT_JUDGED = [404, 405, 408, 429];

const REFUSAL: Expectation = {
  words: 'refusal',
  accepts: (status) => status >= 400 && status < 500 && !NOT_JUDGED.includes(status),
};

/** Without a nonce, a replay is a duplicate like any other, and may be acknowledged. */
function ofFault({ nonce }: Provider, fault: Fault | undefined): Expectation {
  if (fault === undefined || fault === 'duplicate') return ACCEPTED;
  if (fault !== 'replay' || nonce) return REFUSAL;
  return { words: '2xx or refusal', accepts: (status) => isSuccess(status) || REFUSAL.accepts(status) };
}

export function expectationOf(
  provider: Provider,
  { expect, fault }: Pick<SendingOptions, 'expect' | 'fault'>,
): Expectation {
  if (expect.length === 0) return ofFault(provider, fault);
  return {
    words: expect.join(' or '),
    accepts: (status) => expect.some((pattern) => String(status).startsWith(pattern.replace('xx', ''))),
  };
}
