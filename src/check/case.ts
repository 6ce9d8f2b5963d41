import type { Answer } from '../core/answer.ts';
import type { Probe } from './probe.ts';

/** `must` is what the provider states, or what defeats it. `should` is our assumption or advice. */
export type Level = 'must' | 'should';

export interface Observation {
  /** `undefined` when it could not be seen. */
  readonly holds: boolean | undefined;
  readonly actual: string;
}

export interface Case {
  /** Stable: people put it in `--only` and `--skip`. */
  readonly id: string;
  readonly level: Level;
  readonly rule: string;
  readonly expected: string;
  readonly fix: string;
  /** Judges the first, valid delivery, and so means something even if that was refused. */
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
