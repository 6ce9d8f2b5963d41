import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { PassThrough } from 'node:stream';
import { Script } from 'node:vm';
import { build } from 'esbuild';
import { bundledLicences } from './licences.js';

const BUNDLE = 'dist/rolchat.js';

/** Large, and needed by few commands, so each is a file of its own. The value is what its `import()` yields. */
const LAZY_LIBRARIES = {
  '@redis/client': "require('@redis/client')",
  undici: "require('undici')",
  ora: "require('ora').default",
  inquirer: "require('inquirer').default",
  // It reads `__filename`, which only a file of its own has.
  'write-file-atomic': "require('write-file-atomic')",
};

const forNode = {
  bundle: true,
  metafile: true,
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'none',
  platform: 'node',
  target: 'node20.19',
  format: 'cjs',
};

const fileOf = (library) => `vendor/${library.replace(/\W+/g, '-').replace(/^-/, '')}.cjs`;

function buildLibrary([name, exported]) {
  const stdin = { contents: `module.exports = ${exported};`, resolveDir: '.' };
  return build({ ...forNode, stdin, outfile: `dist/${fileOf(name)}` });
}

function resolveImports({ onResolve, onLoad }) {
  onResolve({ filter: new RegExp(`^(${Object.keys(LAZY_LIBRARIES).join('|')})$`) }, ({ path }) => ({
    path: `./${fileOf(path)}`,
    external: true,
  }));
  // These load at start-up for features that we do not use: external subcommands, and asynchronous search.
  onResolve({ filter: /^(node:child_process|fs\/promises)$/ }, ({ path, importer }) =>
    /node_modules.(commander|cosmiconfig)\W/.test(importer) ? { path, namespace: 'unused' } : undefined,
  );
  onLoad({ filter: /./, namespace: 'unused' }, () => ({ contents: 'module.exports = {};' }));
}

/** One function of `require` and its own folder, which bin/rolchat.js calls. Modules run when first imported. */
function buildProgram() {
  return build({
    ...forNode,
    entryPoints: ['src/cli/process.ts'],
    outfile: BUNDLE,
    // libsql is native. cosmiconfig names the others in loaders that we never call.
    external: ['libsql', 'typescript', 'import-fresh', 'parse-json'],
    plugins: [{ name: 'start-up', setup: resolveImports }],
    supported: { 'dynamic-import': false },
    define: { 'import.meta.dirname': 'bundleFolder' },
    banner: { js: '(function (require, bundleFolder) { "use strict"; const module = {};' },
    footer: { js: 'return module.exports; })' },
  });
}

/** The page shares formatting code with the program, and uses none of the parts that need Node. */
function dropNodeImports({ onResolve }) {
  onResolve({ filter: /^node:/ }, () => ({ external: true, sideEffects: false }));
}

function buildInspectorPage() {
  const files = ['index.html', 'main.tsx', 'style.css', 'icon.svg'];
  return build({
    entryPoints: files.map((file) => `src/inspector/page/${file}`),
    outdir: 'dist/inspector',
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    metafile: true,
    minify: true,
    legalComments: 'none',
    format: 'esm',
    plugins: [{ name: 'browser', setup: dropNodeImports }],
  });
}

/** esbuild escapes all but regular expressions. A bundle in ASCII can be loaded without decoding it. */
function escapeBeyondAscii() {
  const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  writeFileSync(BUNDLE, readFileSync(BUNDLE, 'utf8').replace(/[\x80-\uffff]/g, escaped));
}

/** V8 compiles a function when it first runs, so the cache is taken after one command has run. */
async function compiledCode() {
  const script = new Script(readFileSync(BUNDLE, 'utf8'));
  const { main } = script.runInThisContext()(createRequire(resolve(BUNDLE)), resolve('dist'));
  const output = new PassThrough().resume();
  const context = { stdout: output, stderr: output, env: {}, cwd: tmpdir(), clock: Date };
  await main(['sign', '--secret', 'warm-up', '--data', '{}'], context);
  return script.createCachedData();
}

rmSync('dist', { recursive: true, force: true });
const builds = await Promise.all([
  buildProgram(),
  buildInspectorPage(),
  ...Object.entries(LAZY_LIBRARIES).map(buildLibrary),
]);
escapeBeyondAscii();
writeFileSync('dist/rolchat.cache', await compiledCode());
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', bundledLicences(builds));
