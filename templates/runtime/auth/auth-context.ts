// Selects the credential of a request: that of the auth strategy, a per-scheme key, or none.

import type { AuthConfig } from "../core/catalog/auth.ts";
import type { Settings } from "../core/settings/settings.ts";
import type { CookieJarRegistry } from "./cookie-jars.ts";
import { combineCredentials } from "./credential.ts";
import type { StaticCredentials } from "./static-credentials.ts";
import { type AuthStrategy, type AuthTarget, canResendAfter401, type SendWithCredential } from "./strategy.ts";

/** The credentials of the server's operator or of one caller. */
export interface AuthContext {
  strategy: AuthStrategy;
  staticCredentials: Omit<StaticCredentials, "reservedParameters">;
  auth: AuthConfig;
  cookieJars: CookieJarRegistry;
  mainOrigin: string | undefined;
  /** Used in hints. Absent for a caller, who cannot change settings. */
  settings?: Settings;
}

/** Specs often declare an operation public though a token changes its response, so this applies only to other origins. */
export function isPublicOnOtherOrigin({ mainOrigin }: AuthContext, { base, operation }: AuthTarget): boolean {
  return base.origin !== mainOrigin && operation?.security?.every((schemes) => schemes.length === 0) === true;
}

/** Compares the schemes that the operation declares with the configured credentials. */
function matchSchemes({ auth, strategy, staticCredentials }: AuthContext, { operation }: AuthTarget) {
  const declaredNames = (operation?.security ?? auth.security ?? []).flat();
  return {
    declaredNames,
    key: declaredNames.map((name) => staticCredentials.keysByScheme.get(name)).find(Boolean),
    acceptsStrategy: declaredNames.some((name) => strategy.schemeNames.includes(name)),
    isAnonymous: strategy.schemeNames.length === 0,
  };
}

export async function sendWithCredential(context: AuthContext, target: AuthTarget, send: SendWithCredential) {
  const { strategy, staticCredentials } = context;
  if (isPublicOnOtherOrigin(context, target)) return send(staticCredentials.nonSecret);

  const sendWith: SendWithCredential = (credential) => send(combineCredentials(staticCredentials.common, credential));
  const { key, acceptsStrategy, isAnonymous } = matchSchemes(context, target);
  if (!key) return strategy.send(target, sendWith);

  const response = await (acceptsStrategy ? strategy.send(target, sendWith) : sendWith(key));
  if (isAnonymous || !canResendAfter401(response, target)) return response;
  if (acceptsStrategy) return sendWith(key);
  // The spec may omit that the operation also requires the main credential.
  return strategy.send(target, (credential) => sendWith(combineCredentials(key, credential)));
}

/** Returns what to check, if `status` suggests a credential error. */
export function formatCredentialHint(context: AuthContext, target: AuthTarget, status: number): string | undefined {
  if (status !== 401 && status !== 403) return undefined;
  if (isPublicOnOtherOrigin(context, target)) {
    return "The spec declares that this operation, on another host, needs no credential, so none was sent.";
  }
  const { auth, settings, strategy, staticCredentials } = context;
  const { declaredNames, key, acceptsStrategy, isAnonymous } = matchSchemes(context, target);
  const lacksCredential = isAnonymous && !key;
  if (status === 403 && !(lacksCredential && staticCredentials.secretSettings.size === 0)) return undefined;
  const isHintSufficient = acceptsStrategy || (lacksCredential && declaredNames.includes(auth.schemes[0]?.name ?? ""));
  if (!settings || isHintSufficient) return strategy.hint;

  for (const scheme of auth.schemes) {
    if (scheme.type !== "key" || !scheme.setting || !declaredNames.includes(scheme.name)) continue;
    const hint = `This operation declares the scheme "${scheme.name}", whose key is read from ${settings.getVariableName(scheme.setting)}.`;
    return key ? hint : `${strategy.hint} ${hint}`;
  }
  return strategy.hint;
}
