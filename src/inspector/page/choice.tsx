import type { JSX } from 'preact';

interface Props<Name> {
  look: 'tabs' | 'segments';
  names: readonly Name[];
  chosen: Name;
  onChoose(name: NoInfer<Name>): void;
}

export function Choice<Name extends string>({ look, names, chosen, onChoose }: Props<Name>): JSX.Element {
  return (
    <div class={look}>
      {names.map((name) => (
        <button key={name} type="button" aria-pressed={name === chosen} onClick={() => onChoose(name)}>
          {name}
        </button>
      ))}
    </div>
  );
}
