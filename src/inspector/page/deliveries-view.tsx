import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { count } from '../../core/units.ts';
import { sequenceOf } from '../../history/delivery.ts';
import type { Filter, Status, Summary } from '../documents.ts';
import { DeliveryList, focusList } from './delivery-list.tsx';
import { DeliveryPane } from './delivery-pane.tsx';
import { EmptyState } from './empty-state.tsx';
import { FilterBar, isFiltering } from './filter-bar.tsx';
import { ReplayDialog } from './replay-dialog.tsx';
import { rowsOf } from './rows.ts';
import type { Activities } from './use-activity.ts';
import { useDeliveries } from './use-deliveries.ts';
import { useKept } from './use-kept.ts';
import { useShortcuts } from './use-shortcuts.ts';
import { replay } from './wishes.ts';

interface Props {
  status: Status;
  activities: Activities;
  filter: Filter;
  onFilter(filter: Filter): void;
  wantedId?: string;
  onSelect(id: string): void;
  onShow(id: string): void;
}

function LimitNote({ status: { kept, ever, seen, listener } }: { status: Status }): JSX.Element {
  const gone = count(ever - kept, 'older delivery is', 'older deliveries are');
  return (
    <>
      {ever > kept && (
        <span class={listener.isInMemory ? 'notice pending' : undefined}>
          {listener.isInMemory
            ? `${gone} gone: --store memory keeps 64 MB. Leave it out to keep more.`
            : `${gone} gone, cleared or past the history's limits.`}
        </span>
      )}
      {kept > seen && <span>{`${kept - seen} from other projects not shown.`}</span>}
    </>
  );
}

export function DeliveriesView({
  status,
  activities,
  filter,
  onFilter,
  wantedId,
  onSelect,
  onShow,
}: Props): JSX.Element {
  const found = useDeliveries(filter, status);
  const { deliveries, isSearching } = found;
  const [isGrouped, setGrouped] = useKept('grouped', true);
  const [dialog, setDialog] = useState<{ id: string; isEditing: boolean }>();
  const rows = useMemo(() => rowsOf(deliveries, isGrouped), [deliveries, isGrouped]);
  // Only what is in the list can be selected, and so replayed.
  const selected = deliveries.find(({ id }) => id === wantedId) ?? rows[0]?.delivery;
  const [wanted, oldest] = [wantedId, deliveries.at(-1)?.id].map((id) => sequenceOf(id ?? '') ?? 0) as [
    number,
    number,
  ];
  useLayoutEffect(() => {
    if (!selected || selected.id === wantedId || wanted > found.upTo) return;
    // The selection is then pinned, so that later arrivals do not replace what is being read.
    if (wanted > 0 && wanted < oldest && found.hasMore && !isFiltering(filter)) found.loadMore();
    else onSelect(selected.id);
  });

  function replayNow(delivery: Summary): void {
    if (delivery.isUnverified || delivery.isRecovered) setDialog({ id: delivery.id, isEditing: false });
    else
      activities.run(`Replaying ${delivery.id}`, () =>
        replay(delivery, { newId: false, signRejected: false }),
      );
  }

  // "r" may come before the search has ended. It then counts only if one event is found.
  const earlyReplay = useRef<Filter | undefined>(undefined);
  useLayoutEffect(() => {
    if (earlyReplay.current !== filter || isSearching) return;
    earlyReplay.current = undefined;
    if (selected && rows.filter(({ isNested }) => !isNested).length === 1) replayNow(selected);
    else
      activities.run('Replaying', async () => ({
        text: `Nothing was replayed, since ${rows.length === 0 ? 'no event' : 'more than one event'} matches. Choose one first.`,
        isFailure: true,
      }));
  });
  useShortcuts({
    r({ repeat }) {
      if (repeat) return;
      if (selected) replayNow(selected);
      else if (isSearching) earlyReplay.current = filter;
    },
    e: () => selected && setDialog({ id: selected.id, isEditing: true }),
  });

  function closeDialog(): void {
    setDialog(undefined);
    focusList();
  }

  if (status.seen === 0 && !dialog)
    return (
      <EmptyState listener={status.listener}>
        <LimitNote status={status} />
      </EmptyState>
    );
  const shown = isFiltering(filter) ? `${deliveries.length}${found.hasMore ? ' or more' : ''} of ` : '';
  return (
    <main>
      <aside>
        <FilterBar
          filter={filter}
          onChange={onFilter}
          routes={status.listener.routes.map(({ path }) => path)}
          isGrouped={isGrouped}
          onGroup={setGrouped}
        />
        <DeliveryList rows={rows} found={found} selectedId={selected?.id} onSelect={onSelect} />
        <footer>
          <span>{isSearching ? 'Searching…' : shown + count(status.seen, 'delivery', 'deliveries')}</span>
          <span class="keys">
            <kbd>j</kbd> <kbd>k</kbd> move <kbd>/</kbd> filter <kbd>r</kbd> replay <kbd>e</kbd> edit
          </span>
          <LimitNote status={status} />
        </footer>
      </aside>
      {selected && (
        <DeliveryPane
          summary={selected}
          activities={activities}
          onShow={onShow}
          onReplay={() => replayNow(selected)}
          onEdit={() => setDialog({ id: selected.id, isEditing: true })}
        />
      )}
      {dialog && <ReplayDialog key={dialog.id} {...dialog} activities={activities} onClose={closeDialog} />}
    </main>
  );
}
