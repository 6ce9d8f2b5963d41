import { chmodSync, readFileSync } from 'node:fs';
import { delimiter } from 'node:path';
import { expect, test } from 'vitest';
import { isReachable } from '../../src/http/reachable.ts';
import { BIN, launch, project } from '../support/cli.ts';
import { freePort } from '../support/http.ts';
import { testWith } from '../support/programs.ts';

const readme = readFileSync('README.md', 'utf8');
const blocks = (text, language) =>
  [...text.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map(([, block]) => block);

test("the README's output is what demo prints", async () => {
  const steady = (text) => text.replace(/\d\d:\d\d:\d\d|[\d.]+ ms|evt_\w+|\d s old/g, '…');
  expect(steady((await project({}).run('demo')).stdout)).toContain(steady(blocks(readme, 'text')[0]));
});

testWith('sh')("every command of the README's walk-through succeeds, in order", async () => {
  const { folder, env, write } = project({});
  chmodSync(write('rolchat', `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n`), 0o755);
  const [receiver, listener] = [await freePort(), await freePort()];
  const options = {
    cwd: folder,
    env: { ...env, PATH: folder + delimiter + env.PATH, PORT: String(receiver) },
  };
  const onFreePorts = (line) =>
    line
      .replace(/\b(3000|8787)\b/, (port) => (port === '3000' ? receiver : listener))
      .replace('rolchat init', `$& --to ${receiver}`)
      .replace('rolchat listen', `$& --port ${listener}`)
      .replace('sandbox start', '$& --port 0');

  const servers = [];
  let output = '';
  for (const block of blocks(readme.slice(readme.indexOf('## The first ten minutes')), 'sh')) {
    if (block.includes('the receiver is down')) for (const server of servers) await server.stop();
    for (const line of block.trim().split('\n')) {
      const running = launch('sh', ['-c', `exec ${onFreePorts(line)}`], options);
      if (line.includes('a terminal of its own')) {
        servers.push(running);
        await expect
          .poll(() =>
            line.startsWith('node') ? isReachable(`http://localhost:${receiver}`) : running.stdout,
          )
          .toBeTruthy();
      } else {
        const { code, stdout, stderr } = await running.ended;
        expect(code, `${line}\n${stdout}${stderr}`).toBe(0);
        output += stdout;
      }
    }
  }
  expect(output).toContain('#8  connection refused  dead letter');
  await expect.poll(() => servers.at(-1).stdout).toMatch(/^handled evt_/m);
});
