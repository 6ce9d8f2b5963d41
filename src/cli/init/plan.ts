import { existsSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { shellWord } from '../../http/curl.ts';
import type { Provider } from '../../providers/provider.ts';
import { SANDBOX_ENV_FILE } from '../api/save-secret.ts';
import type { Context } from '../context.ts';
import { readText } from '../files.ts';
import { wouldBeCommitted } from '../git.ts';
import { parseDotenv, SECRET_VARIABLE } from '../secrets/variables.ts';
import type { Answers } from './questions.ts';
import { exampleText, packageFile, STARTERS } from './starters.ts';

export const CONFIG_FILE = '.rolchatrc.json';
export const USUAL_START = 'npm start';
export const SECRET_FILES = { dotenv: '.env', file: '.rolchat-secret', env: undefined } as const;

export interface PlannedFile {
  readonly path: string;
  readonly content: string;
  /** Added to the end of the file, whatever it holds already. */
  readonly isAddition?: true;
  readonly isPrivate?: true;
}

function configFile(
  { cwd }: Context,
  { provider, target, secretIn, apiUrl, pluginId }: Answers,
): PlannedFile {
  // A path out of the project would be true on this machine only.
  const schema = relative(cwd, packageFile('config.schema.json')).replaceAll(sep, '/');
  const config = {
    $schema: schema.startsWith('node_modules/') ? `./${schema}` : undefined,
    provider,
    target,
    ...{ dotenv: { dotenv: SECRET_FILES.dotenv }, file: { secretFile: SECRET_FILES.file }, env: {} }[
      secretIn
    ],
    apiUrl,
    pluginId,
  };
  return { path: CONFIG_FILE, content: `${JSON.stringify(config, undefined, 2)}\n` };
}

/** Empty for a file that is not there. */
export async function textOf(context: Context, path: string): Promise<string> {
  return existsSync(join(context.cwd, path)) ? readText(context, path) : '';
}

function addedLines(path: string, existing: string, lines: readonly string[]): PlannedFile {
  const lineEnd = existing.includes('\r\n') ? '\r\n' : '\n';
  const start = existing === '' || existing.endsWith('\n') ? '' : lineEnd;
  return { path, isAddition: true, content: start + lines.join(lineEnd) + lineEnd };
}

async function ignoreRules(context: Context, { secretIn, ci }: Answers): Promise<PlannedFile[]> {
  const existing = await textOf(context, '.gitignore');
  const rules = existing.split(/\r?\n/).map((line) => line.trimEnd().replace(/^\//, ''));
  const wanted = [SECRET_FILES[secretIn] ?? [], SANDBOX_ENV_FILE, ci ? 'node_modules/' : []].flat();
  // A rule with a final slash covers only a folder, and a later rule may undo it, which git knows best.
  const isListed = (path: string): boolean => rules.some((rule) => path === rule || path === `${rule}/`);
  const missing = wanted.filter((path) => !isListed(path) || wouldBeCommitted(context, path));
  return missing.length > 0 ? [addedLines('.gitignore', existing, missing)] : [];
}

async function secretFile(
  context: Context,
  provider: Provider,
  { secretIn }: Answers,
): Promise<PlannedFile[]> {
  const path = SECRET_FILES[secretIn];
  if (path === undefined) return [];
  const existing = await textOf(context, path);
  const hasSecret =
    secretIn === 'file'
      ? existing.trim() !== ''
      : (await parseDotenv(existing))[SECRET_VARIABLE] !== undefined;
  const line = (secretIn === 'file' ? '' : `${SECRET_VARIABLE}=`) + provider.secret.generate();
  return hasSecret ? [] : [{ ...addedLines(path, existing, [line]), isPrivate: true }];
}

/** The target and the provider come from the config. */
export function checkCommand({ receiver }: Answers): string {
  return `rolchat check --run ${shellWord(receiver ? STARTERS[receiver].command : USUAL_START)}`;
}

function workflowFile(answers: Answers): PlannedFile {
  const head = '# The project needs rolchat among its dev dependencies, for `npm ci` to install it.\n';
  const content = exampleText('github-actions.yml')
    .replace(/^(#.*\n)+/, head)
    .replace(/rolchat check .* --junit/, () => `${checkCommand(answers)} --junit`);
  return { path: '.github/workflows/webhooks.yml', content };
}

export async function planFiles(
  context: Context,
  provider: Provider,
  answers: Answers,
): Promise<PlannedFile[]> {
  const { receiver, ci } = answers;
  return [
    configFile(context, answers),
    // Before the secret, which is then never there without its rule.
    ...(await ignoreRules(context, answers)),
    ...(await secretFile(context, provider, answers)),
    ...(receiver
      ? [{ path: STARTERS[receiver].file, content: exampleText(receiver, STARTERS[receiver].file) }]
      : []),
    ...(ci ? [workflowFile(answers)] : []),
  ];
}
