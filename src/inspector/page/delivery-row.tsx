import type { JSX } from 'preact';
import { timeOf, titleOf } from './format.ts';
import { OutcomeBadge } from './outcome-badge.tsx';
import type { Row } from './rows.ts';
import { ROW_HEIGHT } from './use-window.ts';

interface Props {
  row: Row;
  index: number;
  total: number;
  isSelected: boolean;
  onSelect(id: string): void;
}

export function DeliveryRow({ row, index, total, isSelected, onSelect }: Props): JSX.Element {
  const { delivery, attempt, attempts, isNested } = row;
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: the list takes the keys
    // biome-ignore lint/a11y/useFocusableInteractive: the list keeps the focus, since rows come and go
    <div
      id={delivery.id}
      class={isNested ? 'row nested' : 'row'}
      role="option"
      aria-selected={isSelected}
      aria-posinset={index + 1}
      aria-setsize={total}
      style={{ top: `${index * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` }}
      onClick={() => onSelect(delivery.id)}
    >
      <strong>{titleOf(delivery)}</strong>
      <OutcomeBadge delivery={delivery} />
      <small>
        {attempts > 1 && <b class="tag">{`${attempt} of ${attempts}`}</b>}
        {delivery.replayOf && <b class="tag">replay</b>}
        {delivery.route && delivery.route !== '/*' && <b class="tag">{delivery.route}</b>}
        {delivery.eventId ?? delivery.reason ?? delivery.path}
      </small>
      <time>{timeOf(delivery.receivedAtMs)}</time>
    </div>
  );
}
