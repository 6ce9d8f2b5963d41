import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import * as v from 'valibot';
import { Failure, messageOf, usageFailure } from '../core/errors.ts';
import { parseJson } from '../core/json.ts';
import { MB } from '../core/units.ts';
import { detailsOf, summaryOf } from './describe.ts';
import { MAX_LISTED, type Problem } from './documents.ts';
import type { LiveFeed } from './live-feed.ts';
import type { InspectorSource, ReplayWish } from './source.ts';

const REPLAY_REQUEST = v.object({
  body: v.optional(v.string()),
  newId: v.optional(v.boolean(), false),
  signRejected: v.optional(v.boolean(), false),
});

const TOO_LARGE: Problem = { message: 'The edited body is over 16 MB.' };
const GONE: Problem = { message: 'This delivery is no longer in the history.' };

function changesOf(text: string): ReplayWish {
  const result = v.safeParse(REPLAY_REQUEST, parseJson(text));
  if (!result.success)
    throw usageFailure('invalid_request', 'This is no replay request.', 'Reload the page.');
  const { body, ...choices } = result.output;
  return { ...choices, body: body === undefined ? undefined : Buffer.from(body) };
}

export function apiRoutes(source: InspectorSource, feed: LiveFeed): Hono {
  return new Hono()
    .get('/live', (context) => {
      const listener = {
        url: source.listenerUrl,
        triggerLine: source.triggerLine,
        others: source.countOthers(),
      };
      const lines = feed.open({ listener, deliveries: source.list(MAX_LISTED).map(summaryOf).reverse() });
      return context.body(lines, 200, { 'Content-Type': 'application/x-ndjson' });
    })
    .get('/deliveries/:id', (context) => {
      const delivery = source.find(context.req.param('id'));
      return delivery ? context.json(detailsOf(delivery, source.providers)) : context.json(GONE, 404);
    })
    .post(
      '/deliveries/:id/replay',
      bodyLimit({ maxSize: 16 * MB, onError: (context) => context.json(TOO_LARGE, 413) }),
      async (context) => {
        const changes = changesOf(await context.req.text());
        return context.json(summaryOf(await source.replay(context.req.param('id'), changes)));
      },
    )
    .onError((error, context) =>
      error instanceof Failure
        ? context.json({ message: error.message, hint: error.hint }, 422)
        : context.json({ message: `The inspector failed: ${messageOf(error)}` }, 500),
    );
}
