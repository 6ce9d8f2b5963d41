import { setImmediate, setTimeout } from 'node:timers/promises';
import { type Database, isBusy } from './database.ts';

/** How long to wait for another process's transaction before giving up. */
const LOCK_PATIENCE_MS = 1500;

/** Holds writes back, to make them with few statements just before the commit. */
export interface WriteBuffer {
  flush(): void;
  /** Called when the transaction has ended, either way. */
  reset(): void;
}

interface Batch {
  failure?: { error: unknown };
}

/**
 * Shares one transaction, and so one sync to disk, among all the writes of a turn of the event loop.
 * A write's result is known at once, but counts only when `durably` has resolved.
 */
export class GroupCommit {
  readonly buffers: WriteBuffer[] = [];
  /** Set while a transaction takes writes. */
  #open: Batch | undefined;
  #opening: Promise<void> | undefined;
  /** Resolves when the latest transaction has ended, either way. */
  #ended: Promise<void> = Promise.resolve();
  #isCheckpointed = false;
  #lastFailure: { error: unknown } | undefined;

  constructor(private readonly database: Database) {
    // SQLite's own waiting would block every connection; we wait with timers.
    database.exec('PRAGMA busy_timeout = 0');
  }

  async write<Result>(statements: () => Result): Promise<Result> {
    // Those who come while a transaction is being opened wait too, so that writes keep their order.
    while (!this.#open || this.#opening) {
      this.#opening ??= this.#begin().finally(() => {
        this.#opening = undefined;
      });
      await this.#opening;
    }
    const batch = this.#open;
    if (batch.failure) throw batch.failure.error;
    try {
      return statements();
    } catch (error) {
      // SQLite may have rolled back everyone's writes, so the batch fails as one.
      batch.failure = { error };
      throw error;
    }
  }

  /** Any failed transaction during `work` fails it: that may refuse a delivery in vain, but never loses one. */
  async durably<Result>(work: () => Promise<Result>): Promise<Result> {
    const failureBefore = this.#lastFailure;
    const result = await work();
    await this.#ended;
    if (this.#lastFailure !== failureBefore) throw this.#lastFailure?.error;
    return result;
  }

  /** Resolves once the writes that are under way have ended, either way. */
  async idle(): Promise<void> {
    await this.#ended;
  }

  /**
   * Copies the log into the database through a second connection, while this one holds the write lock.
   * In this SQLite, a checkpoint that races another process's write can lose that write (the WAL-reset bug).
   */
  async checkpoint(second: Database): Promise<void> {
    while (this.#opening) await this.#opening.catch(() => undefined);
    if (this.#isCheckpointed && !this.#open) return;
    const copy = async (): Promise<void> => {
      await this.#lock();
      await second.execInBackground('PRAGMA wal_checkpoint(PASSIVE)').finally(() => this.database.rollback());
      this.#isCheckpointed = true;
    };
    // The log still holds whatever this fails to copy.
    this.#opening = copy()
      .catch(() => undefined)
      .finally(() => {
        this.#opening = undefined;
      });
    await this.#opening;
  }

  async #begin(): Promise<void> {
    await this.#lock();
    this.#open = {};
    this.#ended = this.#commitAfterThisTurn(this.#open);
  }

  async #lock(): Promise<void> {
    await this.#ended;
    const giveUpAt = performance.now() + LOCK_PATIENCE_MS;
    for (;;) {
      try {
        this.database.exec('BEGIN IMMEDIATE');
        break;
      } catch (error) {
        if (!isBusy(error) || performance.now() > giveUpAt) throw error;
        await setTimeout(1);
      }
    }
  }

  async #commitAfterThisTurn(batch: Batch): Promise<void> {
    await setImmediate();
    this.#open = undefined;
    try {
      if (batch.failure) throw batch.failure.error;
      for (const buffer of this.buffers) buffer.flush();
      // Meanwhile the next requests are checked, which is worth about a sixth under a flood.
      await this.database.execInBackground('COMMIT');
      this.#isCheckpointed = false;
    } catch (error) {
      this.#lastFailure = { error };
      this.database.rollback();
    } finally {
      for (const buffer of this.buffers) buffer.reset();
    }
  }
}
