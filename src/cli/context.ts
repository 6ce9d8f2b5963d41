import type { Readable, Writable } from 'node:stream';
import type { Clock } from '../core/clock.ts';

export type OutputStream = Writable & { readonly isTTY?: boolean; readonly columns?: number };
export type Environment = Readonly<Record<string, string | undefined>>;

/** All that a command may know of the process that it runs in. */
export interface Context {
  readonly stdin: Readable & { readonly isTTY?: boolean };
  readonly stdout: OutputStream;
  readonly stderr: OutputStream;
  readonly colour: { readonly stdout: boolean; readonly stderr: boolean };
  readonly env: Environment;
  readonly cwd: string;
  readonly clock: Clock;
  /** Aborts on SIGINT, SIGTERM or SIGHUP. */
  readonly signal: AbortSignal;
  /** From now on, what a paused terminal does not take waits in memory. */
  neverBlockOnOutput?(): void;
}

export const EXIT = { ok: 0, refused: 1, usage: 2, unavailable: 3, interrupted: 130 } as const;

export type ExitCode = (typeof EXIT)[keyof typeof EXIT];
