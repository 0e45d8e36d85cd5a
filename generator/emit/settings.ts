import { allowsAnonymousAccess } from "../../templates/runtime/core/catalog/auth.ts";
import type { ApiManifest, ApiServer, PackageManifest } from "../../templates/runtime/core/catalog/format.ts";
import { UNNAMED_API } from "../../templates/runtime/core/catalog/qualified-names.ts";
import {
  getSettingScope,
  LIMITS,
  listSettingsInGroup,
  SETTINGS,
} from "../../templates/runtime/core/settings/definitions.ts";
import { getApiEnvPrefix } from "../../templates/runtime/core/settings/settings.ts";
import { isHttpUrl } from "../load/source.ts";
import { toSingleLine } from "../shared/format-text.ts";
import { prefixWithApiName } from "../shared/per-api.ts";

interface SettingDoc {
  name: string;
  meaning: string;
  secret: boolean;
  required: boolean;
  /** A placeholder value that needs no quoting in a shell, JSON or TOML. */
  example: string;
}

interface ApiSettingDocs {
  /** The settings that most users must provide. */
  starter: SettingDoc[];
  /** URLs, credentials and read-only mode. */
  main: SettingDoc[];
}

type PartialSettingDoc = Pick<SettingDoc, "name" | "meaning"> & Partial<SettingDoc>;

/** Each of these settings requires the other. */
const PAIRED_SETTINGS: Record<string, string> = { USERNAME: "PASSWORD", CLIENT_ID: "CLIENT_SECRET" };

function describeUrlSetting(name: string, meaning: string, { url }: ApiServer): PartialSettingDoc {
  const required = !isHttpUrl(url) || url.includes("{");
  let hint = "";
  if (!required) hint = `. By default, ${url}`;
  else if (url !== "/") hint = `, with a scheme and a host, for ${url}`;
  return { name, required, meaning: toSingleLine(meaning + hint), example: "https://api.example.com" };
}

function completeSettingDoc(prefix: string, partial: PartialSettingDoc): SettingDoc {
  const { name, meaning, secret = false, required = false } = partial;
  const example = partial.example ?? `your-${name.toLowerCase().replaceAll("_", "-")}`;
  return { name: prefix + name, meaning, secret, required, example };
}

export function describeSettings({ envPrefix, servers, auth, writes }: ApiManifest): ApiSettingDocs {
  const baseUrl = describeUrlSetting("BASE_URL", SETTINGS.BASE_URL.meaning, servers.main);
  const otherHosts = Object.entries(servers.others).map(([name, server]) => ({
    ...describeUrlSetting(name, "The base URL of the operations that have their own host", server),
    required: false,
  }));
  const main: PartialSettingDoc[] = [...auth.settings, baseUrl, ...otherHosts];
  if (writes) main.push({ name: "READ_ONLY", ...SETTINGS.READ_ONLY });

  // An API that declares no security scheme and allows anonymous access gets no credential in its snippets.
  const isAnonymous = auth.assumed && !auth.login && allowsAnonymousAccess(auth.security);
  const primaryName = isAnonymous ? "" : (auth.settings[0]?.name ?? "");
  const starterNames = [primaryName, PAIRED_SETTINGS[primaryName]];
  const starter: PartialSettingDoc[] = auth.settings.filter(({ name }) => starterNames.includes(name));
  if (baseUrl.required) starter.unshift(baseUrl);

  const completeDoc = (partial: PartialSettingDoc): SettingDoc => completeSettingDoc(envPrefix, partial);
  return { starter: starter.map(completeDoc), main: main.map(completeDoc) };
}

/** The template values for the settings in the README and server.json. */
export function describePackageSettings(manifest: PackageManifest, apis: Map<string, ApiManifest>): object {
  const { envPrefix } = manifest;
  // In a multi-API package, a per-API setting is listed once, with a placeholder for the API name.
  const anyApiPrefix = getApiEnvPrefix(envPrefix, manifest.apis ? "<API>" : UNNAMED_API);
  const completeDoc = (partial: PartialSettingDoc): SettingDoc =>
    completeSettingDoc(getSettingScope(partial.name) === "api" ? anyApiPrefix : envPrefix, partial);

  const main = [...apis].flatMap(([name, api]) =>
    describeSettings(api).main.map((setting) => ({ ...setting, meaning: prefixWithApiName(name, setting.meaning) })),
  );
  if (manifest.apis && manifest.writes) main.push(completeDoc({ name: "READ_ONLY", ...SETTINGS.READ_ONLY }));
  const hasOauth = apis.values().some(({ auth }) => auth.schemes.some(({ type }) => type === "oauth2"));
  return {
    starter: [...apis.values()].flatMap((api) => describeSettings(api).starter),
    main,
    advanced: [...(hasOauth ? listSettingsInGroup("oauth") : []), ...listSettingsInGroup("advanced")].map(completeDoc),
    http: listSettingsInGroup("http").map(completeDoc),
    limits: Object.values(LIMITS).map((limit) => ({ ...limit, name: envPrefix + limit.setting })),
  };
}
