import { parseJson, textAt } from '../../../core/json.ts';
import { maskUrl } from '../../../core/mask.ts';
import type { Provider } from '../../../providers/provider.ts';
import type { Cli } from '../../command.ts';
import type { Context } from '../../context.ts';
import { commandWord } from '../../render/command-line.ts';
import { checkWords, textOf, USUAL_START } from './plan.ts';
import type { Answers } from './questions.ts';

function dependsOnRolchat(context: Context): boolean {
  const manifest = parseJson(textOf(context, 'package.json'));
  return ['devDependencies', 'dependencies'].some((kind) => textAt(manifest, [kind, 'rolchat']));
}

/** `root` is the way from here to the project's root, where a starter is. */
export function firstCommand(provider: Provider, answers: Answers, root: string): string {
  if (!answers.receiver) return `rolchat trigger ${Object.keys(provider.samples)[0]}`;
  const check = checkWords(answers)
    .map((word) => commandWord(word))
    .join(' ');
  return root === '.' ? check : `cd ${commandWord(root)} && ${check}`;
}

/** What `init` could not do itself, then the command to run. */
export function printNextSteps({ terminal, context }: Cli, answers: Answers, next: string): void {
  const { secretIn, ci, receiver, target } = answers;
  if (secretIn === 'env')
    terminal.note('Set ROLCHAT_WEBHOOK_SECRET; "rolchat secret generate" makes one for local work.');
  if (ci && !receiver)
    terminal.note(
      `The workflow starts your receiver with "${USUAL_START}". Edit it if yours starts otherwise.`,
    );
  if (ci && !dependsOnRolchat(context))
    terminal.suggest(
      'The workflow needs rolchat as a dev dependency. Add it, and commit the lockfile:',
      'npm install --save-dev <the git URL of rolchat, or its tarball>',
    );
  terminal.suggest(
    receiver
      ? `Next, this starts the receiver at ${maskUrl(target)} and tests it:`
      : `Next, with your receiver running at ${maskUrl(target)}:`,
    next,
  );
}
