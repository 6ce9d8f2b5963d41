import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { test } from 'vitest';

export function findProgram(name) {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
}

/** `test`, skipped with a message where a program is missing. Under CI a missing program fails instead. */
export function testWith(...names) {
  return testUnlessMissing(names.filter((name) => !findProgram(name)).join(', '));
}

export function testUnlessMissing(missing) {
  if (!missing) return test;
  return (title, ..._rest) =>
    test(title, ({ skip }) => {
      if (process.env.ROLCHAT_TEST_REQUIRE_ALL) throw new Error(`${missing} must be installed`);
      console.warn(`Skipped "${title}": ${missing} is not installed.`);
      skip(`${missing} is not installed`);
    });
}
