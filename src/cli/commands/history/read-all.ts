import { Failure } from '../../../core/errors.ts';
import { count } from '../../../core/units.ts';
import type { RecordedDelivery } from '../../../history/delivery.ts';
import type { History } from '../../../storage/history.ts';
import type { Cli } from '../../command.ts';
import type { ExitCode } from '../../context.ts';
import { EXIT } from '../../context.ts';

/** Reads deliveries one at a time. A damaged one is named and passed over, so that it keeps nobody from the rest. */
export class Reading {
  count = 0;
  damaged = 0;

  constructor(
    private readonly cli: Cli,
    private readonly history: History,
  ) {}

  *of(sequences: Iterable<number>, options?: { withBody: boolean }): Generator<RecordedDelivery> {
    for (const sequence of sequences) {
      if (this.cli.context.signal.aborted) return;
      try {
        const delivery = this.history.read(sequence, options);
        if (!delivery) continue;
        this.count += 1;
        yield delivery;
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        this.damaged += 1;
        this.cli.terminal.warn(`${error.message} It is left out.`);
      }
    }
  }

  /** Says so if Ctrl-C cut the output short. */
  exitCode(): ExitCode {
    if (!this.cli.context.signal.aborted) return EXIT.ok;
    this.cli.terminal.note(`Interrupted after ${count(this.count, 'delivery', 'deliveries')}.`);
    return EXIT.interrupted;
  }
}
