import { Hono } from 'hono';
import type { AttemptRecord } from '../api/sandbox-routes.ts';
import { rfc3339 } from '../core/clock.ts';
import { formatDuration } from '../core/units.ts';
import { PLUGIN_RULES } from '../providers/platform-rules.ts';
import { ROTATION_OVERLAP_MS } from '../providers/rolchat.ts';
import type { Dispatcher } from './dispatcher.ts';
import { defaultEndpointId, type Endpoint, notFound } from './endpoints.ts';
import { ping, requireUrl } from './ping.ts';
import type { World } from './world.ts';

function attemptReply(record: AttemptRecord | undefined): object {
  return { event_id: record?.eventId, attempt: { status: record?.status, error: record?.error } };
}

/** The four routes that RolChat publishes. Their reply bodies are not published, so these are our own. */
export function publishedRoutes(world: World, dispatcher: Dispatcher): Hono {
  const { database, endpoints, keyring, jobs, log, clock } = world;

  function plugin(id: string): Endpoint {
    const endpoint = endpoints.find(id);
    if (endpoint?.provider === PLUGIN_RULES.providerId) return endpoint;
    throw notFound(`plugin "${id}"`, 'See the ids with: rolchat sandbox endpoint list');
  }

  return new Hono()
    .post('/plugins/:id/webhook-secret/rotate', (context) => {
      const owner = endpoints.ownerOf(plugin(context.req.param('id')));
      const overlapEnd = rfc3339(clock.now() + ROTATION_OVERLAP_MS);
      return database.transaction(() => {
        const secret = keyring.replace(owner, ROTATION_OVERLAP_MS);
        log.audit(
          'secret.rotated',
          `The secret of ${owner.id} was rotated. The previous one verifies for ${formatDuration(ROTATION_OVERLAP_MS)} more.`,
        );
        return context.json({ secret: secret.reveal(), previous_secret_expires_at: overlapEnd });
      });
    })
    .post('/plugins/:id/webhook-secret/revoke', (context) => {
      const owner = endpoints.ownerOf(plugin(context.req.param('id')));
      return database.transaction(() => {
        const secret = keyring.replace(owner, 0);
        log.audit(
          'secret.revoked',
          `The secret of ${owner.id} was revoked, and a new one issued.`,
          'administrators',
        );
        return context.json({ secret: secret.reveal() });
      });
    })
    .post('/plugins/:id/webhook-dlq/:entry/replay', async (context) => {
      const { id } = plugin(context.req.param('id'));
      const job = jobs.find(context.req.param('entry'));
      if (!job?.death || job.endpointId !== id)
        throw notFound(
          `dead letter "${context.req.param('entry')}" of ${id}`,
          'See them with: rolchat dlq list --sandbox',
        );
      requireUrl(endpoints.get(job.endpointId));
      jobs.schedule(job.id, 0, 0);
      return context.json(attemptReply(await dispatcher.attempt(job.id)), 202);
    })
    .post('/webhooks/test-signature', async (context) =>
      context.json(
        attemptReply(
          await ping(
            world,
            dispatcher,
            plugin(context.req.query('plugin') ?? defaultEndpointId(PLUGIN_RULES)),
          ),
        ),
        202,
      ),
    );
}
