export function quantile(values, fraction) {
  return values.toSorted((left, right) => left - right)[Math.floor((values.length - 1) * fraction)];
}

export const median = (values) => quantile(values, 0.5);
