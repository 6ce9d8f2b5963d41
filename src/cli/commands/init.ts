import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, unavailableFailure, usageFailure } from '../../core/errors.ts';
import { OWNER_ONLY } from '../../storage/private-files.ts';
import { type Cli, defineCommand } from '../command.ts';
import { EXIT } from '../context.ts';
import { CONFIG_FILE, checkCommand, type PlannedFile, planFiles, SECRET_FILES } from '../init/plan.ts';
import { askQuestions, initFlags } from '../init/questions.ts';
import { isAgreed } from '../prompts.ts';
import { providerNamed } from '../provider.ts';

type Action = 'created' | 'added to' | 'replaced' | 'kept';

async function actionFor(
  cli: Cli,
  { path, content, isAddition }: PlannedFile,
  force: boolean,
): Promise<Action> {
  const whole = join(cli.context.cwd, path);
  if (!existsSync(whole)) return 'created';
  if (isAddition) return 'added to';
  if (readFileSync(whole, 'utf8') === content) return 'kept';
  return force ||
    (await isAgreed(cli, `${path} exists. Replace it?`, '--force to replace it, or move it away'))
    ? 'replaced'
    : 'kept';
}

function write({ context }: Cli, { path, content, isAddition, isPrivate }: PlannedFile): void {
  const whole = join(context.cwd, path);
  try {
    mkdirSync(dirname(whole), { recursive: true });
    if (isPrivate && existsSync(whole)) chmodSync(whole, OWNER_ONLY);
    writeFileSync(whole, content, { flag: isAddition ? 'a' : 'w', mode: isPrivate ? OWNER_ONLY : undefined });
  } catch (error) {
    throw unavailableFailure(
      'unwritable_file',
      `Cannot write ${path}: ${messageOf(error)}`,
      'Check the permissions of this folder.',
      error,
    );
  }
}

function refuseClashes({ config, context }: Cli, secretPath: string | undefined): void {
  if (config && dirname(config.path) === context.cwd && config.path !== join(context.cwd, CONFIG_FILE)) {
    throw usageFailure(
      'config_exists',
      `This folder has its config in ${config.name} already.`,
      'Edit that, or remove it first.',
    );
  }
  // .gitignore has no say over a file that is tracked already.
  if (
    secretPath &&
    spawnSync('git', ['ls-files', '--error-unmatch', secretPath], { cwd: context.cwd, env: context.env })
      .status === 0
  ) {
    throw usageFailure(
      'tracked_secret',
      `${secretPath} is tracked by git, so a secret in it would be committed.`,
      `Run "git rm --cached ${secretPath}", or choose another --secret-in.`,
    );
  }
}

export const init = defineCommand({
  name: 'init',
  summary: 'Set a project up: config, secret, starter receiver and CI',
  flags: initFlags,
  examples: ['rolchat init', 'rolchat init --yes --receiver python --ci'],

  async run(cli, options) {
    const { terminal } = cli;
    const answers = await askQuestions(cli, options);
    const provider = providerNamed(cli, answers.provider);
    refuseClashes(cli, SECRET_FILES[answers.secretIn]);

    // Every question is settled before the first file is touched.
    const plan: { file: PlannedFile; action: Action }[] = [];
    for (const file of await planFiles(cli.context, provider, answers))
      plan.push({ file, action: await actionFor(cli, file, options.force) });
    for (const { file, action } of plan) if (action !== 'kept') write(cli, file);

    const next = answers.receiver
      ? checkCommand(answers)
      : `rolchat trigger ${Object.keys(provider.samples)[0]}`;
    if (cli.json) {
      terminal.json({ files: plan.map(({ file, action }) => ({ path: file.path, action })), next });
      return EXIT.ok;
    }
    terminal.out.print(
      ...plan.map(({ file, action }) => `${terminal.out.paint.green(action.padEnd(9))} ${file.path}`),
    );
    const made = plan.find(({ file }) => file.isPrivate)?.file.path;
    if (made)
      terminal.note(
        `The secret in ${made} is a random one, for local work. Real deliveries need the one that ${provider.name} gives you.`,
      );
    if (answers.secretIn === 'env')
      terminal.note('Set ROLCHAT_WEBHOOK_SECRET; "rolchat secret generate" makes one for local work.');
    terminal.suggest(
      answers.receiver ? 'Next, start the receiver and test it:' : 'Next, with your receiver running:',
      next,
    );
    return EXIT.ok;
  },
});
