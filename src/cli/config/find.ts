import { readFileSync, statSync } from 'node:fs';
import { basename } from 'node:path';
// `cosmiconfig()` itself runs any `.config/config.js` in the working folder, whatever it is told.
import { ExplorerSync } from 'cosmiconfig/dist/ExplorerSync.js';
import { loadYaml } from 'cosmiconfig/dist/loaders.js';
import type { CosmiconfigResult, LoaderSync } from 'cosmiconfig/dist/types.js';
import { codeOf, Failure, messageOf, usageFailure } from '../../core/errors.ts';
import { decodeText, MAX_TEXT_BYTES } from '../files.ts';

const SEARCH_PLACES = ['.rolchatrc', '.rolchatrc.json', '.rolchatrc.yaml', '.rolchatrc.yml', 'package.json'];

function dataLoader(format: 'JSON' | 'YAML'): LoaderSync {
  return (path) => {
    if (statSync(path).size > MAX_TEXT_BYTES)
      throw usageFailure('invalid_config', `${path} is over 1 MB.`, 'Check that it is the right file.');
    const text = decodeText(readFileSync(path), path);
    // Someone else's package.json is not ours to complain about.
    if (basename(path) === 'package.json' && !text.includes('"rolchat"')) return null;
    try {
      return format === 'JSON' ? JSON.parse(text) : loadYaml(path, text);
    } catch (error) {
      // Both parsers quote the file around the mistake, which might show a secret.
      const problem = messageOf(error)
        .replace(/^YAML Error.*\n/, '')
        .replace(/(\n|, (\.\.\.)?").*/s, '');
      throw usageFailure(
        'invalid_config',
        `${path} is not valid ${format}: ${problem}`,
        'Mend it, or name another file with --config.',
      );
    }
  };
}

/** Reads the named file, or searches from `cwd` up to the project's root. Only data is ever loaded. */
export function findConfigFile(cwd: string, path: string | undefined): CosmiconfigResult {
  const explorer = new ExplorerSync({
    moduleName: 'rolchat',
    searchPlaces: SEARCH_PLACES,
    searchStrategy: 'project',
    loaders: {
      '.json': dataLoader('JSON'),
      '.yaml': dataLoader('YAML'),
      '.yml': dataLoader('YAML'),
      noExt: dataLoader('YAML'),
    },
    ignoreEmptySearchPlaces: true,
    cache: false,
    transform: (result) => result,
    metaConfigFilePath: null,
    mergeImportArrays: false,
    mergeSearchPlaces: false,
  });
  try {
    return path === undefined ? explorer.search(cwd) : explorer.load(path);
  } catch (error) {
    if (error instanceof Failure) throw error;
    const problem = codeOf(error) === 'ENOENT' ? 'there is no such file' : messageOf(error);
    throw usageFailure(
      'invalid_config',
      `Cannot read the config ${path ?? 'file'}: ${problem}`,
      'Its name must end in .json, .yaml or .yml, or have no extension.',
      error,
    );
  }
}
