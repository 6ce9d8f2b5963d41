import { forwardingUrl, withPathOf } from '../../core/target.ts';
import type { Setting } from './resolve.ts';

/** A target that names no path gets the route's. With no target, the config's listener is meant. */
export function withRoutePath(routePath: string, setting: Setting, port?: string | number): Setting {
  const path = routePath.replace(/\/\*$/, '') || '/';
  const words = setting.origin === 'default' && Number(port) ? [String(port)] : setting.words;
  const urls = words.map((word) => forwardingUrl(word) ?? '');
  return urls.includes('') ? setting : { ...setting, words: urls.map((url) => withPathOf(url, path)) };
}
