import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import { DeliveryRow } from './delivery-row.tsx';
import type { Row } from './rows.ts';
import { useShortcuts } from './use-shortcuts.ts';
import { ROW_HEIGHT, useWindow } from './use-window.ts';

const STEPS: Readonly<Record<string, number>> = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 10,
  PageUp: -10,
  End: Number.POSITIVE_INFINITY,
  Home: Number.NEGATIVE_INFINITY,
};

interface Props {
  rows: readonly Row[];
  selectedId?: string;
  onSelect(id: string): void;
}

export function DeliveryList({ rows, selectedId, onSelect }: Props): JSX.Element {
  const list = useRef<HTMLDivElement>(null);
  const { start, end, measure } = useWindow(list, rows);

  function move(step: number): void {
    const from = rows.findIndex(({ delivery }) => delivery.id === selectedId);
    const index = Math.max(0, Math.min(rows.length - 1, from + step));
    const row = rows[index];
    if (!row || !list.current) return;
    const { scrollTop, clientHeight } = list.current;
    const top = index * ROW_HEIGHT;
    list.current.scrollTop = Math.min(top, Math.max(scrollTop, top + ROW_HEIGHT - clientHeight));
    onSelect(row.delivery.id);
  }

  function onKeyDown(event: KeyboardEvent): void {
    const step = STEPS[event.key];
    if (!step) return;
    event.preventDefault();
    move(step);
  }

  useShortcuts({ j: () => move(1), k: () => move(-1) });
  return (
    <div
      ref={list}
      id="deliveries"
      role="listbox"
      aria-label="Deliveries"
      aria-activedescendant={selectedId}
      tabIndex={0}
      onScroll={measure}
      onKeyDown={onKeyDown}
    >
      {rows.length === 0 && <p class="nothing">No delivery matches the filter.</p>}
      <div style={{ height: `${rows.length * ROW_HEIGHT}px` }}>
        {rows.slice(start, end).map((row, offset) => (
          <DeliveryRow
            key={row.delivery.id}
            row={row}
            index={start + offset}
            total={rows.length}
            isSelected={row.delivery.id === selectedId}
            onSelect={onSelect}
          />
        ))}
      </div>
    </div>
  );
}
