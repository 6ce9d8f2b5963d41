import type { Answer } from '../core/answer.ts';
import type { Probe } from './probe.ts';

/** A `must` is a rule that the provider states, or without which signing is pointless. A `should` is our advice. */
export type Level = 'must' | 'should';

export interface Observation {
  /** `undefined` when it could not be seen. */
  readonly holds: boolean | undefined;
  readonly actual: string;
  /** Replaces the case's own, where the run had to assume something. */
  readonly level?: Level;
}

export interface Case {
  /** Stable: people put it in `--only` and `--skip`. */
  readonly id: string;
  readonly level: Level;
  readonly rule: string;
  readonly expected: string;
  readonly fix: string;
  /** Means something even if the first, valid delivery was refused. */
  readonly judgesFirst?: true;
  run(probe: Probe, first: Answer): Promise<Observation>;
}

export interface CaseResult extends Omit<Case, 'run' | 'judgesFirst'> {
  readonly result: 'passed' | 'failed' | 'warned' | 'inconclusive' | 'skipped';
  readonly actual: string;
  readonly durationMs: number;
}

export const mustIf = (isStated: unknown): Level => (isStated ? 'must' : 'should');

export const when = <Item>(applies: unknown, ...items: Item[]): Item[] => (applies ? items : []);
