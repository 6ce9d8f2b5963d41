import { formatCurl } from '../capture/curl.ts';
import { isUnsigned } from '../core/checks.ts';
import { maskHeaders, maskUrl } from '../core/mask.ts';
import { pathAndQuery } from '../core/request.ts';
import { printable, shorten, unambiguousBytes } from '../core/text.ts';
import type { Delivery, RecordedDelivery } from '../history/delivery.ts';
import { bodyJson } from '../history/delivery-json.ts';
import { isUnverified } from '../history/replay-request.ts';
import type { Provider } from '../providers/provider.ts';
import type { AppAnswer, Details, Summary } from './documents.ts';

const MAX_SUMMARY_TEXT = 200;

const brief = (text: string): string => printable(shorten(text, MAX_SUMMARY_TEXT));

/** Safe for a delivery that is not masked yet: it takes no header and no body. */
export function summaryOf(delivery: RecordedDelivery): Summary {
  const { id, receivedAtMs, provider, status, outcome, durationMs, eventId, eventType, reason } = delivery;
  return {
    id,
    receivedAtMs,
    route: delivery.route,
    provider,
    isUnsigned: isUnsigned(delivery),
    method: delivery.request.method,
    path: brief(maskUrl(pathAndQuery(delivery.localUrl))),
    status,
    outcome,
    durationMs,
    eventId: eventId && brief(eventId),
    eventType: eventType && brief(eventType),
    reason: reason && brief(reason),
    replayOf: delivery.replayOf,
  };
}

function appAnswerOf({ url, answer }: NonNullable<Delivery['app']>): AppAnswer {
  const asked = { url: maskUrl(url), durationMs: answer.durationMs };
  if ('error' in answer) return { ...asked, error: answer.error.message };
  const { status, headers, body } = answer;
  return { ...asked, status, headers: maskHeaders(headers), content: bodyJson(body) };
}

/** For a masked delivery only. */
export function detailsOf(delivery: RecordedDelivery, providers: readonly Provider[]): Details {
  const { from, checks, notes, diagnosis, request, app } = delivery;
  const scheme = providers.find(({ id }) => id === delivery.provider)?.scheme;
  const signed = scheme?.signedBytes?.(request);
  return {
    ...summaryOf(delivery),
    from,
    url: request.url,
    checks,
    notes,
    diagnosis,
    headers: request.headers,
    content: bodyJson(request.body),
    canonical: signed && {
      text: unambiguousBytes(signed),
      bytes: signed.length,
      isUrlMasked: scheme?.signsUrl === true && Boolean(delivery.masked?.query.length),
    },
    app: app && appAnswerOf(app),
    curl: formatCurl(request),
    isUnverified: isUnverified(delivery),
  };
}
