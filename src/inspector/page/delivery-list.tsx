import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { DeliveryRow } from './delivery-row.tsx';
import type { Row } from './rows.ts';
import type { Deliveries } from './use-deliveries.ts';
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
  found: Deliveries;
  selectedId?: string;
  onSelect(id: string): void;
}

export const focusList = (): void => document.getElementById('deliveries')?.focus();

export function DeliveryList({ rows, found, selectedId, onSelect }: Props): JSX.Element {
  const list = useRef<HTMLDivElement>(null);
  const { start, end, measure } = useWindow(list, rows);

  const inView = rows.slice(start, end);
  found.watch([...new Set([...inView.map(({ delivery }) => delivery.id), selectedId ?? []].flat())]);
  useLayoutEffect(() => {
    if (end >= rows.length) found.loadMore();
  }, [end, rows.length]);

  const selectedAt = rows.findIndex(({ delivery }) => delivery.id === selectedId);
  useLayoutEffect(() => {
    if (!list.current || selectedAt < 0) return;
    const { scrollTop, clientHeight } = list.current;
    const top = selectedAt * ROW_HEIGHT;
    list.current.scrollTop = Math.min(top, Math.max(scrollTop, top + ROW_HEIGHT - clientHeight));
    measure();
  }, [selectedId]);

  function move(step: number): void {
    const row = rows[Math.max(0, Math.min(rows.length - 1, selectedAt + step))];
    if (row) onSelect(row.delivery.id);
  }

  /** Passes over the attempts under an event, or "r" and then "j" would lead to the replay that was just made. */
  function moveToEvent(direction: 1 | -1): void {
    const others =
      direction > 0 ? rows.slice(selectedAt + 1) : rows.slice(0, Math.max(selectedAt, 0)).toReversed();
    const row = others.find(({ isNested }) => !isNested);
    if (row) onSelect(row.delivery.id);
  }

  function onKeyDown(event: KeyboardEvent): void {
    const step = STEPS[event.key];
    if (!step) return;
    event.preventDefault();
    move(step);
  }

  useShortcuts({ j: () => moveToEvent(1), k: () => moveToEvent(-1) });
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
      {rows.length === 0 && (
        <p class="nothing">
          {found.problem?.message ??
            (found.isSearching ? 'Searching…' : 'No stored delivery matches the filter.')}
        </p>
      )}
      <div style={{ height: `${rows.length * ROW_HEIGHT}px` }}>
        {inView.map((row, offset) => (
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
