import { execFileSync } from 'node:child_process';

/** The end-to-end tests drive the bundle, so it must match the source. */
export default function build() {
  execFileSync(process.execPath, ['scripts/build.js'], { stdio: 'inherit' });
}
