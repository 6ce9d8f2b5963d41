import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { formatDuration } from '../../core/units.ts';
import type { Details } from '../documents.ts';
import { BodyView } from './body-view.tsx';
import { fromBase64 } from './format.ts';
import { HeaderTable } from './header-table.tsx';
import { ProblemNotice } from './problem-notice.tsx';

function whyNotForwarded({ isForwarding, outcome }: Details): string {
  if (!isForwarding)
    return 'Its route forwards nowhere. With --forward-to, verified new events go on to your app.';
  if (outcome === 'queued')
    return 'It was queued, and the answers to queued events are not kept. The queue lists what your app has not taken.';
  if (outcome === 'pending') return 'Your app has not answered yet, or the listener was stopped first.';
  return `Not forwarded, since its outcome was "${outcome}".`;
}

export function AppAnswerView({ details }: { details: Details }): JSX.Element {
  const { app: answer } = details;
  const bytes = useMemo(
    () => fromBase64(answer && 'bodyBase64' in answer ? answer.bodyBase64 : ''),
    [answer],
  );
  if (!answer) return <p class="nothing">{whyNotForwarded(details)}</p>;
  const origin = `from ${answer.url} after ${formatDuration(answer.durationMs)}`;
  if ('error' in answer)
    return <ProblemNotice problem={{ message: `No answer ${origin}.`, hint: answer.error }} />;
  return (
    <>
      <HeaderTable caption={`${answer.status} ${origin}`} headers={answer.headers} />
      <BodyView bytes={bytes} headers={answer.headers} />
    </>
  );
}
