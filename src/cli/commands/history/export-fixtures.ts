import { resolve } from 'node:path';
import type { Failure } from '../../../core/errors.ts';
import { usageFailure } from '../../../core/errors.ts';
import { count, formatBytes } from '../../../core/units.ts';
import { fixtureFile, MAX_FIXTURES, MAX_FIXTURES_BYTES } from '../../../fixtures/fixture.ts';
import { saveFixture } from '../../../fixtures/save-fixture.ts';
import type { RecordedDelivery } from '../../../history/delivery.ts';
import { isUnverified, storedRequest } from '../../../history/replay-request.ts';
import type { Cli } from '../../command.ts';
import type { ExitCode } from '../../context.ts';
import { EXIT } from '../../context.ts';
import { nameFrom } from '../../files.ts';
import { providerNamed } from '../../provider.ts';

export interface FixtureChoice {
  readonly out: string;
  readonly redact: readonly string[];
  /** Deliveries that were named by their ids are taken whatever became of them. */
  readonly wereNamed: boolean;
}

export const nothingToExport = (): Failure =>
  usageFailure(
    'unknown_delivery',
    'There are no deliveries to export.',
    'See what there is with: rolchat history list',
  );

/** Writes nothing unless all is well, since a file with a field left in might get committed. */
export function exportFixtures(
  cli: Cli,
  deliveries: Iterable<RecordedDelivery>,
  { out, redact, wereNamed }: FixtureChoice,
): ExitCode {
  const { terminal, context } = cli;
  const files: (ReturnType<typeof fixtureFile> & Pick<RecordedDelivery, 'id' | 'provider'>)[] = [];
  let [leftOut, size] = [0, 0];
  for (const delivery of deliveries) {
    // A forgery that is signed anew would become a valid event.
    if (!wereNamed && (isUnverified(delivery) || delivery.outcome === 'handshake')) {
      leftOut += 1;
      continue;
    }
    storedRequest(delivery);
    if (isUnverified(delivery))
      terminal.warn(
        `${delivery.id} was rejected. As a fixture it will be signed, and pass for a real event.`,
      );
    const { id, provider, request } = delivery;
    size += request.body.length;
    if (
      files.push({ ...fixtureFile(providerNamed(cli, provider), delivery, redact), id, provider }) >
        MAX_FIXTURES ||
      size > MAX_FIXTURES_BYTES
    )
      throw usageFailure(
        'input_too_large',
        `That is over ${MAX_FIXTURES} fixtures, or over ${formatBytes(MAX_FIXTURES_BYTES)} of them.`,
        'Choose fewer with the filters or --limit.',
      );
  }
  context.signal.throwIfAborted();
  if (leftOut > 0)
    terminal.note(
      `Left out ${count(leftOut, 'handshake or rejected request', 'handshakes or rejected requests')}. Name one by its id to take it.`,
    );
  if (files.length === 0) throw nothingToExport();
  const unmatched = redact.find((path) => !files.some(({ matched }) => matched.includes(path)));
  if (unmatched !== undefined)
    throw usageFailure(
      'invalid_path',
      `--redact ${unmatched} matches no field, so nothing was written.`,
      `See the body with: rolchat history show ${files[0]?.id}`,
    );

  const saved = files.map((file) => ({
    id: file.id,
    path: nameFrom(context, saveFixture(resolve(context.cwd, out), file, file.bytes)),
    redacted: file.replaced,
  }));
  for (const { id } of files.filter(({ isUnread }) => isUnread))
    terminal.warn(
      `The body of ${id} is not text, so nothing in it was replaced. Look for credentials yourself.`,
    );
  if (cli.json) terminal.json({ files: saved });
  else {
    for (const { path, redacted } of saved)
      terminal.say(
        `Wrote ${path}${redacted.length > 0 ? `, with these replaced: ${redacted.join(', ')}` : ''}`,
      );
    terminal.note(
      "They may still hold people's data. Read them before you commit them; --redact replaces more.",
    );
  }
  return EXIT.ok;
}
