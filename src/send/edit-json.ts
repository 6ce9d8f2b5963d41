import { type Failure, usageFailure } from '../core/errors.ts';
import {
  childOf,
  type JsonNode,
  jsonString,
  keyOf,
  MAX_JSON_DEPTH,
  parseJsonTree,
} from '../core/json-tree.ts';
import { didYouMean } from '../core/suggest.ts';
import { count } from '../core/units.ts';

export function splitPath(path: string): string[] {
  const keys = path
    .replace(/^\$\./, '')
    .replace(/\[\*?\]/g, '.*')
    .replace(/\[(\d+)\]/g, '.$1')
    .replace(/^\.(?=\d)/, '')
    .split('.');
  if (keys.includes('') || keys.length > MAX_JSON_DEPTH) {
    throw usageFailure(
      'invalid_path',
      `"${path}" is not a path.`,
      'Write it as data.contact.name or data.items[0].',
    );
  }
  return keys;
}

function keysOf(node: JsonNode): string[] {
  return node.kind === 'object' ? node.members.map(keyOf) : [];
}

function noSuchField(action: string, parent: JsonNode, parentKeys: string[], key: string): Failure {
  const where = parentKeys.join('.') || 'the event';
  const hints = {
    object: `${didYouMean(key, keysOf(parent))}It has: ${keysOf(parent).join(', ') || 'no fields'}.`,
    array: `It is a list of ${count(parent.kind === 'array' ? parent.items.length : 0, 'item')}, counted from 0.`,
    scalar: `It is a single value. Replace it whole, as in '${where}={"${key}":1}'.`,
  };
  return usageFailure('invalid_path', `Cannot ${action}: ${where} has no "${key}".`, hints[parent.kind]);
}

/** JSON where the text is JSON, else the text itself. */
export function readValue(text: string): JsonNode {
  const value = parseJsonTree(text);
  if (value) return value;
  if (!/^\s*[[{]/.test(text)) return jsonString(text);
  throw usageFailure(
    'invalid_json',
    `The value ${text} starts like JSON, but is not JSON (or is nested over ${MAX_JSON_DEPTH} deep).`,
    'Mend it, or put it in double quotes to send it as text.',
  );
}

/** Sets a field, making missing objects on the way. Returns a note when the field is new, as it may be a typo. */
export function setField(root: JsonNode, path: string, value: JsonNode): string | undefined {
  const keys = splitPath(path);
  let parent = root;
  let note: string | undefined;
  for (const [depth, key] of keys.entries()) {
    const existing = childOf(parent, key);
    const child: JsonNode = depth === keys.length - 1 ? value : (existing ?? { kind: 'object', members: [] });
    if (parent.kind === 'object') {
      if (!existing)
        note ??= `Added ${path}, which the sample lacks. ${didYouMean(key, keysOf(parent))}`.trim();
      const member = parent.members.findLast((candidate) => keyOf(candidate) === key);
      if (member) member.value = child;
      else parent.members.push({ key: jsonString(key), value: child });
    } else if (parent.kind === 'array' && /^\d+$/.test(key) && Number(key) <= parent.items.length) {
      parent.items[Number(key)] = child;
    } else throw noSuchField(`set ${path}`, parent, keys.slice(0, depth), key);
    parent = child;
  }
  return note;
}

export function removeField(root: JsonNode, path: string): void {
  const keys = splitPath(path);
  let parent = root;
  for (const [depth, key] of keys.entries()) {
    const child = childOf(parent, key);
    if (!child) throw noSuchField(`remove ${path}`, parent, keys.slice(0, depth), key);
    if (depth < keys.length - 1) parent = child;
    else if (parent.kind === 'array') parent.items.splice(Number(key), 1);
    else if (parent.kind === 'object')
      parent.members = parent.members.filter((member) => keyOf(member) !== key);
  }
}
