import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, test } from 'vitest';

function mount(size) {
  const folder = mkdtempSync(join(tmpdir(), 'rolchat-disk-'));
  const isMounted = spawnSync('mount', ['-t', 'tmpfs', '-o', `size=${size}`, 'tmpfs', folder]).status === 0;
  const remove = () => {
    if (isMounted) execFileSync('umount', ['--lazy', folder]);
    rmSync(folder, { recursive: true });
  };
  return { folder, isMounted, remove };
}

/** `test`, given a small disk of its own. It is skipped with a message where this user may not mount one. */
export function testOnDisk(title, size, run) {
  test(title, async ({ skip }) => {
    const { folder, isMounted, remove } = mount(size);
    onTestFinished(remove);
    if (!isMounted) {
      console.warn(`Skipped "${title}": this user may not mount a tmpfs.`);
      skip('this user may not mount a tmpfs');
    }
    const filler = join(folder, 'filler');
    await run({
      folder,
      fill() {
        try {
          writeFileSync(filler, Buffer.alloc(size), { flag: 'a' });
        } catch (error) {
          if (error.code !== 'ENOSPC') throw error;
        }
      },
      free: () => rmSync(filler),
    });
  });
}
