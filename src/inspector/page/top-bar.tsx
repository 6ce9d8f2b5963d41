import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Listener } from '../documents.ts';
import type { Connection } from './use-status.ts';

export type View = 'Deliveries' | 'Queue';

function routeWords({ routes }: Listener): string {
  const distinct = (words: (string | undefined)[]): string[] => [
    ...new Set(words.filter((word) => word !== undefined)),
  ];
  const targets = distinct(routes.map(({ target }) => target?.replace(/^https?:\/\//, '')));
  return `${distinct(routes.map(({ provider }) => provider)).join(', ')}${targets.length > 0 ? ` → ${targets.join(', ')}` : ', not forwarded'}`;
}

export function TopBar({
  connection: { status, problem },
  view,
  onView,
}: {
  connection: Connection;
  view: View;
  onView(view: View): void;
}): JSX.Element {
  const state = problem ? 'disconnected' : status ? 'live' : 'connecting';
  const words = status && routeWords(status.listener);
  useEffect(() => {
    document.title = [problem && 'Stopped', words, 'rolchat'].filter(Boolean).join(' · ');
  }, [problem, words]);
  return (
    <header class="top-bar">
      <img src="/icon.svg" alt="" width="24" height="24" />
      <h1>rolchat</h1>
      {status && (
        <code
          title={status.listener.routes
            .map(({ path, provider, target = 'nowhere' }) => `${path}: ${provider} → ${target}`)
            .join('\n')}
        >{`${status.listener.url} · ${words}`}</code>
      )}
      {(status?.queued !== undefined || view === 'Queue') && (
        <nav class="segments" aria-label="Views">
          <button type="button" aria-pressed={view !== 'Queue'} onClick={() => onView('Deliveries')}>
            Deliveries
          </button>
          <button type="button" aria-pressed={view === 'Queue'} onClick={() => onView('Queue')}>
            Queue{status?.queued ? ` (${status.queued})` : ''}
          </button>
        </nav>
      )}
      <span class={`badge ${state}`} role="status">
        {state}
      </span>
    </header>
  );
}
