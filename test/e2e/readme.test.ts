import { chmodSync, readFileSync } from 'node:fs';
import { delimiter } from 'node:path';
import { expect } from 'vitest';
import { BIN, launch, project } from '../support/cli.ts';
import { app, freePort } from '../support/http.ts';
import { testWith } from '../support/programs.ts';

const readme = readFileSync('README.md', 'utf8');
const blocks = (text, language) =>
  [...text.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map(([, block]) => block);
const steady = (text) => text.replace(/\d\d:\d\d:\d\d|[\d.]+ ms|evt_\w+/g, '…');

testWith('sh', 'npm')(
  "every command of the README's jobs succeeds, and listen prints what it shows",
  async () => {
    const [target, api] = [
      await app(),
      await app((_request, response) => void response.end(`{"secret":"${'n'.repeat(86)}"}`)),
    ];
    const { folder, env, write } = project({}, { 'package.json': '{"scripts":{"start":"node app.mjs"}}' });
    write('app.mjs', readFileSync('examples/node/receiver.mjs'));
    write('.env', `ROLCHAT_API_URL=${api.url}\nROLCHAT_API_TOKEN=token\nROLCHAT_PLUGIN_ID=7\n`);
    chmodSync(write('rolchat', `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n`), 0o755);
    const [spare, listener] = [await freePort(), await freePort()];
    const onFreePorts = (line) =>
      line
        .replace(/ +#.*/, '')
        .replace('--forward-to 3000', `--forward-to ${target.port} --port ${listener}`)
        .replace('check 3000', `check ${spare}`)
        .replace('8787', listener)
        // Stands in for the answer that a person would give at a terminal.
        .replace(/(secret rotate|dlq replay).*/, '$& --yes');

    const outputs = [];
    for (const line of blocks(readme.slice(readme.indexOf('## See what')), 'sh')
      .join('')
      .trim()
      .split('\n')) {
      const running = launch('sh', ['-c', `exec ${onFreePorts(line)}`], {
        cwd: folder,
        env: { ...env, PATH: folder + delimiter + env.PATH },
      });
      outputs.push(running);
      if (line.includes('a terminal of its own')) await expect.poll(() => running.stdout).toBeTruthy();
      else expect((await running.ended).code, `${line}\n${running.stdout}${running.stderr}`).toBe(0);
    }
    expect(steady(outputs[1].stdout)).toContain(steady(blocks(readme, 'text')[0]));
    expect(api.requests).toHaveLength(3);
  },
);
