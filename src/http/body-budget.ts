export interface Reservation {
  /** Gives back all beyond these bytes. At 0, one that still waits leaves the line. */
  shrinkTo(bytes: number): void;
}

interface Waiting {
  bytes: number;
  admit(): void;
}

/** Bounds the memory of large bodies that are in hand at once. Those that do not fit wait, unread, in turn. */
export class BodyBudget {
  readonly #waiting = new Set<Waiting>();
  #usedBytes = 0;

  constructor(private readonly maxBytes: number) {}

  get isContended(): boolean {
    return this.#waiting.size > 0;
  }

  reserve(bytes: number, admit: () => void): Reservation {
    const entry = { bytes, admit };
    this.#waiting.add(entry);
    this.#admitWaiting();
    return {
      shrinkTo: (fewer) => {
        if (!this.#waiting.has(entry)) this.#usedBytes -= entry.bytes - fewer;
        else if (fewer === 0) this.#waiting.delete(entry);
        entry.bytes = fewer;
        this.#admitWaiting();
      },
    };
  }

  #admitWaiting(): void {
    for (const next of this.#waiting) {
      if (this.#usedBytes + next.bytes > this.maxBytes) return;
      this.#waiting.delete(next);
      this.#usedBytes += next.bytes;
      next.admit();
    }
  }
}
