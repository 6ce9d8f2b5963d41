import type { Details, Problem, ReplayRequest, Summary, Update } from '../documents.ts';

/** The server's own "no", as opposed to a lost connection. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly problem: Problem,
  ) {
    super(problem.message);
  }
}

export function problemOf(error: unknown): Problem {
  if (error instanceof Refusal) return error.problem;
  return { message: 'The listener does not answer.', hint: 'Is rolchat listen --inspect still running?' };
}

async function call(path: string, options: RequestInit): Promise<Response> {
  const headers = { Authorization: `Bearer ${location.hash.slice(1)}` };
  const response = await fetch(`/api${path}`, { ...options, headers });
  if (!response.ok) throw new Refusal(response.status, await response.json());
  return response;
}

export async function fetchDetails(id: string, signal: AbortSignal): Promise<Details> {
  return (await call(`/deliveries/${encodeURIComponent(id)}`, { signal })).json();
}

export async function replay(id: string, request: ReplayRequest): Promise<Summary> {
  const options = { method: 'POST', body: JSON.stringify(request) };
  return (await call(`/deliveries/${encodeURIComponent(id)}/replay`, options)).json();
}

/** Not `EventSource`, which cannot send the token in a header. */
export async function* liveUpdates(): AsyncGenerator<Update> {
  const { body } = await call('/live', {});
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = '';
  for (let piece = await reader?.read(); piece?.done === false; piece = await reader?.read()) {
    const lines = piece.value.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    for (const line of lines) yield JSON.parse(line);
  }
}
