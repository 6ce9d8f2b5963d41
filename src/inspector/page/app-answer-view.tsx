import type { JSX } from 'preact';
import { formatDuration } from '../../core/units.ts';
import type { AppAnswer } from '../documents.ts';
import { BodyView } from './body-view.tsx';
import { HeaderTable } from './header-table.tsx';
import { ProblemNotice } from './problem-notice.tsx';

export function AppAnswerView({ answer }: { answer?: AppAnswer }): JSX.Element {
  if (!answer) {
    return (
      <p class="nothing">
        Not forwarded. With <code>--forward-to</code>, verified new events go on to your app.
      </p>
    );
  }
  const origin = `from ${answer.url} after ${formatDuration(answer.durationMs)}`;
  if ('error' in answer)
    return <ProblemNotice problem={{ message: `No answer ${origin}.`, hint: answer.error }} />;
  return (
    <>
      <HeaderTable caption={`${answer.status} ${origin}`} headers={answer.headers} />
      <BodyView content={answer.content} />
    </>
  );
}
