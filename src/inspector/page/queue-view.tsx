import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { count } from '../../core/units.ts';
import type { QueuedJob } from '../documents.ts';
import { getJson, postJson } from './api.ts';
import { timeOf } from './format.ts';
import { ProblemNotice } from './problem-notice.tsx';
import type { Activities } from './use-activity.ts';
import { useFetched } from './use-fetched.ts';

const REFRESH_MS = 1000;

type Action = 'retry' | 'sign' | 'discard';

const WORDS: Readonly<Record<Action, { doing: string; done: string; question?: string }>> = {
  retry: { doing: 'Retrying', done: 'is due now' },
  sign: {
    doing: 'Retrying',
    done: 'is due now, and will be signed with the present secret',
    question:
      'The secret that verified it has been removed, and may have leaked. Sign and deliver it all the same?',
  },
  discard: {
    doing: 'Discarding',
    done: 'was discarded',
    question: 'Discard this event? Its sender will not send it again.',
  },
};

export function QueueView({ total, activities }: { total: number; activities: Activities }): JSX.Element {
  const [version, setVersion] = useState(0);
  const { value: jobs, problem } = useFetched(getJson<QueuedJob[]>, '/queue', version);
  const view = useRef<HTMLElement>(null);
  useEffect(() => {
    const timer = setTimeout(() => setVersion((before) => before + 1), REFRESH_MS);
    return () => clearTimeout(timer);
  }, [jobs, problem]);

  function act({ id }: QueuedJob, action: Action): void {
    const { doing, done, question } = WORDS[action];
    if (question && !confirm(`${id}: ${question}`)) return;
    activities.run(`${doing} ${id}`, async () => {
      await postJson(`/queue/${encodeURIComponent(id)}/${action}`);
      setVersion((before) => before + 1);
      // The row may be about to go, and would take the focus with it.
      view.current?.focus();
      return { text: `${id} ${done}.` };
    });
  }

  return (
    <main ref={view} class="queue" tabIndex={-1}>
      {problem && <ProblemNotice problem={problem} />}
      {jobs?.length === 0 && (
        <p class="nothing">Nothing waits. With --queue, events stay here until your app has taken them.</p>
      )}
      <ul aria-label="Queue">
        {jobs?.map((job) => (
          <li key={job.id}>
            <span class={`badge ${job.state === 'waiting' ? 'pending' : 'failed'}`}>{job.state}</span>
            <div>
              <strong>{job.event || job.id}</strong>
              <small>
                {[job.id, job.route, timeOf(job.receivedAtMs), count(job.attempts, 'attempt'), job.problem]
                  .filter(Boolean)
                  .join(' · ')}
              </small>
            </div>
            <div class="actions">
              <button type="button" onClick={() => act(job, job.state === 'held' ? 'sign' : 'retry')}>
                Retry
              </button>
              <button type="button" onClick={() => act(job, 'discard')}>
                Discard
              </button>
            </div>
          </li>
        ))}
      </ul>
      {jobs && jobs.length > 0 && total > jobs.length && (
        <p class="nothing">
          These are the first {jobs.length} of {total}. For all of them: rolchat queue list
        </p>
      )}
    </main>
  );
}
