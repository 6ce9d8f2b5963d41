import { useState } from 'preact/hooks';

/** State that outlasts a reload of this tab. */
export function useKept<Value>(key: string, initial: Value): [Value, (value: Value) => void] {
  const [value, setValue] = useState<Value>(
    () => JSON.parse(sessionStorage.getItem(key) ?? 'null') ?? initial,
  );
  return [
    value,
    (next) => {
      sessionStorage.setItem(key, JSON.stringify(next ?? null));
      setValue(next);
    },
  ];
}
