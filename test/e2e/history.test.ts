import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { launch, project, SECRET } from '../support/cli.ts';
import { app, delivery, hexHmac, post } from '../support/http.ts';
import { testWith } from '../support/programs.ts';

async function listening(flags = '') {
  const here = project();
  const listener = await here.listen(flags);
  const json = async (command, options) => (await here.run(`history ${command} --json`, options)).json;
  const ids = async (filter = '') =>
    (await json(`list --limit 999 ${filter}`)).deliveries.map(({ id }) => id);
  return { ...here, listener, json, ids, receive: (changes) => post(listener.url, delivery(changes)) };
}

const stored = (stateDir) =>
  readdirSync(stateDir)
    .map((name) => readFileSync(join(stateDir, name), 'latin1'))
    .join('');
const isSigned = ({ headers, body }) =>
  headers['x-rolchat-signature'] === `sha256=${hexHmac(SECRET, `${headers['x-rolchat-timestamp']}.`, body)}`;

test('lists by outcome, type and time, shows one, and clears', async () => {
  const { receive, ids, json, run, listener, stateDir } = await listening();
  await receive({ id: 'evt_1', type: 'user.left' });
  await receive({ type: 'spam.only-in-history' });
  await receive({ secret: `${SECRET}\n` });
  await listener.deliveries(3);
  expect([
    await ids(),
    await ids('--outcome rejected'),
    await ids('--type user.*'),
    await ids('--since 1h --until -30m'),
  ]).toEqual([['dlv_3', 'dlv_2', 'dlv_1'], ['dlv_3'], ['dlv_1'], []]);
  expect((await run('history show latest')).stdout).toMatch(
    /with a newline after it.*X-RolChat-Nonce.*"conversation.created"/s,
  );

  expect([(await run('history clear')).code, (await json('clear --yes')).cleared, await ids()]).toEqual([
    2,
    3,
    [],
  ]);
  expect(stored(stateDir)).not.toContain('only-in-history');
  await receive({ id: 'evt_1' });
  expect((await json('list')).deliveries).toMatchObject([{ id: 'dlv_4', outcome: 'duplicate' }]);
});

testWith('curl', 'sh')('each export gives back the same request', async () => {
  const { receive, run, listener } = await listening();
  await receive({ body: Buffer.from([0xff, 0, 10]) });
  for (const format of ['http', 'har']) {
    expect(
      (await run('verify', { input: (await run(`history export latest --format ${format}`)).bytes })).code,
    ).toBe(0);
  }
  await launch('sh', [], { input: (await run('history export dlv_1 --format curl')).stdout }).ended;
  expect((await listener.deliveries(2))[1].status).toBe(409);
});

test('replay signs the same bytes anew; --as-is, --new-id and --edit do as they say', async () => {
  const { url, requests } = await app();
  const { run, listener, write } = await listening();
  const original = delivery({ id: 'evt_1', body: '{"ref":"evt_1", "id" : "evt_1","n":1.0}' });
  await post(listener.url, original);
  const editor = write(
    'editor.cjs',
    "const fs = require('fs'); fs.writeFileSync(process.argv[2], fs.readFileSync(process.argv[2], 'utf8').replace('1.0', '2.0'))",
  );
  for (const flag of ['', '--as-is', '--new-id', '--edit'])
    await run(`history replay 1 --to ${url} ${flag}`, {
      env: { EDITOR: `"${process.execPath}" "${editor}"` },
    });

  const [fresh, asIs, renamed, edited] = requests;
  expect(requests.map(isSigned)).toEqual([true, true, true, true]);
  expect(
    [fresh, asIs].map(({ headers }) => headers['x-rolchat-nonce'] === original.headers['X-RolChat-Nonce']),
  ).toEqual([false, true]);
  expect([fresh, renamed, edited].map(({ body }) => body.toString())).toEqual([
    original.body,
    `{"ref":"evt_1", "id" : "${renamed.headers['x-rolchat-event-id']}","n":1.0}`,
    original.body.replace('1.0', '2.0'),
  ]);
  expect(renamed.headers['x-rolchat-event-id']).not.toBe('evt_1');
});

test.each([
  ['through the listener', false],
  ['straight to the app', true],
])('--failed recovers each event once, oldest first, %s', async (_name, isDirect) => {
  let status = 500;
  const { url, requests } = await app(() => status);
  const { receive, json } = await listening(`-f ${url}`);
  for (const id of ['evt_a', 'evt_b', 'evt_c', 'evt_a']) await receive({ id });
  await receive({ id: 'evt_forged', secret: 'other' });
  status = 200;
  await receive({ id: 'evt_b' });
  requests.length = 0;
  for (const _ of [1, 2])
    expect((await json(`replay --failed --since 2h ${isDirect ? `--to ${url}` : ''}`)).ok).toBe(true);
  expect(requests.map(({ body }) => JSON.parse(body).id)).toEqual(['evt_a', 'evt_c']);
});

test('--failed says that it left rejected deliveries out, and a replay names the stopped listener', async () => {
  const { receive, run, listener } = await listening();
  await receive();
  expect((await run('history replay --failed')).stderr).toBe('');
  await receive({ secret: 'other' });
  await listener.stop();
  expect((await run('history replay --failed --type a.b')).stderr).toContain('Left out: 1 delivery');
  expect((await run('history replay --failed --until 1h')).stderr).toBe('');
  expect(await run('history replay 1')).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('Start "rolchat listen"'),
  });
});

test('a rejected request is signed only alone, and only when asked', async () => {
  const { url, requests } = await app();
  const { receive, run } = await listening();
  await receive();
  await receive({ secret: 'other' });
  const replay = async (words) => (await run(`history replay ${words} --to ${url}`)).code;
  expect([
    await replay('2'),
    await replay('1 2'),
    await replay('1 2 --sign-rejected'),
    requests.length,
  ]).toEqual([2, 2, 2, 0]);
  expect([await replay('2 --sign-rejected'), isSigned(requests[0])]).toEqual([0, true]);
});

test.each(['', '--public-url https://hooks.example.com/sms'])(
  'a Twilio delivery replays to its listener %s',
  async (flag) => {
    const { run, listener } = await listening(`--provider twilio ${flag}`);
    await run(
      `trigger message.received --provider twilio --to localhost:${new URL(listener.url).port}/in/?a=1 ${flag}`,
    );
    expect((await run('history replay 1 --new-id')).code).toBe(0);
    expect((await run('history replay 1 --as-is')).stdout).toContain('duplicate');
  },
);

test('credentials are masked before they are stored', async () => {
  const { listener, stateDir, run } = await listening();
  await post(
    `${listener.url}?token=hunter2`,
    delivery({ headers: { Authorization: 'Bearer hunter2', Cookie: 'a=hunter2', 'X-Api-Key': 'hunter2' } }),
  );
  expect((await run('history show')).stdout).toContain('Bearer ***');
  expect(stored(stateDir) + listener.stdout).not.toContain('hunter2');
});

test('is bounded by count, bytes and age, and forgeries push out no event', async () => {
  const counted = await listening('--history-count 3');
  for (let sent = 0; sent < 25; sent += 1) await counted.receive(sent < 5 ? {} : { timestamp: 1 });
  await expect.poll(() => counted.ids()).toEqual(['dlv_25', 'dlv_5', 'dlv_4', 'dlv_3']);

  const sized = await listening('--history-size 250kb');
  for (const _ of [1, 2, 3, 4]) await sized.receive({ body: `"${'x'.repeat(100_000)}"` });
  await expect.poll(() => sized.ids()).toEqual(['dlv_4', 'dlv_3']);

  const aged = await listening('--history-age 1ms');
  expect((await aged.receive()).status).toBe(200);
  await expect.poll(() => aged.ids()).toEqual([]);
});
