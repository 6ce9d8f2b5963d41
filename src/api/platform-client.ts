import { brotliDecompressSync, constants, unzipSync } from 'node:zlib';
import type { Answer, Reply, Transport } from '../core/answer.ts';
import { usageFailure } from '../core/errors.ts';
import { hideSecrets } from '../core/mask.ts';
import { USER_AGENT } from '../core/package.ts';
import type { Header } from '../core/request.ts';
import { header } from '../core/request.ts';
import type { Secret } from '../core/secret.ts';
import { quoted } from '../core/text.ts';
import { MB } from '../core/units.ts';
import { SANDBOX_TOKEN_PREFIX } from './sandbox-routes.ts';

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

const MAX_REPLY_BYTES = 8 * MB;

/** We ask for no compression, which a gateway may add all the same. What does not unpack stays as it came. */
function unpacked(reply: Reply): Reply {
  const encoding = header(reply, 'Content-Encoding')?.toLowerCase();
  if (encoding === undefined) return reply;
  const limit = { maxOutputLength: MAX_REPLY_BYTES };
  try {
    const body =
      encoding === 'br'
        ? brotliDecompressSync(reply.body, limit)
        : unzipSync(reply.body, { ...limit, finishFlush: constants.Z_SYNC_FLUSH });
    return { ...reply, body };
  } catch {
    return reply;
  }
}

/** The four published calls. Each sends one request, and never a second. */
export class PlatformClient {
  constructor(
    readonly address: PlatformAddress,
    private readonly transport: Transport,
    private readonly timeoutMs: number,
  ) {}

  secretUrl(action: 'rotate' | 'revoke'): string {
    return `${this.pluginUrl()}/webhook-secret/${action}`;
  }

  replay(entryId: string, signal: AbortSignal): Promise<Answer> {
    return this.post(`${this.pluginUrl()}/webhook-dlq/${pathSegment(entryId)}/replay`, signal);
  }

  /** The platform tells the calling plugin by its token. The sandbox has one token for all, so it is told. */
  testSignature(signal: AbortSignal): Promise<Answer> {
    const { url, token, pluginId } = this.address;
    const query =
      pluginId && token.reveal().startsWith(SANDBOX_TOKEN_PREFIX) ? `?plugin=${pathSegment(pluginId)}` : '';
    return this.post(`${url}/api/v1/webhooks/test-signature${query}`, signal);
  }

  /** A reply's body without the token, which error pages like to echo. */
  showable({ body }: Reply): string {
    return hideSecrets(body.toString(), [this.address.token]);
  }

  async post(url: string, signal?: AbortSignal): Promise<Answer> {
    const headers: Header[] = [
      // Assumed: how the API authenticates is not published.
      ['Authorization', `Bearer ${this.address.token.reveal()}`],
      ['Accept', 'application/json'],
      ['Accept-Encoding', 'identity'],
      ['User-Agent', USER_AGENT],
    ];
    const request = { method: 'POST', url, headers, body: Buffer.alloc(0) };
    const answer = await this.transport(request, {
      timeoutMs: this.timeoutMs,
      signal,
      maxReplyBytes: MAX_REPLY_BYTES,
    });
    if ('error' in answer) return { ...answer, partial: answer.partial && unpacked(answer.partial) };
    return { ...answer, ...unpacked(answer) };
  }

  private pluginUrl(): string {
    return `${this.address.url}/api/v1/plugins/${pathSegment(this.address.pluginId)}`;
  }
}
