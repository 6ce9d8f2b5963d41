import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import { OUTCOMES } from '../../history/delivery.ts';
import type { Filter } from './rows.ts';
import { useShortcuts } from './use-shortcuts.ts';

interface Props {
  filter: Filter;
  onChange(filter: Filter): void;
}

export function FilterBar({ filter, onChange }: Props): JSX.Element {
  const search = useRef<HTMLInputElement>(null);
  useShortcuts({ '/': () => search.current?.focus() });
  return (
    <search>
      <input
        ref={search}
        type="search"
        aria-label="Filter"
        placeholder="Type, id, path, status"
        value={filter.text}
        onInput={(event) => onChange({ ...filter, text: event.currentTarget.value })}
        onKeyDown={({ key }) => key === 'Enter' && document.getElementById('deliveries')?.focus()}
      />
      <select
        aria-label="Outcome"
        value={filter.outcome}
        onChange={(event) => onChange({ ...filter, outcome: event.currentTarget.value })}
      >
        <option value="">any outcome</option>
        {OUTCOMES.map((outcome) => (
          <option key={outcome}>{outcome}</option>
        ))}
      </select>
      <button
        type="button"
        title="Keep the attempts of one event together"
        aria-pressed={filter.isGrouped}
        onClick={() => onChange({ ...filter, isGrouped: !filter.isGrouped })}
      >
        Group
      </button>
    </search>
  );
}
