import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import { OUTCOMES } from '../../history/delivery.ts';
import type { Filter } from '../documents.ts';
import { focusList } from './delivery-list.tsx';
import { useShortcuts } from './use-shortcuts.ts';

export const NO_FILTER: Filter = { text: '', outcome: '', route: '' };

export const isFiltering = (filter: Filter): boolean =>
  Object.values(filter).some((value) => value.trim() !== '');

interface Props {
  filter: Filter;
  onChange(filter: Filter): void;
  routes: readonly string[];
  isGrouped: boolean;
  onGroup(isGrouped: boolean): void;
}

export function FilterBar({ filter, onChange, routes, isGrouped, onGroup }: Props): JSX.Element {
  const search = useRef<HTMLInputElement>(null);
  useShortcuts({ '/': () => search.current?.focus() });
  const choice = (name: 'outcome' | 'route', label: string, values: readonly string[]): JSX.Element => (
    <select
      aria-label={label}
      value={filter[name]}
      onChange={(event) => onChange({ ...filter, [name]: event.currentTarget.value })}
      onKeyDown={leaveOnEnter}
    >
      <option value="">any {name}</option>
      {[...new Set([...values, filter[name]])].filter(Boolean).map((value) => (
        <option key={value}>{value}</option>
      ))}
    </select>
  );
  return (
    <search>
      <input
        ref={search}
        type="search"
        aria-label="Filter"
        placeholder="Search bodies, ids, types and outcomes"
        value={filter.text}
        onInput={(event) => onChange({ ...filter, text: event.currentTarget.value })}
        onKeyDown={leaveOnEnter}
      />
      {choice('outcome', 'Outcome', OUTCOMES)}
      {(routes.length > 1 || filter.route) && choice('route', 'Route', routes)}
      <button
        type="button"
        title="Keep the attempts of one event together"
        aria-pressed={isGrouped}
        onClick={() => onGroup(!isGrouped)}
      >
        Group
      </button>
    </search>
  );
}

function leaveOnEnter(event: KeyboardEvent): void {
  if (event.key !== 'Enter') return;
  event.preventDefault();
  focusList();
}
