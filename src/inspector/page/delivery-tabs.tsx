import type { JSX } from 'preact';
import { printable, unambiguousBytes } from '../../core/text.ts';
import { formatBytes } from '../../core/units.ts';
import type { Details } from '../documents.ts';
import { getBytes } from './api.ts';
import { AppAnswerView } from './app-answer-view.tsx';
import { BodyView } from './body-view.tsx';
import { Choice } from './choice.tsx';
import { HeaderTable } from './header-table.tsx';
import { InParts } from './in-parts.tsx';
import { ProblemNotice } from './problem-notice.tsx';
import { useFetched } from './use-fetched.ts';

const TABS = ['Body', 'Headers', 'Canonical string', 'App’s answer'] as const;

export type Tab = (typeof TABS)[number];

function RequestBody({ details }: { details: Details }): JSX.Element {
  const { value: bytes, problem } = useFetched(getBytes, `/deliveries/${details.id}/body`);
  if (!bytes) return problem ? <ProblemNotice problem={problem} /> : <p class="nothing">Loading…</p>;
  const wasRefusedFirst = details.outcome === 'rejected' && details.checks[0]?.code === 'not_reached';
  if (bytes.length === 0 && wasRefusedFirst)
    return <p class="nothing">The request was refused before its body was read, so that is not stored.</p>;
  return <BodyView bytes={bytes} headers={details.headers} />;
}

function Canonical({ details }: { details: Details }): JSX.Element {
  const { value: bytes, problem } = useFetched(getBytes, `/deliveries/${details.id}/signed`);
  if (!details.signsSomething) return <p class="nothing">This provider signs no part of the request.</p>;
  if (!bytes) return problem ? <ProblemNotice problem={problem} /> : <p class="nothing">Loading…</p>;
  return (
    <section class="panel">
      <header>
        The signature must cover these {formatBytes(bytes.length)}. Invisible characters are escaped, and
        backslashes doubled.
        {details.isUrlMasked && ' A credential in the URL is masked here; the sender signed the real one.'}
      </header>
      <InParts bytes={bytes} show={unambiguousBytes} />
    </section>
  );
}

export function DeliveryTabs({
  details,
  tab,
  onTab,
}: {
  details: Details;
  tab: Tab;
  onTab(tab: Tab): void;
}): JSX.Element {
  return (
    <>
      <Choice look="tabs" names={TABS} chosen={tab} onChoose={onTab} />
      {tab === 'Body' && <RequestBody details={details} />}
      {tab === 'Headers' && (
        <HeaderTable caption={`${details.method} ${printable(details.url)}`} headers={details.headers} />
      )}
      {tab === 'Canonical string' && <Canonical details={details} />}
      {tab === 'App’s answer' && <AppAnswerView details={details} />}
    </>
  );
}
