import { isLoopbackUrl } from '../core/address.ts';
import type { Answer } from '../core/answer.ts';
import { mayHaveArrived, succeeded } from '../core/answer.ts';
import { hideSecrets, withoutSecrets } from '../core/mask.ts';
import type { Diagnosis } from '../diagnose/diagnosis.ts';
import { NO_DIAGNOSIS } from '../diagnose/diagnosis.ts';
import type { Provider } from '../providers/provider.ts';
import { post } from '../send/send.ts';
import type { Case, CaseResult } from './case.ts';
import { findCause } from './find-cause.ts';
import type { Target } from './probe.ts';
import { Inconclusive, Probe } from './probe.ts';
import { runCase } from './run-cases.ts';

/** How many mistaken signatures to try on a receiver that refuses a valid one. */
const MAX_GUESSES = { local: 1500, remote: 250 };

export interface CheckRun {
  readonly target: Target;
  readonly cases: readonly Case[];
  readonly isStrict: boolean;
  /** Those that the receiver may be mistaking this one for. */
  readonly providers: readonly Provider[];
}

export type CheckEvent =
  /** The answer to the first, valid delivery. If it never left, nothing follows. */
  | { readonly event: 'first'; readonly answer: Answer }
  | { readonly event: 'result'; readonly result: CaseResult }
  | { readonly event: 'diagnosis'; readonly diagnosis: Diagnosis };

async function explainRefusal(
  probe: Probe,
  first: Answer,
  providers: readonly Provider[],
): Promise<Diagnosis> {
  try {
    return await findCause(
      probe,
      first,
      providers,
      MAX_GUESSES[isLoopbackUrl(probe.target.url) ? 'local' : 'remote'],
    );
  } catch (error) {
    if (error instanceof Inconclusive)
      return { ...NO_DIAGNOSIS, hints: [`The search for a cause stopped: ${error.message}.`] };
    throw error;
  }
}

/** What it yields holds no secret, even if the receiver echoes one. */
export async function* runCheck({
  target,
  cases,
  isStrict,
  providers,
}: CheckRun): AsyncGenerator<CheckEvent> {
  const probe = new Probe(target);
  const secrets = [target.secret, target.previousSecret ?? []].flat();
  const first = await post(target, probe.sign());
  yield { event: 'first', answer: withoutSecrets(first, secrets) };
  if ('error' in first && !mayHaveArrived(first.error)) return;
  // One at a time, so that a crash is blamed on the case that caused it.
  for (const each of cases) {
    const result = await runCase(each, probe, first, isStrict);
    yield { event: 'result', result: { ...result, actual: hideSecrets(result.actual, secrets) } };
  }
  if (!succeeded(first))
    yield { event: 'diagnosis', diagnosis: await explainRefusal(probe, first, providers) };
}
