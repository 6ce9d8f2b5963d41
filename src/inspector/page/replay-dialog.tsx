import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Details } from '../documents.ts';
import { formattedJson } from './format.ts';
import { ProblemNotice } from './problem-notice.tsx';
import type { Replayer } from './use-replay.ts';

interface Props {
  details: Details;
  isEditing: boolean;
  replayer: Replayer;
  onClose(): void;
}

export function ReplayDialog({ details, isEditing, replayer, onClose }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  // Unset until touched, since a text area changes line ends and an unedited body must keep its bytes.
  const [body, setBody] = useState<string>();
  const [newId, setNewId] = useState(false);
  const [signRejected, setSignRejected] = useState(false);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const text = body ?? ('body' in details.content ? details.content.body : '');
  const { isUnverified } = details;

  function submit(event: Event): void {
    event.preventDefault();
    replayer.send({ body, newId, signRejected });
  }

  return (
    <dialog ref={dialog} aria-labelledby="replay-title" onClose={onClose}>
      <form onSubmit={submit}>
        <h2 id="replay-title">{`${isEditing ? 'Edit and replay' : 'Replay'} ${details.id}`}</h2>
        <p class="facts">It is signed anew and runs through this listener, past its deduplication.</p>
        {isEditing && (
          <textarea
            aria-label="Body"
            spellcheck={false}
            value={text}
            onInput={(event) => setBody(event.currentTarget.value)}
          />
        )}
        {isUnverified && (
          <label class="notice failed">
            <input type="checkbox" checked={signRejected} onChange={() => setSignRejected(!signRejected)} />
            <span>
              <strong>Sign this unverified request.</strong> Anyone may have sent it, and with a real
              signature your app will trust it.
            </span>
          </label>
        )}
        <label>
          <input type="checkbox" checked={newId} onChange={() => setNewId(!newId)} />
          Give it a new event id, to get past your app’s deduplication
        </label>
        {replayer.problem && <ProblemNotice problem={replayer.problem} />}
        <div class="actions">
          {isEditing && (
            <button type="button" onClick={() => setBody(formattedJson(text) ?? body)}>
              Format JSON
            </button>
          )}
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="submit" class="primary" disabled={replayer.isBusy || (isUnverified && !signRejected)}>
            Sign and send
          </button>
        </div>
      </form>
    </dialog>
  );
}
