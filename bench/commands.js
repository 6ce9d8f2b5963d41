import { spawnSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { freePort } from './load.js';
import { inScratchFolder } from './programs.js';
import { median } from './statistics.js';

const RUNS = 5;
const KB = 1024;

/** Escapes, floats and nesting make each library write it differently, so few tries can be skipped. */
function variedJson(bytes) {
  const item = (index) =>
    `{"sku":"a/${index}","note":"Zażółć <b> & 😀","price":${index}.0,"tags":[],"meta":{"z":null,"a":${index}}}`;
  const items = [];
  for (let size = 0; size < bytes - 150; size += Buffer.byteLength(items.at(-1)) + 1)
    items.push(item(items.length));
  return `{"type":"order.paid","id":"evt_1","items":[${items}]}`;
}

/** No mistake leads to this signature, so the search runs to its end. */
function diagnosis(bytes) {
  const headers = [
    `X-RolChat-Timestamp: ${Math.floor(Date.now() / 1000)}`,
    `X-RolChat-Signature: sha256=${'5a'.repeat(32)}`,
    'X-RolChat-Nonce: nonce_1',
  ];
  return {
    args: ['verify', '--secret', 'bench', '--body', '-', ...headers.flatMap((header) => ['-H', header])],
    input: variedJson(bytes),
    exitCode: 1,
  };
}

function secondsOf({ args, input, exitCode }) {
  const startedAt = performance.now();
  const { status, stderr } = spawnSync(process.execPath, ['bin/rolchat.js', ...args], {
    input,
    env: { PATH: process.env.PATH },
  });
  if (status !== exitCode) throw new Error(`rolchat ${args[0]} exited with ${status}: ${stderr}`);
  return (performance.now() - startedAt) / 1000;
}

export const benchCommands = () => inScratchFolder(timeCommands);

async function timeCommands(scratch) {
  cpSync('examples/node', scratch, { recursive: true });
  const commands = {
    'verify, no cause, 1 KB': diagnosis(KB),
    'verify, no cause, 16 KB': diagnosis(16 * KB),
    'verify, no cause, 5 MB': diagnosis(5 * KB * KB),
    'check --run, Node starter': {
      args: ['check', String(await freePort()), '--run', `node "${scratch}/receiver.mjs"`],
      exitCode: 0,
    },
  };
  console.log(`\nWhole commands, medians of ${RUNS} runs`);
  for (const [name, command] of Object.entries(commands)) {
    const seconds = median(Array.from({ length: RUNS }, () => secondsOf(command)));
    console.log(`  ${name.padEnd(27)}${seconds.toFixed(2)} s`);
  }
}
