import { appendFileSync, existsSync, readFileSync, realpathSync, rmSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf, usageFailure } from '../../core/errors.ts';
import { OWNER_ONLY } from '../../storage/private-files.ts';
import type { VariableSource } from '../config/variables.ts';
import { dotenvReader } from '../config/variables.ts';
import type { Context } from '../context.ts';
import { readText } from '../files.ts';
import { type DotenvChanges, editDotenv } from './edit-dotenv.ts';

/** Follows a symlink. Without a mode, the file keeps its own. */
async function writeAtomically(path: string, content: string | Buffer, mode?: number): Promise<void> {
  const { default: writeFileAtomic } = await import('write-file-atomic');
  writeFileAtomic.sync(path, content, { mode });
}

/** The file that `--save` names. It need not exist. */
export class EnvFile {
  private readonly path: string;

  constructor(
    private readonly context: Context,
    readonly name: string,
  ) {
    this.path = resolve(context.cwd, name);
  }

  async read(): Promise<VariableSource['get']> {
    const exists = existsSync(this.path);
    if (this.name === '-' || (exists && !statSync(this.path).isFile()))
      throw usageFailure(
        'cannot_save',
        `--save needs a regular file, and ${this.name} is not one.`,
        'Name a .env file.',
      );
    return dotenvReader(exists ? await readText(this.context, this.name) : '', this.name);
  }

  /** Does what saving will do, and leaves the content as it was. */
  async proveWritable(): Promise<void> {
    try {
      const existed = existsSync(this.path);
      await writeAtomically(this.path, this.openedContent());
      if (!existed) rmSync(realpathSync(this.path));
    } catch (error) {
      const hint = 'Nothing was sent. Check the folder, its permissions and its free space.';
      throw usageFailure('cannot_save', `Cannot write ${this.name}: ${messageOf(error)}`, hint, error);
    }
  }

  /** Reads the file afresh, and takes no notice of Ctrl-C. */
  async save(changes: DotenvChanges): Promise<void> {
    const text = editDotenv(this.openedContent().toString(), changes);
    const readBack = await dotenvReader(text, this.name);
    if (Object.entries(changes).some(([name, value]) => readBack(name) !== value))
      throw new Error('it would not read back as written');
    await writeAtomically(this.path, text, OWNER_ONLY);
  }

  /** Creates the file first, so that a symlink to nothing yet is followed and not replaced. */
  private openedContent(): Buffer {
    appendFileSync(this.path, '', { mode: OWNER_ONLY });
    return readFileSync(this.path);
  }
}
