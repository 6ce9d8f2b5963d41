import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { visibleBytes } from '../../core/text.ts';
import { formatBytes, KB } from '../../core/units.ts';
import type { Body } from '../documents.ts';
import { Choice } from './choice.tsx';
import { bytesOf, formattedJson, hexDump, printableLines } from './format.ts';
import { JsonText } from './json-text.tsx';

const MAX_HEX_BYTES = 256 * KB;

type Form = 'JSON' | 'Raw' | 'Hex';

export function BodyView({ content }: { content: Body }): JSX.Element {
  const [wanted, setWanted] = useState<Form>('JSON');
  const bytes = useMemo(() => bytesOf(content), [content]);
  const json = useMemo(() => ('body' in content ? formattedJson(content.body) : undefined), [content]);
  const forms: Form[] = json ? ['JSON', 'Raw', 'Hex'] : ['Raw', 'Hex'];
  const form = forms.includes(wanted) ? wanted : 'Raw';
  // The list renders the page ten times a second, and a body can be megabytes.
  const shown = useMemo(() => {
    if (form === 'Hex') return hexDump(bytes.subarray(0, MAX_HEX_BYTES));
    if (form === 'JSON' && json) return <JsonText json={printableLines(json)} />;
    return 'body' in content ? printableLines(content.body) : visibleBytes(bytes);
  }, [content, form]);

  if (bytes.length === 0) return <p class="nothing">The body is empty.</p>;
  return (
    <section class="panel">
      <header>
        {formatBytes(bytes.length)}
        {'bodyBase64' in content && ', not UTF-8'}
        {form === 'Hex' &&
          bytes.length > MAX_HEX_BYTES &&
          `; the first ${formatBytes(MAX_HEX_BYTES)} are shown`}
        <Choice look="segments" names={forms} chosen={form} onChoose={setWanted} />
      </header>
      <pre class={form === 'Hex' ? 'unwrapped' : undefined}>{shown}</pre>
    </section>
  );
}
