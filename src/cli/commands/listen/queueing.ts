import { SECOND } from '../../../core/clock.ts';
import { messageOf } from '../../../core/errors.ts';
import { maskUrl } from '../../../core/mask.ts';
import { printable } from '../../../core/text.ts';
import { count, formatDuration } from '../../../core/units.ts';
import { answerJson } from '../../../history/delivery-json.ts';
import { ANY_PATH } from '../../../history/stored-route.ts';
import type { QueueEngine, Tally } from '../../../queue/job.ts';
import type { QueueAttempt } from '../../../queue/worker.ts';
import type { ListenerState, StoredState } from '../../../storage/listener-state.ts';
import type { RedisStore } from '../../../storage/redis-store.ts';
import type { Cli } from '../../command.ts';
import type { ListenOptions } from '../../flags/listening.ts';
import { connectToBullQueue } from '../../receiving/shared-store.ts';
import { clockTime } from '../../render/delivery.ts';
import type { RoutePlan } from './plan.ts';
import { isBehind } from './printer.ts';

/** No sender is waiting, so the app gets longer than any would give it. */
export const QUEUED_TIMEOUT_MS = 30 * SECOND;

/** With Redis, BullMQ is loaded only where there is a queue to see. It closes with the command. */
export async function openQueueEngine(
  cli: Cli,
  options: ListenOptions,
  state: ListenerState | StoredState,
  redis: RedisStore | undefined,
  isNeeded: boolean,
): Promise<QueueEngine | undefined> {
  if (!redis) return 'queue' in state && options.store !== 'memory' ? state.queue : undefined;
  const { queuedPaths, refuseUnlessPersistent } = await import('../../../storage/bullmq-queue.ts');
  if (isNeeded) {
    await refuseUnlessPersistent(redis);
    return connectToBullQueue(cli, redis, options);
  }
  if ((await queuedPaths(redis, options.namespace ?? '').catch(() => [])).length === 0) return undefined;
  return connectToBullQueue(cli, redis, options).catch(
    (error) => void cli.terminal.warn(`Events may be waiting in this Redis. ${messageOf(error)}`),
  );
}

/** Says which of this project's events nobody here will deliver, and how to get them delivered. */
export function noteStranded(
  { terminal, project }: Cli,
  plans: readonly RoutePlan[],
  tallies: readonly Tally[],
): void {
  const served = plans.flatMap(({ options, stored }) => (options.queue ? [stored.scope] : []));
  for (const { route, state, count: number } of tallies) {
    if (route.project && project && route.project !== project) continue;
    const events = count(number, 'event');
    if (state !== 'waiting')
      terminal.warn(
        `The queue of ${route.path} has ${events} ${state === 'dead' ? 'that are dead' : 'held'}. See: rolchat queue list`,
      );
    else if (!served.includes(route.scope)) {
      const flags = [
        route.path === ANY_PATH ? [] : ['--path', route.path],
        route.target ? ['--forward-to', route.target] : [],
      ].flat();
      const moved = route.target
        ? ' If that app has moved, run: rolchat queue retry --all --to <target>'
        : '';
      terminal.warn(
        `This listener will not deliver ${events} waiting in the queue of ${route.path}. One with "${['--queue', ...flags].join(' ')}" will.${moved}`,
      );
    }
  }
}

export function attemptPrinter({
  terminal,
  json,
  context: { clock },
}: Cli): (route: string, attempt: QueueAttempt) => void {
  const { out } = terminal;
  return (route, { job: { id, eventId, eventType, attempts }, fate, result }) => {
    if (isBehind(out)) return;
    const state = fate.state === 'done' ? 'delivered' : fate.state;
    const problem = 'problem' in fate ? fate.problem : undefined;
    if (json) {
      const app = result?.app && { url: maskUrl(result.app.url), ...answerJson(result.app.answer) };
      terminal.jsonLine({
        event: 'attempt',
        id,
        route,
        eventId: eventId ?? null,
        state,
        attempts: attempts + (result ? 1 : 0),
        problem,
        app,
      });
      return;
    }
    const next =
      'dueAtMs' in fate
        ? `; due again in ${formatDuration(Math.max(Math.round((fate.dueAtMs - clock.now()) / SECOND), 1) * SECOND)}`
        : '';
    const outcome = problem
      ? out.paint.red(printable(`${state}: ${problem}${next}`))
      : out.paint.green(`delivered: ${result?.status}`);
    out.print(
      [
        out.paint.dim(clockTime(clock.now())),
        printable([route, eventType, eventId].filter(Boolean).join('  ')),
        outcome,
        out.paint.dim(id),
      ].join('  '),
    );
  };
}
