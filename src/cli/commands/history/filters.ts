import { OUTCOMES } from '../../../history/delivery.ts';
import type { HistoryFilter } from '../../../storage/history.ts';
import { list, type OptionsOf, optional } from '../../flags/flag.ts';
import { oneOf, pastTime } from '../../flags/parsers.ts';
import { eventTypeFlag } from '../../flags/shared.ts';

export const eventFilterFlags = {
  type: eventTypeFlag,
  since: optional('--since <time>', 'only from this time, or from so long ago, as in 2h', pastTime),
  until: optional('--until <time>', 'only up to this time', pastTime),
};

export const filterFlags = {
  outcome: list('--outcome <outcomes>', 'only these', oneOf(OUTCOMES)),
  ...eventFilterFlags,
};

export function filterOf({
  outcome,
  type,
  since,
  until,
}: Partial<OptionsOf<typeof filterFlags>>): HistoryFilter {
  return { outcomes: outcome, types: type, sinceMs: since, untilMs: until };
}
