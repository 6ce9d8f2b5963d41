import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Details } from '../documents.ts';
import { CopyButton } from './copy-button.tsx';
import { ProblemNotice } from './problem-notice.tsx';
import { ReplayDialog } from './replay-dialog.tsx';
import { useReplay } from './use-replay.ts';
import { useShortcuts } from './use-shortcuts.ts';

interface Props {
  details: Details;
  /** False while the next selection loads, when a key would replay the wrong delivery. */
  isCurrent: boolean;
  onReplayed(id: string): void;
}

export function Actions({ details, isCurrent, onReplayed }: Props): JSX.Element {
  const [dialog, setDialog] = useState<'confirm' | 'edit'>();
  const replayer = useReplay(details.id, onReplayed);
  const isText = 'body' in details.content;

  function replay(): void {
    if (details.isUnverified) setDialog('confirm');
    else replayer.send({ newId: false, signRejected: false });
  }

  const edit = (): void => setDialog(isText ? 'edit' : undefined);
  useShortcuts(isCurrent ? { r: ({ repeat }) => repeat || replay(), e: edit } : {});
  return (
    <>
      <div class="actions">
        <CopyButton label="Copy as curl" text={details.curl} />
        <button
          type="button"
          disabled={!isText}
          title={isText ? undefined : 'The body is not text'}
          onClick={edit}
        >
          Edit and replay
        </button>
        <button type="button" class="primary" disabled={replayer.isBusy} onClick={replay}>
          Replay
        </button>
      </div>
      {dialog ? (
        <ReplayDialog
          details={details}
          isEditing={dialog === 'edit'}
          replayer={replayer}
          onClose={() => setDialog(undefined)}
        />
      ) : (
        replayer.problem && <ProblemNotice problem={replayer.problem} />
      )}
    </>
  );
}
