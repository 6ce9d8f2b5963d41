import type { JSX } from 'preact';
import type { Filter } from '../documents.ts';
import { ActivityList } from './activity-list.tsx';
import { DeliveriesView } from './deliveries-view.tsx';
import { NO_FILTER } from './filter-bar.tsx';
import { ProblemNotice } from './problem-notice.tsx';
import { QueueView } from './queue-view.tsx';
import type { View } from './top-bar.tsx';
import { TopBar } from './top-bar.tsx';
import { useActivities } from './use-activity.ts';
import { useKept } from './use-kept.ts';
import { useShortcuts } from './use-shortcuts.ts';
import { useStatus } from './use-status.ts';

export function App(): JSX.Element {
  const connection = useStatus();
  const { status, problem } = connection;
  const activities = useActivities();
  const [view, setView] = useKept<View>('view', 'Deliveries');
  const [selectedId, select] = useKept<string | undefined>('selected', undefined);
  const [filter, setFilter] = useKept<Filter>('filter', NO_FILTER);
  useShortcuts({
    q: () => setView(view === 'Queue' || status?.queued === undefined ? 'Deliveries' : 'Queue'),
  });

  /** The first match is then selected, and not whatever was before. */
  function changeFilter(changed: Filter): void {
    setFilter(changed);
    select(undefined);
  }

  function show(id: string): void {
    setView('Deliveries');
    setFilter({ ...NO_FILTER });
    select(id);
  }

  return (
    <>
      <TopBar connection={connection} view={view} onView={setView} />
      {problem && <ProblemNotice problem={problem} />}
      {status && view === 'Queue' && <QueueView total={status.queued ?? 0} activities={activities} />}
      {status && view !== 'Queue' && (
        <DeliveriesView
          status={status}
          activities={activities}
          filter={filter}
          onFilter={changeFilter}
          wantedId={selectedId}
          onSelect={select}
          onShow={show}
        />
      )}
      <ActivityList activities={activities} onShow={show} />
    </>
  );
}
