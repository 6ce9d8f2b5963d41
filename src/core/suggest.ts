import { closest, distance } from 'fastest-levenshtein';

/** "Did you mean …? " when one of the known words is near enough to be a typo, else nothing. */
export function didYouMean(word: string, known: readonly string[]): string {
  if (known.length === 0 || word.length > 100) return '';
  const nearest = closest(word, known);
  const isTypo = distance(word, nearest) <= Math.max(2, nearest.length / 3);
  return isTypo ? `Did you mean "${nearest}"? ` : '';
}
