import { project } from './cli.ts';
import { app } from './http.ts';

export const TOKEN = 'tok-4f9a/c2';

export const jsonAnswer =
  (status, document, headers = {}) =>
  (_, response) =>
    void response.writeHead(status, headers).end(JSON.stringify(document));

const PUBLISHED =
  /^\/api\/v1\/(plugins\/[^/]+\/(webhook-secret\/(rotate|revoke)|webhook-dlq\/[^/]+\/replay)|webhooks\/test-signature)$/;

/** An API with the four published routes and nothing else. */
export function publishedApi(answer = jsonAnswer(200, { secret: 'new-secret' })) {
  return app((request, ...rest) =>
    request.method === 'POST' && PUBLISHED.test(request.url) ? answer(request, ...rest) : 404,
  );
}

/** That API, and a project whose environment points to it. */
export async function platform(answer, variables = {}) {
  const api = await publishedApi(answer);
  return {
    ...project({
      ROLCHAT_API_URL: api.url,
      ROLCHAT_API_TOKEN: TOKEN,
      ROLCHAT_PLUGIN_ID: 'p/1',
      ...variables,
    }),
    api,
  };
}
