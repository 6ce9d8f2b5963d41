import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { listed } from '../../core/text.ts';
import { formatDuration } from '../../core/units.ts';
import type { Details, Summary } from '../documents.ts';
import { getJson } from './api.ts';
import { CheckStrip } from './check-strip.tsx';
import type { Tab } from './delivery-tabs.tsx';
import { DeliveryTabs } from './delivery-tabs.tsx';
import { DiagnosisCard } from './diagnosis-card.tsx';
import { titleOf } from './format.ts';
import { OutcomeBadge } from './outcome-badge.tsx';
import { ProblemNotice } from './problem-notice.tsx';
import type { Activities } from './use-activity.ts';
import { useFetched } from './use-fetched.ts';
import { useKept } from './use-kept.ts';
import { copyCurl, saveFixture } from './wishes.ts';

interface Props {
  summary: Summary;
  activities: Activities;
  onShow(id: string): void;
  onReplay(): void;
  onEdit(): void;
}

export function DeliveryPane({ summary, activities, onShow, onReplay, onEdit }: Props): JSX.Element {
  const { id, replayOf, masked, outcome } = summary;
  const { value: details, problem } = useFetched(getJson<Details>, `/deliveries/${id}`, outcome);
  const [tab, setTab] = useKept<Tab>('tab', 'Body');
  const pane = useRef<HTMLElement>(null);
  useLayoutEffect(() => pane.current?.scrollTo(0, 0), [id]);

  const facts = [
    id,
    summary.eventId,
    summary.route && `route ${summary.route}`,
    summary.provider,
    details && `from ${details.from}`,
    new Date(summary.receivedAtMs).toLocaleString(),
    formatDuration(summary.durationMs),
  ];
  const isReplaying = activities.list.some(({ text, isRunning }) => isRunning && text === `Replaying ${id}…`);
  return (
    <article ref={pane} aria-label="Delivery">
      <header>
        <h2>{titleOf(summary)}</h2>
        <OutcomeBadge delivery={summary} />
        <div class="actions">
          <button
            type="button"
            onClick={() => details && activities.run(`Copying ${id}`, () => copyCurl(details))}
          >
            Copy as curl
          </button>
          <button
            type="button"
            onClick={() => details && activities.run(`Saving ${id}`, () => saveFixture(details))}
          >
            Save as fixture
          </button>
          <button type="button" onClick={onEdit}>
            Edit and replay
          </button>
          <button
            type="button"
            class="primary"
            aria-disabled={isReplaying}
            onClick={({ detail: clicks }) => clicks > 1 || onReplay()}
          >
            {isReplaying ? 'Sending…' : 'Replay'}
          </button>
        </div>
      </header>
      <p class="facts">
        {facts.filter(Boolean).join(' · ')}
        {replayOf && (
          <button type="button" class="link" onClick={() => onShow(replayOf)}>
            replay of {replayOf}
          </button>
        )}
      </p>
      {problem && <ProblemNotice problem={problem} />}
      {details && (
        <>
          <CheckStrip details={details} />
          {masked.length > 0 && (
            <p class="notice">The history does not keep {listed(masked, 'or')}, so a replay goes without.</p>
          )}
          {outcome === 'rejected' && <DiagnosisCard details={details} />}
          <DeliveryTabs key={id} details={details} tab={tab} onTab={setTab} />
        </>
      )}
    </article>
  );
}
