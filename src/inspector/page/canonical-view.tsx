import type { JSX } from 'preact';
import { formatBytes } from '../../core/units.ts';
import type { Details } from '../documents.ts';

export function CanonicalView({ canonical }: Pick<Details, 'canonical'>): JSX.Element {
  if (!canonical) return <p class="nothing">This provider signs no part of the request.</p>;
  return (
    <section class="panel">
      <header>
        The signature must cover these {formatBytes(canonical.bytes)}. Invisible characters are escaped, and
        backslashes doubled.
        {canonical.isUrlMasked && ' A credential in the URL is masked here; the sender signed the real one.'}
      </header>
      <pre>{canonical.text}</pre>
    </section>
  );
}
