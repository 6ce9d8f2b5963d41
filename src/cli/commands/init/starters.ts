import { readFileSync } from 'node:fs';
import { packageFile } from '../../../core/package.ts';

/** `check --run` tells the receiver its port in PORT. */
export const STARTERS = {
  node: { file: 'receiver.mjs', command: 'node receiver.mjs' },
  python: { file: 'receiver.py', command: 'python3 receiver.py' },
  go: { file: 'receiver.go', command: 'go run receiver.go' },
  ruby: { file: 'receiver.rb', command: 'ruby receiver.rb' },
  php: { file: 'receiver.php', command: 'php -S 127.0.0.1:$PORT receiver.php' },
} as const;

export type StarterLanguage = keyof typeof STARTERS;

export function exampleText(...path: string[]): string {
  return readFileSync(packageFile('examples', ...path), 'utf8');
}
