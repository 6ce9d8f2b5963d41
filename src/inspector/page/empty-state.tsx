import type { ComponentChildren, JSX } from 'preact';
import type { Listener } from '../documents.ts';
import { CopyButton } from './copy-button.tsx';

export function EmptyState({
  listener,
  children,
}: {
  listener: Listener;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <main class="empty">
      <img src="/icon.svg" alt="" width="48" height="48" />
      <h2>Waiting for the first delivery</h2>
      <p>
        Point a provider or a tunnel at <code>{listener.url}</code>, or send a sample from another terminal:
      </p>
      <div class="command">
        <code>{listener.triggerLine}</code>
        <CopyButton label="Copy" text={listener.triggerLine} />
      </div>
      <p>{children}</p>
    </main>
  );
}
