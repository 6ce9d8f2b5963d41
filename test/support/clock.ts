export function manualClock(startMs = 1713615825_000) {
  let nowMs = startMs;
  const advance = (durationMs) => {
    nowMs += durationMs;
  };
  return { now: () => nowMs, advance, sleep: async (durationMs) => advance(durationMs) };
}
