import type { Slip } from './draft.ts';

export const USE_RAW_BYTES =
  'Sign and verify the raw bytes of the body, before anything decodes or parses them.';

/** Makes, from the body in hand, another that may be the one that was signed. */
export interface BodyChange extends Slip {
  /** `undefined` where it does not apply. */
  change(body: Buffer): Buffer | string | undefined;
  /** Whether it is plausible after JSON was written again. That many bodies leaves time for few changes. */
  readonly followsJson?: true;
  /** Whether it may bring to light JSON other than the body's own, which is then worth writing again. */
  readonly uncovers?: true;
  /** Whether nothing plausibly happens to the result. */
  readonly isFinal?: true;
}

export type Traits = Pick<BodyChange, 'followsJson' | 'uncovers' | 'isFinal'>;

export const FINAL: Traits = { isFinal: true };

/** `what` finishes "signed …". */
export function bodyChange(
  id: string,
  what: string,
  fix: string,
  change: BodyChange['change'],
  traits?: Traits,
): BodyChange {
  return { id: `body/${id}`, did: `signed ${what}`, fix, change, ...traits };
}

/** Edits bytes with text functions, without decoding them. */
export function onBytes(edit: (latin1: string) => string): (body: Buffer) => Buffer {
  return (body) => Buffer.from(edit(body.toString('latin1')), 'latin1');
}
