import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { printable } from '../../core/text.ts';
import type { Details } from '../documents.ts';
import { AppAnswerView } from './app-answer-view.tsx';
import { BodyView } from './body-view.tsx';
import { CanonicalView } from './canonical-view.tsx';
import { Choice } from './choice.tsx';
import { HeaderTable } from './header-table.tsx';

const TABS = ['Body', 'Headers', 'Canonical string', 'App’s answer'] as const;

export function DeliveryTabs({ details }: { details: Details }): JSX.Element {
  const [tab, setTab] = useState<(typeof TABS)[number]>('Body');
  return (
    <>
      <Choice look="tabs" names={TABS} chosen={tab} onChoose={setTab} />
      {tab === 'Body' && <BodyView content={details.content} />}
      {tab === 'Headers' && (
        <HeaderTable caption={`${details.method} ${printable(details.url)}`} headers={details.headers} />
      )}
      {tab === 'Canonical string' && <CanonicalView canonical={details.canonical} />}
      {tab === 'App’s answer' && <AppAnswerView answer={details.app} />}
    </>
  );
}
