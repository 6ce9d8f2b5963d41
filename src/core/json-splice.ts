import type { JsonNode } from './json-tree.ts';
import { childOf, parseJsonTree } from './json-tree.ts';
import { utf8OrUndefined } from './text.ts';

function spanOf(node: JsonNode): [start: number, end: number] {
  return node.kind === 'scalar'
    ? [node.offset, node.offset + node.source.length]
    : [node.offset ?? 0, node.end ?? 0];
}

/** Puts JSON text at a path, making objects on the way, and changes nothing else. `undefined` where there is no room for it. */
export function spliceJson(text: string, path: readonly string[], source: string): string | undefined {
  const nested = (keys: readonly string[]): string =>
    keys.reduceRight((inner, key) => `{${JSON.stringify(key)}:${inner}}`, source);
  let node = parseJsonTree(text);
  for (const [depth, key] of path.entries()) {
    const child = childOf(node, key);
    if (!child && node && node.kind !== 'scalar') {
      const last = node.kind === 'object' ? node.members.at(-1)?.value : node.items.at(-1);
      if (node.kind === 'array' && key !== String(node.items.length)) return undefined;
      const added =
        node.kind === 'object' ? nested(path.slice(depth)).slice(1, -1) : nested(path.slice(depth + 1));
      const at = last ? spanOf(last)[1] : spanOf(node)[0] + 1;
      return text.slice(0, at) + (last ? ',' : '') + added + text.slice(at);
    }
    node = child;
  }
  return node && text.slice(0, spanOf(node)[0]) + source + text.slice(spanOf(node)[1]);
}

/** A body that has no room for the value comes back as it is. */
export function withJsonValue(body: Buffer, path: readonly string[], value: string | number): Buffer {
  const changed = spliceJson(utf8OrUndefined(body) ?? '', path, JSON.stringify(value));
  return changed === undefined ? body : Buffer.from(changed);
}
