/** Bounds the memory of large bodies that are in hand at once. Those that do not fit wait, unread, in turn. */
export class BodyBudget {
  readonly #waiting: { readonly bytes: number; readonly admit: () => void }[] = [];
  #usedBytes = 0;

  constructor(private readonly maxBytes: number) {}

  get isContended(): boolean {
    return this.#waiting.length > 0;
  }

  /** Resolves with the function that gives the bytes back. */
  reserve(bytes: number): Promise<() => void> {
    return new Promise((resolve) => {
      const release = (): void => {
        this.#usedBytes -= bytes;
        this.#admitWaiting();
      };
      this.#waiting.push({ bytes, admit: () => resolve(release) });
      this.#admitWaiting();
    });
  }

  #admitWaiting(): void {
    // A body larger than the whole budget gets its turn alone.
    for (
      let next = this.#waiting[0];
      next && (this.#usedBytes === 0 || this.#usedBytes + next.bytes <= this.maxBytes);
      next = this.#waiting[0]
    ) {
      this.#waiting.shift();
      this.#usedBytes += next.bytes;
      next.admit();
    }
  }
}
