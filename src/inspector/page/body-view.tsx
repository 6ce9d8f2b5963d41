import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Header } from '../../core/request.ts';
import { FORM_TYPE, mediaType } from '../../core/request.ts';
import { printable, utf8OrUndefined, visibleBytes } from '../../core/text.ts';
import { formatBytes, MB } from '../../core/units.ts';
import { Choice } from './choice.tsx';
import { formattedJson, hexDump } from './format.ts';
import { InParts } from './in-parts.tsx';

/** Formatting more takes over half a second. */
const MAX_FORMATTED_BYTES = 2.5 * MB;

type Form = 'JSON' | 'Fields' | 'Raw' | 'Hex';

function readable(
  bytes: Uint8Array,
  headers: readonly Header[],
): { form: Form; bytes: Uint8Array } | undefined {
  const text = bytes.length <= MAX_FORMATTED_BYTES ? utf8OrUndefined(bytes) : undefined;
  const json = text && formattedJson(text);
  if (json) return { form: 'JSON', bytes: new TextEncoder().encode(json) };
  if (!text || mediaType({ headers }) !== FORM_TYPE) return undefined;
  const fields = [...new URLSearchParams(text)].map(
    ([name, value]) =>
      `${printable(name)} = ${(/^[[{]/.test(value) && formattedJson(value)) || printable(value)}`,
  );
  return { form: 'Fields', bytes: new TextEncoder().encode(fields.join('\n')) };
}

function asLines(part: Uint8Array): string {
  return utf8OrUndefined(part)?.split('\n').map(printable).join('\n') ?? visibleBytes(part);
}

export function BodyView({ bytes, headers }: { bytes: Uint8Array; headers: readonly Header[] }): JSX.Element {
  const [wanted, setWanted] = useState<Form>('JSON');
  const best = useMemo(() => readable(bytes, headers), [bytes]);
  const forms: Form[] = best ? [best.form, 'Raw', 'Hex'] : ['Raw', 'Hex'];
  const form = wanted === 'Raw' || wanted === 'Hex' ? wanted : (best?.form ?? 'Raw');

  if (bytes.length === 0) return <p class="nothing">The body is empty.</p>;
  return (
    <section class="panel">
      <header>
        {formatBytes(bytes.length)}
        {bytes.length > MAX_FORMATTED_BYTES && ', too large to format'}
        <Choice look="segments" names={forms} chosen={form} onChoose={setWanted} />
      </header>
      {form === 'Hex' ? (
        <InParts key={form} bytes={bytes} show={hexDump} look="unwrapped" />
      ) : (
        <InParts
          key={form}
          bytes={form === best?.form ? best.bytes : bytes}
          show={asLines}
          look={form === 'JSON' ? 'json' : undefined}
        />
      )}
    </section>
  );
}
