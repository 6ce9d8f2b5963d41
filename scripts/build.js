import { execFile } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { promisify } from 'node:util';
import { build } from 'esbuild';

/**
 * Our own source only. In one CommonJS file, each command's modules and libraries load when it is named.
 * ES module chunks start slower: importing a built-in module loads all that it would have loaded lazily.
 */
function buildProgram() {
  return build({
    entryPoints: ['src/cli/process.ts'],
    outfile: 'dist/cli.cjs',
    bundle: true,
    packages: 'external',
    sourcemap: true,
    sourcesContent: false,
    platform: 'node',
    target: 'node20.19',
    format: 'cjs',
    // Node reads the whole file at each start. The source map keeps --debug readable.
    minifyWhitespace: true,
    define: { 'import.meta.url': '__filename' },
  });
}

/** One file for each import path. What they share is in one chunk, so that there is one copy of it in an app. */
function buildLibrary() {
  const { exports } = JSON.parse(readFileSync('package.json', 'utf8'));
  const outputs = Object.values(exports).flatMap((entry) => entry.default ?? []);
  return build({
    entryPoints: outputs.map((path) => path.replace('dist', 'src').replace(/js$/, 'ts')),
    outdir: 'dist/library',
    bundle: true,
    splitting: true,
    packages: 'external',
    sourcemap: true,
    sourcesContent: false,
    platform: 'node',
    target: 'node20.19',
    format: 'esm',
  });
}

const writeDeclarations = () =>
  promisify(execFile)(process.execPath, ['node_modules/typescript/bin/tsc', '-p', 'tsconfig.library.json']);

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
    minify: true,
    banner: { js: `/*! Preact\n${readFileSync('node_modules/preact/LICENSE', 'utf8')}*/` },
    format: 'esm',
    plugins: [{ name: 'browser', setup: dropNodeImports }],
  });
}

rmSync('dist', { recursive: true, force: true });
await Promise.all([buildProgram(), buildLibrary(), writeDeclarations(), buildInspectorPage()]);
