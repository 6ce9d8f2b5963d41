import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { checkOf } from '../../core/checks.ts';
import { messageOf } from '../../core/errors.ts';
import { utf8OrUndefined } from '../../core/text.ts';
import { formatBytes, KB } from '../../core/units.ts';
import type { Details } from '../documents.ts';
import { getBytes, getJson } from './api.ts';
import { formattedJson } from './format.ts';
import { ProblemNotice } from './problem-notice.tsx';
import type { Activities } from './use-activity.ts';
import { useFetched } from './use-fetched.ts';
import { replay } from './wishes.ts';

/** A text area with more than this freezes the page. */
const MAX_EDITED_BYTES = 256 * KB;

interface Props {
  id: string;
  isEditing: boolean;
  activities: Activities;
  onClose(): void;
}

function Warning({ details }: { details: Details }): JSX.Element {
  return checkOf(details, 'signature').result === 'passed' ? (
    <span>
      <strong>Sign this rejected request.</strong> Its signature held, but it was refused: {details.reason}.
    </span>
  ) : (
    <span>
      <strong>Sign this unverified request.</strong> Anyone may have sent it, and with a real signature your
      app will trust it.
    </span>
  );
}

export function ReplayDialog({ id, isEditing, activities, onClose }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const { value: details, problem } = useFetched(getJson<Details>, `/deliveries/${id}`);
  const { value: bytes } = useFetched(getBytes, `/deliveries/${id}/body`);
  const original = useMemo(
    () => (bytes && bytes.length <= MAX_EDITED_BYTES ? utf8OrUndefined(bytes) : undefined),
    [bytes],
  );
  // Unset until touched, since a text area changes line ends and an unedited body must keep its bytes.
  const [body, setBody] = useState<string>();
  const [newId, setNewId] = useState(false);
  const [signRejected, setSignRejected] = useState(false);
  const [isSending, setSending] = useState(false);
  const [complaint, setComplaint] = useState<string>();
  const isLoaded = Boolean(problem ?? (details && bytes));
  useLayoutEffect(() => (isLoaded ? dialog.current?.showModal() : undefined), [isLoaded]);
  const text = body ?? original ?? '';

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    if (!details || isSending) return;
    setSending(true);
    const ending = await activities.run(`Replaying ${id}`, () =>
      replay(details, { body, newId, signRejected }),
    );
    setSending(false);
    // After a failure the text stays, to be mended.
    if (ending && !ending.isFailure) dialog.current?.close();
    else setComplaint(ending?.text ?? 'It was sent a moment ago, so it was not sent again.');
  }

  function leave(event: Event): void {
    event.preventDefault();
    if (body === undefined || body === original || confirm('Discard your edit?')) dialog.current?.close();
  }

  function format(): void {
    const formatted = formattedJson(text);
    setBody(formatted ?? body);
    setComplaint(formatted ? undefined : `This is not valid JSON${whyNotJson(text)}`);
  }

  return (
    <dialog
      ref={dialog}
      aria-labelledby="replay-title"
      onCancel={leave}
      onKeyDown={(event) => event.key === 'Escape' && leave(event)}
      onClose={onClose}
    >
      <form onSubmit={submit}>
        <h2 id="replay-title">{`${isEditing ? 'Edit and replay' : 'Replay'} ${id}`}</h2>
        <p class="facts">It is signed anew and runs through this listener, past its deduplication.</p>
        {isEditing && original !== undefined && (
          <textarea
            aria-label="Body"
            spellcheck={false}
            value={text}
            onInput={(event) => setBody(event.currentTarget.value)}
          />
        )}
        {isEditing && bytes && original === undefined && (
          <p class="notice">
            Only text of up to {formatBytes(MAX_EDITED_BYTES)} can be edited here. For this body: rolchat
            history replay {id} --edit
          </p>
        )}
        {details?.isRecovered && (
          <p class="notice pending">
            This event has reached your app since it failed. It would get it a second time.
          </p>
        )}
        {details?.isUnverified && (
          <label class="notice failed">
            <input type="checkbox" checked={signRejected} onChange={() => setSignRejected(!signRejected)} />
            <Warning details={details} />
          </label>
        )}
        {details?.canTakeNewId && (
          <label>
            <input type="checkbox" checked={newId} onChange={() => setNewId(!newId)} />
            Give it a new event id, to get past your app’s deduplication
          </label>
        )}
        {(problem ?? complaint) && <ProblemNotice problem={problem ?? { message: complaint ?? '' }} />}
        <div class="actions">
          {isEditing && original !== undefined && (
            <button type="button" onClick={format}>
              Format JSON
            </button>
          )}
          <button type="button" onClick={leave}>
            Cancel
          </button>
          <button
            type="submit"
            class="primary"
            disabled={!details || (details.isUnverified && !signRejected)}
            aria-disabled={isSending}
          >
            {isSending ? 'Sending…' : 'Sign and send'}
          </button>
        </div>
      </form>
    </dialog>
  );
}

function whyNotJson(text: string): string {
  try {
    JSON.parse(text);
    return ', or is nested too deep.';
  } catch (error) {
    return `: ${messageOf(error)}`;
  }
}
