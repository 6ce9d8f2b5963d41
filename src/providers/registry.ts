import { usageFailure } from '../core/errors.ts';
import { matchesAny } from '../core/patterns.ts';
import type { WireRequest } from '../core/request.ts';
import { didYouMean } from '../core/suggest.ts';
import { listed, quoted } from '../core/text.ts';
import { bandwidth } from './bandwidth.ts';
import { github } from './github.ts';
import { meta } from './meta.ts';
import type { Provider } from './provider.ts';
import { rolchat } from './rolchat.ts';
import { rolchatAutomation } from './rolchat-automation.ts';
import { shopify } from './shopify.ts';
import { slack } from './slack.ts';
import { standard } from './standard.ts';
import { stripe } from './stripe.ts';
import { type TelmRecipe, telm } from './telm.ts';
import { telnyx } from './telnyx.ts';
import { twilio } from './twilio.ts';

export interface ProviderSettings {
  readonly telm?: TelmRecipe;
}

export const defaultProvider = rolchat;

export function allProviders(settings: ProviderSettings = {}): Provider[] {
  return [
    rolchat,
    rolchatAutomation,
    telm(settings.telm),
    twilio,
    telnyx,
    bandwidth,
    meta,
    stripe,
    standard,
    github,
    slack,
    shopify,
  ];
}

export const PROVIDER_IDS = allProviders().map((provider) => provider.id);

/** For captures only. A signature says more than a password, which a proxy or the URL may have added. */
export function recogniseProvider(
  providers: readonly Provider[],
  request: WireRequest,
): Provider | undefined {
  const candidates = providers.filter((provider) => provider.recognises(request));
  return candidates.find(({ scheme }) => !scheme.sendsSecret) ?? candidates[0];
}

/** A misspelt type would match nothing, and every event would then be dropped in silence. */
export function refuseUnknownTypes(provider: Provider, patterns: readonly string[]): void {
  const types = Object.keys(provider.samples);
  const unknown = patterns.find((pattern) => !types.some((type) => matchesAny([pattern], type)));
  if (unknown === undefined || !provider.hasAllTypes) return;
  throw usageFailure(
    'unknown_event_type',
    `${quoted(unknown)} matches no event type of ${provider.name}.`,
    `${didYouMean(unknown, types)}Its types are ${listed(types, 'and')}.`,
  );
}
