import { readFileSync, rmSync } from 'node:fs';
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
    define: { 'import.meta.url': '__filename' },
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
    minify: true,
    banner: { js: `/*! Preact\n${readFileSync('node_modules/preact/LICENSE', 'utf8')}*/` },
    format: 'esm',
    plugins: [{ name: 'browser', setup: dropNodeImports }],
  });
}

rmSync('dist', { recursive: true, force: true });
await Promise.all([buildProgram(), buildInspectorPage()]);
