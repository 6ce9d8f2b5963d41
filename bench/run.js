import { cpus, totalmem } from 'node:os';
import { benchStartUp } from './start-up.js';
import { benchThroughput } from './throughput.js';

console.log(
  `${cpus().length} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.version}\n`,
);
benchStartUp();
await benchThroughput();
