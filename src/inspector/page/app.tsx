import type { JSX } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { count } from '../../core/units.ts';
import { DeliveryList } from './delivery-list.tsx';
import { DeliveryPane } from './delivery-pane.tsx';
import { EmptyState } from './empty-state.tsx';
import { FilterBar } from './filter-bar.tsx';
import { ProblemNotice } from './problem-notice.tsx';
import { type Filter, rowsOf } from './rows.ts';
import { TopBar } from './top-bar.tsx';
import { useLive } from './use-live.ts';

export function App(): JSX.Element {
  const live = useLive();
  const { deliveries, listener, refusal } = live;
  const [filter, setFilter] = useState<Filter>({ text: '', outcome: '', isGrouped: true });
  const [selectedId, select] = useState<string>();
  const rows = useMemo(() => rowsOf(deliveries, filter), [deliveries, filter]);
  // Only the first arrival is selected unasked: later ones must not replace what is being read.
  useEffect(() => select((id) => id ?? deliveries[0]?.id), [deliveries]);

  return (
    <>
      <TopBar live={live} />
      {refusal && <ProblemNotice problem={refusal} />}
      {listener && deliveries.length === 0 && <EmptyState listener={listener} />}
      {deliveries.length > 0 && (
        <main>
          <aside>
            <FilterBar filter={filter} onChange={setFilter} />
            <DeliveryList rows={rows} selectedId={selectedId} onSelect={select} />
            <footer>
              <span>
                {rows.length < deliveries.length && `${rows.length} of `}
                {count(deliveries.length, 'delivery', 'deliveries')}
              </span>
              <span>
                <kbd>j</kbd> <kbd>k</kbd> move <kbd>/</kbd> filter <kbd>r</kbd> replay <kbd>e</kbd> edit
              </span>
            </footer>
          </aside>
          {selectedId && <DeliveryPane id={selectedId} onSelect={select} />}
        </main>
      )}
    </>
  );
}
