import type { JSX } from 'preact';
import { count } from '../../core/units.ts';
import type { Diagnosis } from '../../diagnose/diagnosis.ts';
import { Sentence } from './sentence.tsx';

export function DiagnosisCard({ id, diagnosis }: { id: string; diagnosis: Diagnosis }): JSX.Element | null {
  const { causes, hints, ruledOut, leftOut } = diagnosis;
  if ([causes, hints, ruledOut, leftOut].every((list) => list.length === 0)) return null;
  return (
    <section class="notice diagnosis" aria-label="Diagnosis">
      <h3>Diagnosis</h3>
      {causes.map((cause) => (
        <p key={cause.id}>
          <strong>
            <Sentence text={cause.summary} />
          </strong>
          <Sentence text={cause.fix} />
        </p>
      ))}
      {ruledOut.length > 0 && (
        <p>
          <strong>No known mistake reproduces this digest.</strong>
          Most likely the secret is another one, or the body was really changed.
        </p>
      )}
      {hints.map((hint) => (
        <p key={hint}>
          <Sentence text={hint} />
        </p>
      ))}
      {ruledOut.length > 0 && (
        <details>
          <summary>{count(ruledOut.length, 'kind')} of mistake ruled out</summary>
          {ruledOut.join('; ')}.
        </details>
      )}
      {leftOut.length > 0 && (
        <p>
          Left out: {leftOut.join('; ')}. For a full search: <code>rolchat verify {id}</code>
        </p>
      )}
    </section>
  );
}
