import type { Check } from '../core/checks.ts';
import { failed, passed } from '../core/checks.ts';
import { rfc3339 } from '../core/clock.ts';
import type { WireRequest } from '../core/request.ts';
import type { Secret } from '../core/secret.ts';
import type { Provider } from '../providers/provider.ts';

export function checkSignature(
  { scheme }: Provider,
  request: WireRequest,
  secrets: readonly Secret[],
  nowMs: number,
): Check {
  const match = scheme.match(request, secrets);
  if ('problem' in match)
    return failed('signature', match.isMismatch ? 'mismatch' : 'malformed', match.problem);

  const { label, expiresAtMs } = match.secret;
  if (nowMs >= expiresAtMs)
    return failed(
      'signature',
      'secret_expired',
      `made with the ${label}, which ended at ${rfc3339(expiresAtMs)}`,
    );
  const until = Number.isFinite(expiresAtMs) ? `, valid until ${rfc3339(expiresAtMs)}` : '';
  const caveat = scheme.sendsSecret ? ' (credentials only: nothing vouches for the body)' : '';
  return passed('signature', label + until + caveat);
}
