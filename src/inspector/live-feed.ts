import { MB } from '../core/units.ts';
import type { RecordedDelivery } from '../history/delivery.ts';
import { summaryOf } from './describe.ts';
import type { Summary, Update } from './documents.ts';

const BATCH_MS = 100;
const MAX_UNREAD_BYTES = 8 * MB;

type Page = ReadableStreamDefaultController<Uint8Array>;

const lineOf = (update: Update): Buffer => Buffer.from(`${JSON.stringify(update)}\n`);

/** Tells open pages of new deliveries, as lines of JSON. The listener never waits for a page. */
export class LiveFeed {
  readonly #pages = new Set<Page>();
  #batch: Summary[] = [];

  open(first: Update): ReadableStream<Uint8Array> {
    let page: Page;
    return new ReadableStream<Uint8Array>(
      {
        start: (controller) => {
          page = controller;
          page.enqueue(lineOf(first));
          this.#pages.add(page);
        },
        cancel: () => void this.#pages.delete(page),
      },
      { highWaterMark: MAX_UNREAD_BYTES, size: (line) => line.length },
    );
  }

  announce(delivery: RecordedDelivery): void {
    if (this.#pages.size === 0) return;
    if (this.#batch.push(summaryOf(delivery)) === 1) setTimeout(() => this.#flush(), BATCH_MS).unref();
  }

  close(): void {
    this.#flush();
    for (const page of this.#pages) this.#end(page);
  }

  #flush(): void {
    const line = lineOf({ deliveries: this.#batch });
    this.#batch = [];
    for (const page of this.#pages) {
      // A page that has fallen behind connects again, and starts from the history.
      if ((page.desiredSize ?? 0) > 0) page.enqueue(line);
      else this.#end(page);
    }
  }

  #end(page: Page): void {
    this.#pages.delete(page);
    page.close();
  }
}
