import { parseJson, scalarAt, valueAt } from '../core/json.ts';
import { withJsonValue } from '../core/json-splice.ts';
import type { WireRequest } from '../core/request.ts';
import { HEADER_NAME, header, headerValues, withHeaders } from '../core/request.ts';

/** Where in a request a value stands. */
export type Place =
  | { readonly path: readonly string[] }
  | { readonly name: string; readonly isNumbered: boolean; readonly prefix: string; readonly suffix: string };

/** Takes `Header`, `Header: prefix{}`, `Header-*` or `$.json.path`. */
export function parsePlace(text: string): Place | undefined {
  if (text.startsWith('$.')) {
    const path = text.slice(2).split('.');
    return path.includes('') ? undefined : { path };
  }
  const [, name = '', star, prefix = '', suffix = ''] =
    /^([^:*]*)(\*)?(?:: *([ -z|~]*)\{\}([ -z|~]*))?$/.exec(text) ?? [];
  return HEADER_NAME.test(name) ? { name, isNumbered: star !== undefined, prefix, suffix } : undefined;
}

/** The name under which a value is written. */
export function nameOf(place: Place): string {
  if ('path' in place) return `$.${place.path.join('.')}`;
  return place.isNumbered ? `${place.name}1` : place.name;
}

const parsedBodies = new WeakMap<Buffer, unknown>();

function jsonOf({ body }: WireRequest): unknown {
  if (!parsedBodies.has(body)) parsedBodies.set(body, parseJson(body));
  return parsedBodies.get(body);
}

/** The header lines of a place, whole. */
export function linesAt(place: Place, request: WireRequest): string[] {
  if ('path' in place) return [];
  if (!place.isNumbered) return headerValues(request, place.name);
  const start = place.name.toLowerCase();
  return request.headers.flatMap(([name, value]) => (name.toLowerCase().startsWith(start) ? [value] : []));
}

/** Every value at these places. `split` is what separates the items of a header. */
export function readPlaces(places: readonly Place[], request: WireRequest, split?: string): string[] {
  // Loops, because this runs three times for each delivery, and `flatMap` here costs a verification a third more.
  const values: string[] = [];
  for (const place of places) {
    if ('path' in place) {
      const value = scalarAt(jsonOf(request), place.path);
      if (value !== undefined) values.push(value);
      continue;
    }
    const { prefix, suffix } = place;
    for (const line of linesAt(place, request))
      for (const piece of split === undefined ? [line] : line.split(split)) {
        const item = piece.trim();
        if (item.startsWith(prefix) && item.endsWith(suffix))
          values.push(item.slice(prefix.length, item.length - suffix.length));
      }
  }
  return values;
}

export function isSamePlace(one: Place, other: Place): boolean {
  return nameOf(one).toLowerCase() === nameOf(other).toLowerCase();
}

/** A request that is signed again keeps the spellings that it came with. Any other gets the first. */
export function placesToWrite(places: readonly Place[], request: WireRequest): Place[] {
  const distinct = places.filter(
    (place, index) => places.findIndex((other) => isSamePlace(place, other)) === index,
  );
  const used = distinct.filter((place) => linesAt(place, request).length > 0);
  return used.length > 0 ? used : distinct.slice(0, 1);
}

/** With `after`, the value joins what the header holds already, behind that separator. */
export function writePlace(place: Place, request: WireRequest, value: string, after?: string): WireRequest {
  if ('path' in place) {
    const old = valueAt(jsonOf(request), place.path);
    const isNumber = typeof old !== 'string' && /^[1-9]\d{0,14}$/.test(value);
    return { ...request, body: withJsonValue(request.body, place.path, isNumber ? Number(value) : value) };
  }
  const before = after === undefined ? '' : `${header(request, place.name)}${after}`;
  return withHeaders(request, [[nameOf(place), before + place.prefix + value + place.suffix]]);
}
