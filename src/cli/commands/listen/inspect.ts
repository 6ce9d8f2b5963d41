import { usageFailure } from '../../../core/errors.ts';
import { pathOf, queryOf } from '../../../core/request.ts';
import type { RecordedDelivery } from '../../../history/delivery.ts';
import type { Inspector } from '../../../inspector/inspector.ts';
import type { InspectorSource } from '../../../inspector/source.ts';
import type { Replayer } from '../../../listen/replay.ts';
import { replayDelivery } from '../../../listen/replay.ts';
import type { Route } from '../../../listen/route.ts';
import { matcher } from '../../../listen/router.ts';
import { unsigned } from '../../../providers/unsigned.ts';
import type { History } from '../../../storage/history.ts';
import type { StoredState } from '../../../storage/listener-state.ts';
import type { Cli } from '../../command.ts';
import type { ListenOptions } from '../../flags/listening.ts';
import { findDelivery } from '../../open-history.ts';
import { replayRoutes, storedRouteOf } from '../../receiving/replay-routes.ts';

export interface Inspected extends Pick<InspectorSource, 'listenerUrl' | 'triggerLine'> {
  readonly state: StoredState;
  readonly routes: readonly Route[];
  onReplay(delivery: RecordedDelivery): void;
}

/** This listener's own routes take their deliveries back. Any other is set up from its record. */
function routesFor(
  cli: Cli,
  options: ListenOptions,
  { state, routes }: Inspected,
  history: History,
): Replayer['routeOf'] {
  const recorded = replayRoutes(cli, state, history, options);
  return async (delivery, mode) => {
    const { scope, provider, target, project } = storedRouteOf(cli, history, delivery);
    const takesOver = ({ path }: Route): boolean =>
      !target &&
      (project ?? cli.project) === cli.project &&
      matcher([[path, true]])(pathOf(delivery.localUrl)) === true;
    const live = routes.find(
      (route) => route.receiver.provider.id === provider && (route.scope === scope || takesOver(route)),
    );
    return live
      ? {
          receiver: live.receiver,
          hasApp: live.target !== undefined,
          targetQuery: queryOf(live.target ?? ''),
        }
      : recorded(delivery, mode);
  };
}

export async function openInspector(
  cli: Cli,
  options: ListenOptions,
  inspected: Inspected,
): Promise<Inspector> {
  const { startInspector } = await import('../../../inspector/inspector.ts');
  const { state, listenerUrl, triggerLine, onReplay } = inspected;
  const { clock, signal } = cli.context;
  const history = state.historyOf(cli.project);
  const replayer = { state, history, clock, signal, routeOf: routesFor(cli, options, inspected, history) };
  const source: InspectorSource = {
    listenerUrl,
    triggerLine,
    providers: [...cli.providers, unsigned],
    list: (limit) => history.list(limit),
    countOthers: () => history.countOthers(),
    find: (id) => history.find(id),
    async replay(id, changes) {
      const replayed = await replayDelivery(replayer, findDelivery(history, id), {
        ...changes,
        mode: 'chosen',
      });
      if (!('delivery' in replayed)) throw usageFailure('not_replayable', `${id} carries no event.`, '');
      onReplay(replayed.delivery);
      return findDelivery(history, replayed.delivery.id);
    },
  };
  return startInspector(source, options.inspectPort);
}
