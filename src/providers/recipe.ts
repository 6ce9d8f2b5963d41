type Places = string | readonly string[];

/** A sender as data. A place is `Header`, `Header: prefix{}`, `Header-*` or `$.json.path`; of a list, signing writes the first. */
export interface ProviderRecipe {
  /** Where the signature stands. */
  readonly signature: Places;
  /** What is signed: text with `{body}`, `{timestamp}`, `{method}`, `{url}`, `{url-unescaped}`, `{path}`, `{header:Name}` and `{$.json.path}`. The default is `{body}`. */
  readonly message?: string;
  /** Must be true where the message leaves the body out. */
  readonly bodyUnsigned?: boolean;
  /** An HMAC's hash, `token` for a header that holds the secret itself, or a public-key algorithm. The default is `sha256`. */
  readonly algorithm?:
    | 'md5'
    | 'sha1'
    | 'sha224'
    | 'sha256'
    | 'sha384'
    | 'sha512'
    | 'sha3-256'
    | 'token'
    | 'ed25519'
    | 'ecdsa-p256';
  /** How the secret becomes the key. All but `text`, the default, first drop a leading `whsec_`. */
  readonly key?: 'text' | 'unprefixed' | 'base64' | 'hex';
  /** How the signature is written. The default is `hex`. */
  readonly encoding?: 'hex' | 'base64' | 'base64url';
  /** What separates the items of a header. */
  readonly split?: string;
  /** Where the timestamp stands. */
  readonly timestamp?: Places;
  /** The timestamp's form. The default is `s`. */
  readonly unit?: 's' | 'ms' | 'iso';
  /** How many seconds old a signed timestamp may be. The default is 300. */
  readonly tolerance?: number | 'none';
  /** Where the event's id stands. It serves deduplication only. */
  readonly id?: Places;
  /** Where the event's type stands. */
  readonly type?: Places;
}

/** What a provider of the config may be called. */
export const PROVIDER_NAME = /^[a-z][a-z\d_-]{0,39}$/;
