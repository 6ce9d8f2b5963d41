import { readFileSync, statSync } from 'node:fs';
import { SECOND, systemClock } from '../../core/clock.ts';
import { codeOf, Failure, messageOf } from '../../core/errors.ts';
import type { Secret, Secrets } from '../../core/secret.ts';
import type { Provider } from '../../providers/provider.ts';
import type { HeldSecrets, SecretSource } from '../../receive/secret-source.ts';
import { fixedSecrets } from '../../receive/secret-source.ts';
import type { Cli } from '../command.ts';
import { usable } from './choose.ts';
import type { FoundSecrets } from './place.ts';

const POLL_MS = SECOND / 2;
/** However many signatures fail, the files are looked at no more often than this. */
const LOOK_GAP_MS = 10;
/** A change may be the first half of a write. For this long, what it removed still verifies. */
const SETTLING_MS = SECOND;
/** How long the last good secrets outlast a file that cannot be read. */
const GRACE_MS = 4 * SECOND;

/** Changes whenever the files do, and once more a moment later: two writes can share a time. */
function stampOf(paths: readonly string[]): string {
  return paths
    .map((path) => {
      try {
        const { ino, size, mtimeMs, ctimeMs } = statSync(path);
        return [ino, size, mtimeMs, ctimeMs, systemClock.now() - ctimeMs < POLL_MS];
      } catch (error) {
        return codeOf(error);
      }
    })
    .join();
}

/** Nothing marks the end of a secret, so this goes by the one before it and by the file's last line. */
function looksCut(paths: readonly string[], secret: Secret, before: Secret): boolean {
  const [text, old] = [secret.reveal(), before.reveal()];
  const isShort = text.length < old.length && (old.startsWith(text) || text.length < old.length * 0.6);
  return isShort && paths.some((path) => readFileSync(path, 'utf8').endsWith(text));
}

const sameAs =
  (secret: Secret) =>
  (other: Secret): boolean =>
    other.fingerprint() === secret.fingerprint();

/** Secrets that follow their file. It stops with the command. */
export function liveSecrets(
  cli: Cli,
  provider: Provider,
  { secrets: first, reread }: FoundSecrets,
  warn: (text: string) => void,
): SecretSource {
  if (!reread) return fixedSecrets(first);
  const { paths, read } = reread;
  const { clock } = cli.context;
  let good: Secrets = first;
  let held: HeldSecrets = { secrets: good };
  let stamp = '';
  /** When `held` is next to change by itself, and into what. */
  let upcoming: { atMs: number; held: HeldSecrets } | undefined;
  let isTroubled = false;

  function adopt(secrets: Secrets): void {
    const isNew =
      !secrets.every((secret) => good.some(sameAs(secret))) ||
      !good.every((secret) => secrets.some(sameAs(secret)));
    const removed = held.secrets.filter((secret) => !secrets.some(sameAs(secret)));
    if (isNew || isTroubled) {
      upcoming = { atMs: clock.now() + SETTLING_MS, held: { secrets } };
      held = { secrets: [...secrets, ...removed], problem: 'it has only just changed' };
      cli.terminal.note(
        `The secret of ${cli.route?.path ?? provider.name} is now ${secrets[0].fingerprint()}.`,
      );
    } else if (upcoming) upcoming = { ...upcoming, held: { secrets } };
    else held = { secrets };
    [good, isTroubled] = [secrets, false];
  }

  function keepLastGood(problem: string): void {
    if (isTroubled) return;
    isTroubled = true;
    held = { secrets: good, problem };
    upcoming = { atMs: clock.now() + GRACE_MS, held: { secrets: [], problem } };
  }

  async function look(): Promise<void> {
    const [before, now] = [stamp, stampOf(paths)];
    stamp = now;
    try {
      if (now !== before) {
        const { secrets, source } = usable(provider, await read());
        if (!looksCut(paths, secrets[0], good[0])) adopt(secrets);
        else
          keepLastGood(
            `The secret from ${source} looks half written. If it is whole, end the file with a line break.`,
          );
      }
    } catch (error) {
      keepLastGood(error instanceof Failure ? error.message : messageOf(error));
    }
    if (!upcoming || clock.now() < upcoming.atMs) return;
    [held, upcoming] = [upcoming.held, undefined];
    if (held.problem)
      warn(`${held.problem} ${cli.route?.path ?? 'The listener'} answers 503 until that is mended.`);
  }

  let last = Promise.resolve();
  let next: Promise<void> | undefined;
  /** A look that is under way may have begun before the change, so a caller waits for the one after it. */
  function refresh(): Promise<void> {
    next ??= last.then(() => {
      next = undefined;
      const looking = look();
      last = looking.then(() => systemClock.sleep(LOOK_GAP_MS));
      return looking;
    });
    return next;
  }
  cli.defer(systemClock.repeat(POLL_MS, refresh));
  return { held: () => held, refresh };
}
