import type { JSX } from 'preact';
import type { Live } from './use-live.ts';

export function TopBar({ live: { connection, listener } }: { live: Live }): JSX.Element {
  return (
    <header class="top-bar">
      <img src="/icon.svg" alt="" width="24" height="24" />
      <h1>
        rolchat <span>inspector</span>
      </h1>
      {listener && <code>{listener.url}</code>}
      {listener && listener.others > 0 && <small>{`${listener.others} from other projects not shown`}</small>}
      <span class={`badge ${connection}`} role="status">
        {connection}
      </span>
    </header>
  );
}
