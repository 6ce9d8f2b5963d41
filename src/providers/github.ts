import { randomUUID } from 'node:crypto';
import { FORM_TYPE, header } from '../core/request.ts';
import { hmacScheme } from '../signing/hmac-scheme.ts';
import { defineProvider } from './define.ts';

/** Meta signs the same way. */
export const hubScheme = hmacScheme({
  recipe: { hash: 'sha256', key: 'text', parts: ['body'], separator: '', encoding: 'hex', prefix: 'sha256=' },
  signatureHeader: ['X-Hub-Signature-256'],
});

const repository = { id: 1042, full_name: 'example/shop' };

export const github = defineProvider({
  id: 'github',
  name: 'GitHub',
  scheme: hubScheme,
  recognises: (request) =>
    (header(request, 'X-GitHub-Event') ?? header(request, 'X-GitHub-Delivery')) !== undefined,

  eventId: {
    header: ['X-GitHub-Delivery'],
    // Two hooks or Apps get the same id with different payloads.
    withBody: true,

    generate: randomUUID,
  },
  otherContentType: FORM_TYPE,
  eventType: (request) => header(request, 'X-GitHub-Event'),

  headers: ({ type = 'ping' }) => [['X-GitHub-Event', type]],

  samples: {
    push: {
      description: 'Commits are pushed',
      body: () => ({
        ref: 'refs/heads/main',
        repository,
        commits: [{ message: 'Translate the café menu ☕' }],
      }),
    },
    ping: {
      description: 'A webhook is set up',
      body: () => ({ zen: 'Sign the bytes you send ✓', hook_id: 7, repository }),
    },
  },
});
