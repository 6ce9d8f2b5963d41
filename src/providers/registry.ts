import type { WireRequest } from '../core/request.ts';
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
