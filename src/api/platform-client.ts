import type { Answer, Reply, Transport } from '../core/answer.ts';
import { usageFailure } from '../core/errors.ts';
import { parseJson, textAt, valueAt } from '../core/json.ts';
import { MASK } from '../core/mask.ts';
import type { Header } from '../core/request.ts';
import type { Secret } from '../core/secret.ts';
import { quoted } from '../core/text.ts';

export interface PlatformAddress {
  /** Without `/api/v1` or a final slash. */
  readonly url: string;
  readonly token: Secret;
  /** Empty only where no call names the plugin. */
  readonly pluginId: string;
}

/** Escaping cannot help "." and "..": servers and proxies resolve "%2E" too. */
export function pathSegment(id: string): string {
  if (!/^\.{0,2}$/.test(id)) return encodeURIComponent(id.toWellFormed());
  throw usageFailure('invalid_id', `${quoted(id)} cannot be an id.`, 'Copy the id again.');
}

// Assumed: the reply's form is not published.
const SECRET_PATHS = [['secret'], ['webhook_secret'], ['data', 'secret'], ['data', 'webhook_secret']];

export function secretIn({ body }: Reply): string | undefined {
  const json = parseJson(body);
  return SECRET_PATHS.map((path) => textAt(json, path)).find(Boolean);
}

/** What the receiver made of a replay or a test: a status, or why there was none. Only the sandbox is known to say. */
export function receiverAnswerIn(json: unknown): number | string | undefined {
  const status = valueAt(json, ['attempt', 'status']);
  return typeof status === 'number' ? status : textAt(json, ['attempt', 'error']);
}

/** The four published calls. Each sends one request, and never a second. */
export class PlatformClient {
  constructor(
    readonly address: PlatformAddress,
    private readonly transport: Transport,
    private readonly timeoutMs: number,
  ) {}

  /** Takes no signal, since the reply holds the only copy of the new secret. */
  changeSecret(action: 'rotate' | 'revoke'): Promise<Answer> {
    return this.post(`${this.pluginPath()}/webhook-secret/${action}`);
  }

  replay(entryId: string, signal: AbortSignal): Promise<Answer> {
    return this.post(`${this.pluginPath()}/webhook-dlq/${pathSegment(entryId)}/replay`, signal);
  }

  testSignature(signal: AbortSignal): Promise<Answer> {
    return this.post('/webhooks/test-signature', signal);
  }

  /** A reply's body without the token, which error pages like to echo. */
  showable({ body }: Reply): string {
    const token = this.address.token.reveal();
    const inJson = JSON.stringify(token).slice(1, -1);
    const forms = [token, inJson, inJson.replaceAll('/', '\\/'), encodeURIComponent(token)];
    return forms.reduce((text, form) => text.replaceAll(form, MASK), body.toString());
  }

  private pluginPath(): string {
    return `/plugins/${pathSegment(this.address.pluginId)}`;
  }

  private post(path: string, signal?: AbortSignal): Promise<Answer> {
    const { url, token } = this.address;
    const headers: Header[] = [
      // Assumed: how the API authenticates is not published.
      ['Authorization', `Bearer ${token.reveal()}`],
      ['Accept', 'application/json'],
    ];
    const request = { method: 'POST', url: `${url}/api/v1${path}`, headers, body: Buffer.alloc(0) };
    return this.transport(request, { timeoutMs: this.timeoutMs, signal });
  }
}
