// cosmiconfig ships this class without its declaration.
declare module 'cosmiconfig/dist/ExplorerSync.js' {
  import type { CosmiconfigResult, OptionsSync } from 'cosmiconfig/dist/types.js';

  export class ExplorerSync {
    constructor(options: Partial<OptionsSync> & { moduleName: string; metaConfigFilePath: null });
    search(from: string): CosmiconfigResult;
    load(path: string): CosmiconfigResult;
  }
}
