import { describe, expect, test } from 'vitest';
import { launch, project } from '../support/cli.ts';
import { testWith } from '../support/programs.ts';

/** What is typed, and the line after one Tab. The folder holds capture.http. */
const CASES = [
  ['rolchat lis', 'rolchat listen'],
  ['rolchat help ver', 'rolchat help verify'],
  ['rolchat history rep', 'rolchat history replay'],
  ['rolchat sandbox endpoint pi', 'rolchat sandbox endpoint ping'],
  ['rolchat --profile listen hist', 'rolchat --profile listen history'],
  ['rolchat listen --forward-h', 'rolchat listen --forward-header'],
  ['rolchat sandbox endpoint add --gr', 'rolchat sandbox endpoint add --group'],
  ['rolchat dlq list --state-', 'rolchat dlq list --state-dir'],
  ['rolchat listen --provider twil', 'rolchat listen --provider twilio'],
  ['rolchat listen --provider=twil', 'rolchat listen --provider=twilio'],
  [
    'rolchat trigger --to 3000 --retry conversation.c',
    'rolchat trigger --to 3000 --retry conversation.created',
  ],
  ['rolchat listen -e user.ba', 'rolchat listen -e user.banned'],
  ['rolchat listen --events push,user.ba', 'rolchat listen --events push,user.banned'],
  ['rolchat history list --type spam', 'rolchat history list --type spam.detected'],
  ['rolchat verify capt', 'rolchat verify capture.http'],
  ['rolchat listen --secret-file capt', 'rolchat listen --secret-file capture.http'],
  ['rolchat listen --secret-file=capt', 'rolchat listen --secret-file=capture.http'],
  ['rolchat listen --port capt', 'rolchat listen --port capt'],
  ['rolchat sandbox emit --provider twi', 'rolchat sandbox emit --provider twi'],
];

const TYPED = CASES.map(([typed]) => typed);
const COMPLETED = CASES.map(([, completed]) => completed);

async function install(shell, name) {
  const { run, write, folder, env } = project();
  write(name, (await run(`completion ${shell}`)).stdout);
  write('capture.http', '');
  return { write, cwd: folder, env: { ...env, TERM: 'xterm', LANG: 'C.UTF-8' } };
}

// Bash and zsh complete only on a terminal, which zsh's zpty provides. Here rolchat records its words.
const TYPIST = String.raw`
zmodload zsh/zpty
zpty shell $1
zpty -w shell 'source ./set-up; rolchat() { echo "rolchat $*" >> lines; echo "$((6*7))done"; }; rolchat; rm lines; echo "$((6*7))ready"'
zpty -r shell seen '*42ready*'
for line in "$@[2,-1]"; do
  zpty -w shell "$line"$'\t'
  zpty -r shell seen '*42done*'
done
zpty -d shell
cat lines`;

async function pressTab(shell, setUp, { write, ...where }) {
  write('set-up', setUp);
  const { stdout } = await launch('zsh', ['-fc', TYPIST, 'typist', shell, ...TYPED], where).ended;
  return stdout.trimEnd().split('\n');
}

describe('Tab completes commands, flags, choices, event types and files', () => {
  testWith('bash', 'zsh')('in bash', async () => {
    const home = await install('bash', 'script');
    expect(await pressTab('bash --norc -i', 'source ./script', home)).toEqual(COMPLETED);
  });

  testWith('zsh')('in zsh, from $fpath', async () => {
    const setUp = 'fpath=($PWD $fpath); autoload compinit; compinit -u -D';
    expect(await pressTab('zsh -fi', setUp, await install('zsh', '_rolchat'))).toEqual(COMPLETED);
  });

  testWith('zsh')('in zsh, sourced', async () => {
    const setUp = 'autoload compinit; compinit -u -D; source ./script';
    expect(await pressTab('zsh -fi', setUp, await install('zsh', 'script'))).toEqual(COMPLETED);
  });

  testWith('fish')('in fish', async () => {
    const { cwd, env } = await install('fish', 'script');
    const ask = 'source script; for line in $argv; echo (complete -C $line | string split -f1 \\t); end';
    const { stdout, stderr } = await launch('fish', ['--no-config', '-c', ask, ...TYPED], { cwd, env }).ended;
    const offers = stdout.split('\n');
    expect(stderr).toBe('');
    expect(TYPED.map((typed, index) => typed.replace(/\S+$/, offers[index] || '$&'))).toEqual(COMPLETED);
  });
});

test('an unknown shell is refused, with the known ones', async () => {
  const { code, stdout, stderr } = await project().run('completion bsh');
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
  expect(stderr).toContain('Did you mean "bash"? It takes bash, zsh, fish or powershell.');
});
