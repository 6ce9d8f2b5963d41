import { execFileSync } from 'node:child_process';
import { median } from './statistics.js';

const RUNS = 41;

export function benchStartUp() {
  // Loading extra certificates slows both sides alike, which would flatter the ratio.
  const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env;
  const timeOf = (args) => {
    const startedAt = performance.now();
    execFileSync(process.execPath, args, { env });
    return performance.now() - startedAt;
  };
  const runs = Array.from({ length: RUNS }, () => ({
    bare: timeOf(['-e', '0']),
    sign: timeOf(['bin/rolchat.js', 'sign', '--secret', 'bench', '-d', '{"id":"evt_1"}']),
  }));
  const bare = median(runs.map((run) => run.bare));
  const sign = median(runs.map((run) => run.sign));
  console.log(`Start-up, medians of ${RUNS} alternating runs`);
  console.log(`  node -e 0     ${bare.toFixed(1)} ms`);
  console.log(`  rolchat sign  ${sign.toFixed(1)} ms  ${(sign / bare).toFixed(2)} times`);
}
