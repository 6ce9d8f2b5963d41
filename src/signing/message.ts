import type { WireRequest } from '../core/request.ts';
import type { Place } from './place.ts';
import { readPlaces } from './place.ts';
import type { Part, Recipe } from './recipe.ts';

/** One piece of a recipe's `message`. */
export type Piece =
  | 'body'
  | 'timestamp'
  | 'method'
  | 'url'
  | 'url-unescaped'
  | { readonly text: string }
  | { readonly place: Place };

export const PLACEHOLDERS = ['body', 'timestamp', 'method', 'url', 'url-unescaped'] as const;

/** The escapes of `: / ? @ ! $ ' ( ) * , ;`, which HubSpot decodes before it signs. */
const UNESCAPED = /%(3A|2F|3F|40|21|24|27|28|29|2A|2C|3B)/gi;

function textOf(piece: Exclude<Piece, 'body' | 'timestamp'>, request: WireRequest): string {
  if (piece === 'method' || piece === 'url') return request[piece];
  if (piece === 'url-unescaped') return request.url.replace(UNESCAPED, decodeURIComponent);
  if ('text' in piece) return piece.text;
  const [value = ''] = readPlaces([piece.place], request);
  return 'path' in piece.place ? value : Buffer.from(value, 'latin1').toString();
}

/** One request's message as parts and their separator, which is the form that diagnosis varies. */
export function layoutFor(
  pieces: readonly Piece[],
  request: WireRequest,
): Pick<Recipe, 'parts' | 'separator'> {
  const between = pieces
    .filter((_, index) => index % 2 === 1)
    .map((piece) => (typeof piece === 'object' && 'text' in piece ? piece.text : undefined));
  const separator = pieces.length % 2 === 1 && new Set(between).size === 1 ? between[0] : undefined;
  const parts = pieces
    .filter((_, index) => separator === undefined || index % 2 === 0)
    .map(
      (piece): Part =>
        piece === 'body' || piece === 'timestamp' || piece === 'url'
          ? piece
          : { text: textOf(piece, request) },
    );
  return { parts, separator: separator ?? '' };
}
