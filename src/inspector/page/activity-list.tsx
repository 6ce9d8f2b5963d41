import type { JSX } from 'preact';
import type { Activities } from './use-activity.ts';

export function ActivityList({
  activities,
  onShow,
}: {
  activities: Activities;
  onShow(id: string): void;
}): JSX.Element {
  return (
    <div class="activities" role="log" aria-label="Activity">
      {activities.list.map(({ key, text, isRunning, isFailure, madeId }) => (
        <p key={key} class={`notice ${isRunning ? 'pending' : isFailure ? 'failed' : 'passed'}`}>
          <span>{text}</span>
          {madeId && (
            <button type="button" class="link" onClick={() => onShow(madeId)}>
              Show {madeId}
            </button>
          )}
          {!isRunning && (
            <button type="button" class="link" aria-label="Dismiss" onClick={() => activities.dismiss(key)}>
              ✕
            </button>
          )}
        </p>
      ))}
    </div>
  );
}
