const MAX_TURNS = 8;

let wave: Promise<void> | undefined;
let joined = 0;

/**
 * Resolves once a turn of the event loop has brought no more requests, for all who have asked by then.
 * Requests that go on together share one commit and its queries, and their answers wake the sender once.
 * A lone request waits only for two turns, which is microseconds.
 */
export function nextWave(): Promise<void> {
  joined += 1;
  wave ??= new Promise((resolve) => {
    function look(turns: number, joinedBefore: number): void {
      if (joined > joinedBefore && turns < MAX_TURNS) setImmediate(look, turns + 1, joined);
      else {
        wave = undefined;
        joined = 0;
        resolve();
      }
    }
    setImmediate(look, 1, 0);
  });
  return wave;
}
