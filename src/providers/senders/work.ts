import { SECOND } from '../../core/clock.ts';
import { textAt } from '../../core/json.ts';
import { header } from '../../core/request.ts';
import { sampleOf } from '../define.ts';
import { fromRecipe } from '../from-recipe.ts';
import { typeOf } from './batches.ts';

const TITLE = 'The café menu does not load ☕';

const gitlab = fromRecipe(
  'gitlab',
  {
    signature: 'X-Gitlab-Token',
    algorithm: 'token',
    id: ['Idempotency-Key', 'webhook-id'],
    type: 'X-Gitlab-Event',
  },
  {
    name: 'GitLab',
    notes: [
      'Given a signing token, GitLab signs as Standard Webhooks, which is safer: use the provider "standard" for that.',
      'Older servers send no event id.',
    ],
    samples: sampleOf('Push Hook', 'Commits are pushed', {
      object_kind: 'push',
      ref: 'refs/heads/main',
      commits: [{ title: TITLE }],
    }),
  },
);

const linear = fromRecipe(
  'linear',
  {
    signature: 'Linear-Signature',
    timestamp: '$.webhookTimestamp',
    unit: 'ms',
    tolerance: 60,
    type: '$.type',
  },
  {
    name: 'Linear',
    unconfirmed: ['Whether Linear-Delivery stays the same on a retry, so nothing is deduplicated.'],
    samples: sampleOf('Issue', 'An issue is created', ({ nowMs }) => ({
      action: 'create',
      data: { title: TITLE },
      webhookTimestamp: nowMs,
    })),
  },
);

const sentry = fromRecipe(
  'sentry',
  { signature: 'Sentry-Hook-Signature', timestamp: 'Sentry-Hook-Timestamp', type: 'Sentry-Hook-Resource' },
  {
    name: 'Sentry',
    eventType: (request, json) => typeOf(header(request, 'Sentry-Hook-Resource'), textAt(json, ['action'])),
    headers: ({ type = '' }) => [
      ['Sentry-Hook-Resource', type.includes('.') ? type.replace(/\..*/, '') : 'issue'],
    ],
    timeoutMs: SECOND,
    guarantees: { timeout: true },
    notes: ['The secret is the client secret. The timestamp is sent, but not signed.'],
    samples: sampleOf('issue.created', 'An issue appears', {
      action: 'created',
      data: { issue: { title: TITLE } },
    }),
    emptyEvent: (type) => ({ action: type.replace(/^[^.]*\./, ''), data: {} }),
  },
);

const pagerduty = fromRecipe(
  'pagerduty',
  { signature: 'X-PagerDuty-Signature: v1={}', split: ',', id: 'X-Webhook-Id', type: '$.event.event_type' },
  {
    name: 'PagerDuty',
    timeoutMs: 5 * SECOND,
    guarantees: { timeout: true, signatureList: ',' },
    samples: sampleOf('incident.triggered', 'An incident starts', {
      event: { resource_type: 'incident', data: { title: TITLE } },
    }),
  },
);

const vercel = fromRecipe(
  'vercel',
  { signature: 'X-Vercel-Signature', algorithm: 'sha1', id: '$.id', type: '$.type' },
  {
    name: 'Vercel',
    samples: sampleOf('deployment.succeeded', 'A deployment is ready', {
      payload: { deployment: { name: 'café' } },
    }),
  },
);

const typeform = fromRecipe(
  'typeform',
  { signature: 'Typeform-Signature: sha256={}', encoding: 'base64', type: '$.event_type' },
  {
    name: 'Typeform',
    unconfirmed: [
      'The place of the event type.',
      'Whether "event_id" names an event, so nothing is deduplicated.',
    ],
    samples: sampleOf('form_response', 'A form is filled in', ({ id }) => ({
      event_id: id,
      form_response: { answers: [{ text: TITLE }] },
    })),
  },
);

const calendly = fromRecipe(
  'calendly',
  {
    signature: 'Calendly-Webhook-Signature: v1={}',
    timestamp: 'Calendly-Webhook-Signature: t={}',
    split: ',',
    message: '{timestamp}.{body}',
    tolerance: 180,
    type: '$.event',
  },
  {
    name: 'Calendly',
    timeoutMs: 15 * SECOND,
    guarantees: { timeout: true },
    notes: ['The secret is the signing key. An answer of 410 deletes the subscription.'],
    unconfirmed: ['The tolerance of 180 s.', 'The place of the event type.'],
    samples: sampleOf('invitee.created', 'A meeting is booked', { payload: { name: 'Zoë Exemple' } }),
  },
);

const docusign = fromRecipe(
  'docusign',
  { signature: 'X-DocuSign-Signature-*', encoding: 'base64', type: '$.event' },
  {
    name: 'Docusign',
    unconfirmed: [
      'That each key has a numbered header of its own.',
      'The place of the event type, and that the body may be XML.',
    ],
    samples: sampleOf('envelope-completed', 'Everyone has signed', {
      data: { envelopeSummary: { emailSubject: 'Contrat à signer' } },
    }),
  },
);

export const workSenders = [gitlab, linear, sentry, pagerduty, vercel, typeform, calendly, docusign];
