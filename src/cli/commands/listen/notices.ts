import { MINUTE } from '../../../core/clock.ts';
import type { Cli } from '../../command.ts';

const MAX_A_MINUTE = 20;

/** Strangers can cause these, so each is said once a minute at most, and only so many in all. */
export function sparingly({ context: { clock } }: Cli, say: (text: string) => void): (text: string) => void {
  const said = new Set<string>();
  let sinceMs = clock.now();
  return (text) => {
    if (clock.now() - sinceMs > MINUTE) {
      said.clear();
      sinceMs = clock.now();
    }
    if (said.size >= MAX_A_MINUTE || said.has(text)) return;
    said.add(text);
    say(text);
  };
}
