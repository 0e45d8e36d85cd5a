import type { ApiServers } from "../core/catalog/format.ts";
import { CallError } from "../core/errors.ts";
import type { SettingName } from "../core/settings/definitions.ts";
import { SettingError, type Settings } from "../core/settings/settings.ts";
import { parseHttpUrl } from "../core/utils/http-url.ts";

/** `path` is empty, or starts with a slash and does not end with one. */
export interface BaseUrl {
  origin: string;
  path: string;
}

const MAIN_SERVER_SETTING = "BASE_URL";

function toBaseUrl(url: URL): BaseUrl {
  return { origin: url.origin, path: url.pathname.replace(/\/+$/, "") };
}

function readBaseUrlSetting(settings: Settings, name: SettingName): BaseUrl | undefined {
  const url = settings.getUrl(name);
  if (!url) return;
  // The messages omit the value, because it may contain a password.
  const variableName = settings.getVariableName(name);
  const hasPlaceholder = /[{}]/.test(settings.getString(name) as string);
  if (hasPlaceholder) throw new SettingError(`${variableName} must be a complete URL, with each {variable} filled in.`);
  if (url.username || url.password || url.search || url.hash) {
    const hint = `Credentials go in ${settings.getVariableName("USERNAME")} or ${settings.getVariableName("TOKEN")}.`;
    throw new SettingError(`${variableName} must contain no user name, password, query or fragment. ${hint}`);
  }
  return toBaseUrl(url);
}

function parseSpecServerUrl(url: string, baseUrl?: string): BaseUrl | undefined {
  const parsed = url.includes("{") ? undefined : parseHttpUrl(url, baseUrl);
  return parsed && toBaseUrl(parsed);
}

/** The URLs that requests may be sent to: the spec's servers, as overridden by settings. */
export class BaseUrls {
  readonly #settings: Settings;
  readonly #servers: ApiServers;
  readonly #urlsBySetting = new Map<string, BaseUrl>();

  constructor(servers: ApiServers, settings: Settings) {
    this.#settings = settings;
    this.#servers = servers;
    const declared = parseSpecServerUrl(servers.main.url);
    const override = readBaseUrlSetting(settings, MAIN_SERVER_SETTING);
    const main = override ?? declared;
    if (main) this.#urlsBySetting.set(MAIN_SERVER_SETTING, main);
    for (const [name, { url }] of Object.entries(servers.others)) {
      const specBase = parseSpecServerUrl(url, declared?.origin ?? main?.origin);
      const isOnMainOrigin = specBase && main && specBase.origin === (declared ?? main).origin;
      // If the main server is overridden, the credential belongs to that deployment and must not reach the spec's.
      let base = override ? undefined : specBase;
      if (isOnMainOrigin) base = { ...specBase, origin: main.origin };
      base = readBaseUrlSetting(settings, name as SettingName) ?? base;
      if (base) this.#urlsBySetting.set(name, base);
    }
  }

  listAll(): BaseUrl[] {
    return [...this.#urlsBySetting.values()];
  }

  find(server = MAIN_SERVER_SETTING): BaseUrl | undefined {
    return this.#urlsBySetting.get(server);
  }

  get(server = MAIN_SERVER_SETTING): BaseUrl {
    const base = this.find(server);
    if (base) return base;
    const { url } = this.#servers.others[server] ?? this.#servers.main;
    const remedy = `The server's operator must set ${this.#settings.getVariableName(server as SettingName)}`;
    if (parseSpecServerUrl(url)) {
      const condition = `${this.#settings.getVariableName(MAIN_SERVER_SETTING)} replaces the main server`;
      throw new CallError(`It is served by ${url}, which gets no request while ${condition}. ${remedy} too.`);
    }
    const example = parseHttpUrl(url) || url.includes("{") ? url : `https://example.com${url.replace(/\/$/, "")}`;
    throw new CallError(`The spec has no base URL for the API. ${remedy}, as in ${example}.`);
  }

  /** Resolves a `url` from the spec. If it is relative or on the main origin, it follows the configured base URL. */
  resolveSpecUrl(url: string): string {
    const absolute = parseHttpUrl(url);
    if (absolute && absolute.origin !== parseSpecServerUrl(this.#servers.main.url)?.origin) return url;
    const { origin, path } = this.get();
    if (absolute) return origin + absolute.pathname + absolute.search;
    return parseHttpUrl(url, `${origin}${path}/`)?.href ?? url;
  }

  /** Returns the base URLs that are prefixes of a URL, longest first. */
  listContaining({ origin, pathname }: URL): BaseUrl[] {
    return this.listAll()
      .filter((base) => base.origin === origin && `${pathname}/`.startsWith(`${base.path}/`))
      .sort((a, b) => b.path.length - a.path.length);
  }

  /** Explains a 404 if `BASE_URL` lacks the path prefix of the spec's server. */
  formatMissingPathHint(): string | undefined {
    const path = parseSpecServerUrl(this.#servers.main.url, "https://example.com")?.path;
    if (!path || this.find()?.path !== "") return;
    return `${this.#settings.getVariableName(MAIN_SERVER_SETTING)} has no path, while the spec's server ends in ${path}.`;
  }
}
