import { cpus, totalmem } from 'node:os';
import { benchCommands } from './commands.js';
import { benchStartUp } from './start-up.js';
import { benchThroughput } from './throughput.js';

console.log(
  `${cpus().length} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.version}\n`,
);
benchStartUp();
await benchCommands();
await benchThroughput();
