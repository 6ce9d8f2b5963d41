import { isLoopbackUrl } from '../core/address.ts';
import type { Answer } from '../core/answer.ts';
import { mayHaveArrived, succeeded } from '../core/answer.ts';
import { parseJsonTree } from '../core/json-tree.ts';
import { hideSecrets, withoutSecrets } from '../core/mask.ts';
import type { Diagnosis } from '../diagnose/diagnosis.ts';
import { NO_DIAGNOSIS } from '../diagnose/diagnosis.ts';
import type { Fixture } from '../fixtures/fixture.ts';
import type { Provider } from '../providers/provider.ts';
import { post } from '../send/send.ts';
import type { Case, CaseResult } from './case.ts';
import { findCause } from './find-cause.ts';
import type { Target } from './probe.ts';
import { firstSample, Inconclusive, Probe } from './probe.ts';
import { runCase } from './run-cases.ts';

/** How many mistaken signatures to try on a receiver that refuses a valid one. */
const MAX_GUESSES = { local: 1500, remote: 250 };

const MAX_BASES = 20;

export interface CheckRun {
  readonly target: Target;
  readonly cases: readonly Case[];
  readonly fixtures: readonly Fixture[];
  readonly isStrict: boolean;
  /** Those that the receiver may be mistaking this one for. */
  readonly providers: readonly Provider[];
}

export type CheckEvent =
  /** The answer to the first, valid delivery. If it never left, nothing follows. */
  | { readonly event: 'first'; readonly answer: Answer; readonly base?: Fixture }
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

/** An app may well refuse our sample for its made-up data. One of its own deliveries then takes that place. */
async function firstDelivery(
  target: Target,
  fixtures: readonly Fixture[],
): Promise<{ probe: Probe; first: Answer }> {
  const probe = new Probe(target);
  const first = await post(target, probe.sign());
  if (succeeded(first) || 'error' in first) return { probe, first };
  const isLikeSample = ({ body }: Fixture): boolean =>
    (parseJsonTree(body.toString()) === undefined) === firstSample(target.provider).isForm;
  for (const base of fixtures.filter(isLikeSample).slice(0, MAX_BASES)) {
    const other = new Probe({ ...target, base });
    const answer = await post(target, other.sign());
    if (succeeded(answer)) return { probe: other, first: answer };
    if ('error' in answer) break;
  }
  return { probe, first };
}

/** What it yields holds no secret, even if the receiver echoes one. */
export async function* runCheck({
  target,
  cases,
  fixtures,
  isStrict,
  providers,
}: CheckRun): AsyncGenerator<CheckEvent> {
  const secrets = [target.secret, target.previousSecret ?? []].flat();
  const { probe, first } = await firstDelivery(target, fixtures);
  probe.patience.note(first);
  yield { event: 'first', answer: withoutSecrets(first, secrets), base: probe.target.base };
  if ('error' in first && !mayHaveArrived(first.error)) return;
  // One at a time, so that a crash is blamed on the case that caused it.
  for (const each of cases) {
    const result = await runCase(each, probe, first, isStrict);
    yield { event: 'result', result: { ...result, actual: hideSecrets(result.actual, secrets) } };
  }
  if (!succeeded(first))
    yield { event: 'diagnosis', diagnosis: await explainRefusal(probe, first, providers) };
}
