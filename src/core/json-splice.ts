import { childOf, type JsonNode, parseJsonTree } from './json-tree.ts';
import { utf8OrUndefined } from './text.ts';

/** Puts a value at a path, and changes no other byte. A body that has no room for it comes back as it is. */
export function withJsonValue(body: Buffer, path: readonly string[], value: string | number): Buffer {
  const text = utf8OrUndefined(body) ?? '';
  const spliced = (at: number, length: number, source: string): Buffer =>
    Buffer.from(text.slice(0, at) + source + text.slice(at + length));
  let node: JsonNode | undefined = parseJsonTree(text);
  for (const [depth, key] of path.entries()) {
    const child = childOf(node, key);
    if (!child && node?.kind === 'object') {
      const member = JSON.stringify(
        path.slice(depth).reduceRight<unknown>((inner, name) => ({ [name]: inner }), value),
      ).slice(1, -1);
      const [first] = node.members;
      if (first) return spliced(first.key.offset, 0, `${member},`);
      return depth === 0 ? spliced(text.indexOf('{') + 1, 0, member) : body;
    }
    node = child;
  }
  return node?.kind === 'scalar' ? spliced(node.offset, node.source.length, JSON.stringify(value)) : body;
}
