import type { Provider } from './provider.ts';
import { rolchat } from './rolchat.ts';
import { rolchatAutomation } from './rolchat-automation.ts';
import { type TelmRecipe, telm } from './telm.ts';

export interface ProviderSettings {
  readonly telm?: TelmRecipe;
}

export const defaultProvider = rolchat;

export function allProviders(settings: ProviderSettings = {}): Provider[] {
  return [rolchat, rolchatAutomation, telm(settings.telm)];
}

export const PROVIDER_IDS = allProviders().map((provider) => provider.id);
