import { isKeyName, isPossibleSecretName, type SecurityScheme } from "../core/catalog/auth.ts";
import { normalizeHeaderName } from "../core/catalog/headers.ts";
import type { SettingName } from "../core/settings/definitions.ts";
import type { Settings } from "../core/settings/settings.ts";
import { getSecrecyOverride, isConfiguredSecret, readConfiguredHeaders } from "../http/headers.ts";
import type { Redactor } from "../redaction/redactor.ts";
import { type Credential, combineCredentials, createPrefixedCredentials, NO_CREDENTIAL } from "./credential.ts";

/** The parameters that the server sets and a program may not. Header names are normalized. */
export type ReservedParameters = Record<"header" | "query" | "cookie", Set<string>> & {
  /** The values in `HEADERS` that a program may repeat. Secrets are excluded, so that a program cannot test a guess. */
  headerValues?: Map<string, string>;
};

/** The values of `HEADERS` and `TOKEN_FOR_…`, which are sent in addition to the auth strategy's credential. */
export interface StaticCredentials {
  /** Sent with every request. */
  common: Credential;
  /** The part of `common` that contains no secret. */
  nonSecret: Credential;
  /** Each key is sent only to the operations that declare its scheme. */
  keysByScheme: Map<string, Credential>;
  /** The settings that supply the secret parts of `common`. */
  secretSettings: Set<SettingName>;
  reservedParameters: ReservedParameters;
}

export function readStaticCredentials(schemes: SecurityScheme[], settings: Settings, redactor: Redactor) {
  const headerValues = new Map<string, string>();
  const reservedParameters: ReservedParameters = {
    header: new Set(),
    query: new Set(),
    cookie: new Set(),
    headerValues,
  };
  const keysByScheme = new Map<string, Credential>();
  const secretSettings = new Set<SettingName>();
  let common = NO_CREDENTIAL;
  let nonSecret = NO_CREDENTIAL;
  function addCommonCredential(credential: Credential, setting: SettingName, isSecret: boolean): void {
    common = combineCredentials(common, credential);
    if (isSecret) secretSettings.add(setting);
    else nonSecret = combineCredentials(nonSecret, credential);
  }

  for (const [name, value] of Object.entries(readConfiguredHeaders(settings))) {
    const isSecret = isConfiguredSecret(settings, name, value);
    if (isSecret) redactor.addHeader(name, value, getSecrecyOverride(settings, name));
    addCommonCredential({ ...NO_CREDENTIAL, headers: { [name]: value } }, "HEADERS", isSecret);
    // A call may override its media types.
    if (name === "accept" || name === "content-type") continue;
    reservedParameters.header.add(normalizeHeaderName(name));
    if (!isSecret) headerValues.set(normalizeHeaderName(name), value);
  }
  for (const scheme of new Set(schemes.filter((scheme) => scheme.type === "key"))) {
    reservedParameters[scheme.in].add(scheme.in === "header" ? normalizeHeaderName(scheme.key) : scheme.key);
    const value = scheme.setting && settings.getSingleLine(scheme.setting);
    if (!scheme.setting || !value) continue;

    const override = getSecrecyOverride(settings, scheme.key);
    const isSecret = override ?? isPossibleSecretName(scheme.key);
    if (isSecret) redactor.addHeader(scheme.key.toLowerCase(), value, override ?? isKeyName(scheme.key));
    const [credential = NO_CREDENTIAL] = createPrefixedCredentials(scheme, value);
    if (scheme.joined) addCommonCredential(credential, scheme.setting, isSecret);
    else keysByScheme.set(scheme.name, credential);
  }
  return { common, nonSecret, keysByScheme, secretSettings, reservedParameters };
}
