// Reads and normalizes the server URLs of every OpenAPI version.

import { posix } from "node:path";
import type { ApiServers } from "../../templates/runtime/core/catalog/format.ts";
import { PATH_PLACEHOLDER, stripQueryAndFragment } from "../../templates/runtime/core/catalog/path-template.ts";
import type { SpecReader } from "../load/references.ts";
import { isHttpUrl } from "../load/source.ts";
import { compareText, type SpecNode } from "../load/spec-node.ts";
import { countOccurrences } from "../shared/count-occurrences.ts";
import { InputError } from "../shared/errors.ts";
import type { SpecEndpoint } from "./model.ts";
import { assignUniqueNames } from "./names/unique.ts";
import { splitWords } from "./names/words.ts";

/** RFC 2606 reserves these names for examples. */
const RESERVED_HOST = /(^|\.)(example(\.[a-z]{2,3}){0,2}|invalid)$/;
/** Placeholders for the user's own host. Each is registered by a third party. */
const PLACEHOLDER_HOST =
  /(^|\.)((my|your|some)-?(domain|company|server|site|host|hostname|app|api|org|instance|url)|domain|company|hostname|host|server|acme|foo)\.(com|org|net|io|tld)$/;
/** Requests to a public demo are visible to anyone. */
const DEMO_LABEL = /^(try|play|playground)$|(^|-)demo\d*(-|$)/;
const DEMO_SERVICE = /(^|\.)(petstore\d*\.swagger\.io|virtserver\.swaggerhub\.com|mock\.pstmn\.io|apiary-mock\.com)$/;

/** Whether `url` is on a placeholder host or a public demo, which must not receive credentials. */
export function isPlaceholderHost(url: string): boolean {
  const host = URL.parse(url)?.hostname.replace(/\.$/, "");
  if (!host?.includes(".") || /\.(localhost|local|internal)$/.test(host)) return false;
  if (RESERVED_HOST.test(host) || PLACEHOLDER_HOST.test(host) || DEMO_SERVICE.test(host)) return true;
  return host
    .split(".")
    .slice(0, -2)
    .some((label) => DEMO_LABEL.test(label));
}

/** Matches `<host>` or `your-domain`, which are treated as variables for the customer's host. */
const INFORMAL_VARIABLE =
  /<([^<>]*)>|(?<=\/\/|^)(your[-_]?(?:domain|company|instance|server|site|host|org|account|subdomain|tenant)[\w-]*)/gi;
/** A local server rarely has a certificate, so it defaults to HTTP. */
const LOCAL_HOST = /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])(?![\w.-])/i;
/** Matches a URL that starts with a hostname or an IP address and has no scheme. */
const BARE_HOST = /^(localhost|[\w{}-]+(\.[\w{}-]+)*\.([a-z]{2,}|\d+\.\d+))(:\d+)?(\/|$)/i;
const HAS_SCHEME = /^[a-z][\w+.-]*:\/\//i;

/** Splits a URL that may be relative or contain `{variables}`, which `URL` would reject or encode. */
function splitServerUrl(url: string): { origin: string; path: string } {
  const [, origin = "", path = ""] = /^(https?:\/\/[^/]*)?(.*)$/is.exec(url) ?? [];
  return { origin, path };
}

function makeAbsolute(url: string, base = ""): string {
  if (BARE_HOST.test(url)) return `${LOCAL_HOST.test(url) ? "http" : "https"}://${url}`;
  if (url.startsWith("//")) return `${base.startsWith("http:") ? "http" : "https"}:${url}`;
  if (isHttpUrl(url) || url.startsWith("{")) return url;
  const { origin, path } = splitServerUrl(base);
  const directory = url.startsWith("/") ? "" : path.replace(/[^/]*$/, "");
  return origin + posix.join("/", directory, url);
}

/** Removes credentials, the query and trailing slashes, and resolves `rawUrl` against `base`. */
function normalizeServerUrl(rawUrl: string, base?: string): string {
  const url = rawUrl.trim().replace(INFORMAL_VARIABLE, "{$1$2}");
  if (/^https?:\/*$/i.test(url)) return "{host}";
  const { origin, path } = splitServerUrl(stripQueryAndFragment(makeAbsolute(url, base)));
  const isComplete = URL.canParse(origin) && !origin.includes("{");
  const withoutCredentials = isComplete ? new URL(origin).origin : origin.replace(/\/\/.*@/s, "//");
  const withoutFinalSlash = path.replace(/(?<!\/)\/+$/, "");
  return withoutCredentials + withoutFinalSlash || "/";
}

/** Replaces each `{variable}` with its default or first enum value, if it has either. */
function fillVariables(template: string, findVariable: (name: string) => SpecNode | undefined): string {
  return template.replace(PATH_PLACEHOLDER, (match, name: string) => {
    const variable = findVariable(name);
    return variable?.at("default").text ?? variable?.at("enum").toStrings()[0] ?? match;
  });
}

/** Returns the HTTP URLs of a `servers` list, absolute URLs first. */
function readServerUrls(list: SpecNode | undefined, base: string | undefined, reader: SpecReader): string[] {
  const urls: string[] = [];
  for (const server of list?.items() ?? []) {
    const template = server.text ?? server.at("url").text;
    if (template === undefined) continue;
    const url = fillVariables(template, (name) => server.at("variables").at(name)).trim();
    if (url.includes("?") || splitServerUrl(url).origin.includes("@")) {
      reader.warn("malformed-server", server, "A server URL cannot contain credentials or a query. They are ignored.");
    }
    if (isHttpUrl(url) || !HAS_SCHEME.test(url)) urls.push(normalizeServerUrl(url, base));
  }
  return [...urls.filter(isHttpUrl), ...urls.filter((url) => !isHttpUrl(url))];
}

function getSwaggerScheme(root: SpecNode, rawHost: string): "http" | "https" {
  const schemes = root.at("schemes").toStrings();
  if (rawHost.startsWith("http:")) return "http";
  if (schemes.includes("https")) return "https";
  return schemes.includes("http") || (schemes.length === 0 && LOCAL_HOST.test(rawHost)) ? "http" : "https";
}

/** Azure declares a template in `x-ms-parameterized-host` instead of `host`. */
function readAzureHost(reader: SpecReader): string | undefined {
  const extension = reader.root.at("x-ms-parameterized-host");
  const template = extension.at("hostTemplate").text;
  if (template === undefined) return undefined;
  const declarations = extension.at("parameters").items();
  const parameters = declarations.map((parameter) => reader.followRefs(parameter, "A setting must provide its value."));
  const host = fillVariables(template, (name) => parameters.find((parameter) => parameter?.at("name").text === name));
  const needsScheme = extension.at("useSchemePrefix").flag !== false && !HAS_SCHEME.test(host);
  return needsScheme ? `${getSwaggerScheme(reader.root, host)}://${host}` : host;
}

/** Builds the URL from Swagger 2.0's `schemes`, `host` and `basePath`, if present. */
function readSwaggerUrl(reader: SpecReader, source: string | undefined): string | undefined {
  const { root } = reader;
  const path = `/${root.at("basePath").text ?? ""}`.replace(/^\/+/, "/");
  const azure = readAzureHost(reader);
  if (azure !== undefined) return normalizeServerUrl(azure.replace(/\/$/, "") + path, source);
  if (!root.has("host") && !root.has("basePath")) return undefined;

  const rawHost = root.at("host").text?.trim() ?? "";
  const host = rawHost.replace(HAS_SCHEME, "").replace(/\/$/, "");
  const hasNoName = host === "" || host.startsWith(":");
  // The scheme that served the spec is known to work on that host, regardless of `schemes`.
  const isSourceHost = source !== undefined && new URL(source).host === host;
  if (hasNoName || isSourceHost) return normalizeServerUrl(path, source);
  return normalizeServerUrl(`${getSwaggerScheme(root, rawHost)}://${host}${path}`, source);
}

export function readRootServerUrls(reader: SpecReader, source: string | undefined): string[] {
  const urls = readServerUrls(reader.root.at("servers"), source, reader);
  if (urls.length > 0) return urls;
  const url = readSwaggerUrl(reader, source);
  return url === undefined ? [] : [url];
}

/** Lists candidate setting names for a secondary server, from the words in `url` that `main` lacks. */
function listSettingNameCandidates(url: string, main: string): string[] {
  const splitUrlWords = (text: string): string[] => splitWords(text.replace(/^\w+:/, "").toLowerCase());
  const mainWords = new Set(splitUrlWords(main));
  const distinctWords = splitUrlWords(url).filter((word) => !mainWords.has(word));
  if (distinctWords.length === 0) return ["BASE_URL_ROOT"];
  return distinctWords.map((_, index) => ["BASE_URL", ...distinctWords.slice(0, index + 1)].join("_").toUpperCase());
}

function parseBaseUrlOption(baseUrl: string): string {
  const url = isHttpUrl(baseUrl) ? URL.parse(baseUrl) : null;
  if (!url) throw new InputError("--base-url must be an absolute HTTP URL, such as https://api.example.com/v1.");
  if (url.username || url.password || url.search) {
    throw new InputError("--base-url is published with the package, so it cannot contain credentials or a query.");
  }
  return normalizeServerUrl(baseUrl);
}

/** A URL without an origin requires `BASE_URL`, and is resolved against it. */
function stripOrigin(url: string): string {
  return splitServerUrl(url).path || "/";
}

/** `settings` maps each secondary URL to its setting name. `baseUrl` is the value of `--base-url`. */
function buildPublishedServers(main: string, settings: Map<string, string>, baseUrl: string | undefined): ApiServers {
  const mainOrigin = splitServerUrl(main).origin;
  let url = main;
  if (baseUrl !== undefined) url = parseBaseUrlOption(baseUrl);
  else if (isPlaceholderHost(main)) url = stripOrigin(main);
  const isMainRelocated = splitServerUrl(url).origin !== mainOrigin;

  const toPublishedUrl = (other: string): string => {
    const { origin, path } = splitServerUrl(other);
    // Credentials for a self-hosted installation must not be sent to the hosts of the spec's author.
    if (isMainRelocated && (baseUrl !== undefined || origin === mainOrigin)) return stripOrigin(other);
    if (origin === mainOrigin) return other;
    return isMainRelocated || isPlaceholderHost(other) ? `https://{host}${path}` : other;
  };
  const entries = [...settings.keys()].sort().map((other) => [settings.get(other), { url: toPublishedUrl(other) }]);
  return { main: { url }, others: Object.fromEntries(entries) };
}

/** Returns the API's servers, and sets `server` on each route that does not use the main one. */
export function readServers(
  reader: SpecReader,
  endpoints: SpecEndpoint[],
  source?: string,
  baseUrl?: string,
): ApiServers {
  const declared = readRootServerUrls(reader, source);
  const base = source ?? declared.find(isHttpUrl);
  const endpointLists = endpoints.map(({ operation, item }) => {
    const urls = readServerUrls(operation.at("servers"), base, reader);
    return urls.length > 0 ? urls : readServerUrls(item.get("servers"), base, reader);
  });
  const fallback = normalizeServerUrl("/", source);
  const counts = [...countOccurrences(endpointLists.map((list) => list[0] ?? fallback))];
  const main = declared[0] ?? counts.sort((a, b) => b[1] - a[1] || compareText(a[0], b[0]))[0]?.[0] ?? fallback;

  const endpointServers = endpointLists.map((list) => (list.includes(main) ? undefined : list[0]));
  const others = [...new Set(endpointServers)].filter((url) => url !== undefined).sort();
  const names = assignUniqueNames(others, (url) => listSettingNameCandidates(url, main));
  for (const [index, { route }] of endpoints.entries()) {
    const server = endpointServers[index];
    if (server !== undefined) route.server = names.get(server);
  }
  return buildPublishedServers(main, names, baseUrl);
}
