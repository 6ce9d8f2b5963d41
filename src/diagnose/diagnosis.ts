/** A mistake that, when we make it too, gives the digest in question. */
export interface Cause {
  readonly id: string;
  readonly summary: string;
  readonly fix: string;
  /** For a provider whose recipe we guess: the config that matches this request. */
  readonly config?: object;
}

export interface Diagnosis {
  /** When there are several, all of them happened together. */
  readonly causes: readonly Cause[];
  /** Things that look odd, and prove nothing. */
  readonly hints: readonly string[];
  /** Both are empty once a cause is found. */
  readonly ruledOut: readonly string[];
  readonly leftOut: readonly string[];
}

export const NO_DIAGNOSIS: Diagnosis = { causes: [], hints: [], ruledOut: [], leftOut: [] };

/** Asked before each try. It may pause the search, and ends it by answering no. */
export type Pace = () => boolean | Promise<boolean>;
