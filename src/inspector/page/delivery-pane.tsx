import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { formatDuration } from '../../core/units.ts';
import type { Details, Problem } from '../documents.ts';
import { Actions } from './actions.tsx';
import { fetchDetails, problemOf } from './api.ts';
import { CheckStrip } from './check-strip.tsx';
import { DeliveryTabs } from './delivery-tabs.tsx';
import { DiagnosisCard } from './diagnosis-card.tsx';
import { titleOf } from './format.ts';
import { OutcomeBadge } from './outcome-badge.tsx';
import { ProblemNotice } from './problem-notice.tsx';

interface Props {
  id: string;
  onSelect(id: string): void;
}

export function DeliveryPane({ id, onSelect }: Props): JSX.Element {
  const [details, setDetails] = useState<Details | Problem>();
  useEffect(() => {
    const request = new AbortController();
    fetchDetails(id, request.signal).then(
      setDetails,
      (error) => request.signal.aborted || setDetails(problemOf(error)),
    );
    return () => request.abort();
  }, [id]);

  if (!details || 'message' in details)
    return <article>{details && <ProblemNotice problem={details} />}</article>;
  const { replayOf } = details;
  const facts = [
    details.id,
    details.eventId,
    details.route && `route ${details.route}`,
    details.provider,
    `from ${details.from}`,
    new Date(details.receivedAtMs).toLocaleString(),
    formatDuration(details.durationMs),
  ];
  return (
    <article aria-label="Delivery">
      <header>
        <h2>{titleOf(details)}</h2>
        <OutcomeBadge delivery={details} />
        <Actions key={details.id} details={details} isCurrent={details.id === id} onReplayed={onSelect} />
      </header>
      <p class="facts">
        {facts.filter(Boolean).join(' · ')}
        {replayOf && (
          <button type="button" class="link" onClick={() => onSelect(replayOf)}>
            replay of {replayOf}
          </button>
        )}
      </p>
      <CheckStrip details={details} />
      {details.diagnosis && <DiagnosisCard id={details.id} diagnosis={details.diagnosis} />}
      <DeliveryTabs details={details} />
    </article>
  );
}
