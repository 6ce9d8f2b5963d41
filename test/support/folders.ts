import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const manifest = (more = {}) =>
  `${JSON.stringify({ name: 'shop', version: '1.0.0', main: 'index.js', scripts: { test: 'true' }, ...more }, undefined, 2)}\n`;

export const OTHERS_ENV = [
  '# Local settings',
  'DATABASE_URL=postgres://shop:pa#ss@localhost/shop',
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is another tool's expansion.
  'CACHE_URL=${DATABASE_URL}/cache',
  'PRIVATE_KEY="first line\nsecond line"',
  '',
].join('\n');

export const OTHERS_IGNORES = 'dist\n*.log\n';

/** Leaves a file called "ran" if anything runs it. */
const TRAP = "require('node:fs').writeFileSync(require('node:path').join(__dirname, '..', 'ran'), '');\n";

/** Projects as people have them: the files of each, and the folder in it that commands run from. */
export const LIVED_IN = {
  'an Express app with other tools': {
    files: {
      'package.json': manifest({ dependencies: { express: '^5.0.0' }, devDependencies: { biome: '^2.0.0' } }),
      '.git/description': '',
      '.env': OTHERS_ENV,
      '.gitignore': OTHERS_IGNORES,
      '.config/config.js': TRAP,
      'src/routes/index.js': '',
    },
    from: 'src/routes',
  },
  'fresh from npm init': { files: { 'package.json': manifest() } },
  'a CommonJS project': { files: { 'package.json': manifest({ type: 'commonjs' }), 'index.js': '' } },
  'an ES module project': { files: { 'package.json': manifest({ type: 'module' }), 'index.js': '' } },
  'a workspace': {
    files: {
      'package.json': manifest({ workspaces: ['packages/*'] }),
      '.git/description': '',
      'packages/api/package.json': manifest({ name: '@shop/api' }),
      'packages/api/src/hooks/v1/index.js': '',
    },
    root: 'packages/api',
    from: 'packages/api/src/hooks/v1',
  },
  'a Python repository': {
    files: { '.git/description': '', 'requirements.txt': 'flask\n', 'shop/app.py': '' },
    from: 'shop',
  },
  'a path with spaces and other letters': {
    files: { 'Mój sklep (2)/package.json': manifest(), 'Mój sklep (2)/日本 語/index.js': '' },
    root: 'Mój sklep (2)',
    from: 'Mój sklep (2)/日本 語',
  },
  'an empty package.json': { files: { 'package.json': '' } },
  'a package.json with a BOM': { files: { 'package.json': `\ufeff${manifest()}` } },
  'a package.json in a merge conflict': {
    files: {
      'package.json':
        '{\n  "devDependencies": {\n<<<<<<< HEAD\n    "rolchat": "^0.2.0"\n=======\n    "rolchat": "^0.1.0"\n>>>>>>> main\n  }\n}\n',
    },
  },
};

export const USUAL_PROJECT = LIVED_IN['an Express app with other tools'].files;

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}
