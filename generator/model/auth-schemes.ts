// Finds a spec's credentials: its security schemes, and the parameters that act as one.

import { BEARER_SCHEME, type KeyScheme, type SecurityScheme } from "../../templates/runtime/core/catalog/auth.ts";
import type { MediaContent, Operation, Parameter } from "../../templates/runtime/core/catalog/operation.ts";
import { isFormMediaType } from "../../templates/runtime/core/utils/media-type.ts";
import { toRecord } from "../../templates/runtime/core/utils/records.ts";
import type { SpecReader } from "../load/references.ts";
import type { SpecNode } from "../load/spec-node.ts";
import type { ModelOperation } from "./model.ts";
import { getParameterKey } from "./parameters.ts";
import { isPlaceholderHost, readRootServerUrls } from "./servers.ts";
import { inferTokenPrefixes, listPrefixes } from "./token-prefixes.ts";

const KEY_LOCATIONS = ["header", "query", "cookie"] as const;

/** The supported OAuth flows, by their names in OpenAPI 3 and in Swagger 2.0. */
const OAUTH_FLOWS = [
  { grant: "client_credentials", flowName: "clientCredentials", swaggerName: "application" },
  { grant: "password", flowName: "password", swaggerName: "password" },
  { grant: "authorization_code", flowName: "authorizationCode", swaggerName: "accessCode" },
] as const;

/** Challenge-response and request-signing schemes, which require a hook. */
const UNSUPPORTED_HTTP_SCHEME = /^(negotiate|ntlm|hoba|mutual|scram.*|oauth|aws4.*)$/i;

function readString({ value }: SpecNode): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

export function createKeyScheme(name: string, location: KeyScheme["in"], key: string, description = ""): KeyScheme {
  const prefixes = location === "header" ? inferTokenPrefixes(key, `${description}\n${name}`) : [""];
  return { type: "key", name, in: location, key, prefixes };
}

/**
 * Secrets must not be sent to a placeholder host. Such a URL becomes relative to `BASE_URL` if it has the host of
 * `mainUrl`, and is otherwise omitted so that a setting must provide it.
 */
function readOauthUrl(node: SpecNode, mainUrl: string): string | undefined {
  const url = readString(node);
  if (url === undefined || !isPlaceholderHost(url)) return url;
  const { host, pathname, search } = new URL(url);
  return host === URL.parse(mainUrl)?.host ? pathname.replace(/^\/+/, "/") + search : undefined;
}

function readOauthScheme(name: string, node: SpecNode, scopes: string[], mainUrl: string): SecurityScheme {
  if (readString(node.at("openIdConnectUrl"))) {
    const flow = { discoveryUrl: readOauthUrl(node.at("openIdConnectUrl"), mainUrl), scopes };
    return { type: "oauth2", name, flows: { client_credentials: flow, authorization_code: flow } };
  }
  const flows: Extract<SecurityScheme, { type: "oauth2" }>["flows"] = {};
  for (const { grant, flowName, swaggerName } of OAUTH_FLOWS) {
    // Swagger 2.0 has one flow, whose fields are on the scheme itself.
    const isSwaggerFlow = node.at("flow").value === swaggerName || node.at("flow").value === flowName;
    const flow = isSwaggerFlow ? node : node.at("flows").at(flowName);
    if (!readString(flow.at("tokenUrl"))) continue;
    flows[grant] = {
      tokenUrl: readOauthUrl(flow.at("tokenUrl"), mainUrl),
      authorizationUrl: readOauthUrl(flow.at("authorizationUrl"), mainUrl),
      refreshUrl: readOauthUrl(flow.at("refreshUrl"), mainUrl),
      scopes,
    };
  }
  return { type: "oauth2", name, flows };
}

function createHttpScheme(name: string, prefix = "", description = ""): SecurityScheme | undefined {
  if (prefix.toLowerCase() === "basic") return { type: "basic", name };
  if (prefix.toLowerCase() === "digest") return { type: "digest", name };
  if (prefix.toLowerCase() === "bearer")
    return { ...BEARER_SCHEME, name, prefixes: listPrefixes(["Bearer "], description) };
  if (!/^[\w-]+$/.test(prefix) || UNSUPPORTED_HTTP_SCHEME.test(prefix)) return undefined;
  return { ...BEARER_SCHEME, name, prefixes: [`${prefix} `] };
}

/** Returns `undefined` for a scheme that is incomplete or requires a hook. */
function readScheme(name: string, node: SpecNode, scopes: string[], mainUrl = ""): SecurityScheme | undefined {
  const type = node.at("type").text?.toLowerCase();
  if (type === "oauth2" || type === "openidconnect") return readOauthScheme(name, node, scopes, mainUrl);
  if (type === "http") return createHttpScheme(name, readString(node.at("scheme")), node.at("description").text);
  if (type === "basic" || type === "digest" || type === "bearer") return createHttpScheme(name, type);
  const location = KEY_LOCATIONS.find((candidate) => candidate === node.at("in").text?.toLowerCase());
  const key = readString(node.at("name"));
  if (type === "apikey" && location && key) return createKeyScheme(name, location, key, node.at("description").text);
}

/** Returns the scopes of the scheme `name`, from the first alternative that has it in each of `securityLists`. */
function collectScopes(name: string, securityLists: unknown[]): string[] {
  const scopes = securityLists
    .filter(Array.isArray)
    .flatMap((alternatives) => alternatives.map((alternative) => toRecord(alternative)[name]).find(Array.isArray));
  return [...new Set(scopes.filter((scope) => typeof scope === "string"))].sort();
}

/** `securityLists` has the effective `security` of each operation. */
export function readSchemes(reader: SpecReader, securityLists: unknown[]) {
  const resolveNode = (node?: SpecNode) => node && reader.followRefs(node, "The security scheme is ignored.");
  const maps = [
    reader.root.at("securityDefinitions"),
    resolveNode(reader.root.at("components"))?.at("securitySchemes"),
  ];
  const [mainUrl] = readRootServerUrls(reader, undefined);
  const unsupportedNames: string[] = [];
  const schemes = [...new Map(maps.flatMap((map) => resolveNode(map)?.entries() ?? []))].flatMap(
    ([name, declaration]) => {
      const node = resolveNode(declaration);
      if (!node?.object || node.at("type").text === "mutualTLS") return [];
      const scheme = readScheme(name, node, collectScopes(name, securityLists), mainUrl);
      const message = `The security scheme "${name}" is incomplete or unsupported. Add it to requests in hooks.js.`;
      if (!scheme) reader.warn("unsupported-auth", node, message);
      if (!scheme && UNSUPPORTED_HTTP_SCHEME.test(node.at("scheme").text ?? "")) unsupportedNames.push(name);
      return scheme ?? [];
    },
  );
  return { schemes, unsupportedNames };
}

type KeyParameter = Parameter & { in: KeyScheme["in"] };

/** Matches names such as `token`, `X-Auth-Token`, `api_key` and `Authorization`. */
const CREDENTIAL_NAME = /^(x[-_])?(((access|auth|api|oauth|private)[-_]?)?token|api[-_]?key)$|^authorization$/i;
const AUTH_DESCRIPTION = /auth|scope|\bAPI\b|access/i;

function hasCredentialName(parameter: Parameter): parameter is KeyParameter {
  return KEY_LOCATIONS.some((location) => location === parameter.in) && CREDENTIAL_NAME.test(parameter.name);
}

/** A parameter such as `token` is the credential only if more than half of `operations` take it. */
function findCommonCredential(operations: Operation[]): KeyParameter | undefined {
  const candidates = operations.flatMap(({ parameters }) => parameters.filter(hasCredentialName));
  const [uses = []] = [...Map.groupBy(candidates, ({ name }) => name).values()].sort((a, b) => b.length - a.length);
  // A query parameter named `token` may also be a pagination cursor or an invitation code.
  const isCredential = ({ name, in: location, required, description = "" }: KeyParameter): boolean =>
    name !== "token" || location !== "query" || (required && uses.length > 1) || AUTH_DESCRIPTION.test(description);
  return uses.length > operations.length / 2 && uses.some(isCredential) ? uses[0] : undefined;
}

function omitFormField(content: MediaContent, name: string): MediaContent {
  const { mediaType, schema } = content;
  if (!isFormMediaType(mediaType) || !schema.properties || !Object.hasOwn(schema.properties, name)) return content;
  const { [name]: _credential, ...properties } = schema.properties;
  return { ...content, schema: { ...schema, properties, required: schema.required?.filter((key) => key !== name) } };
}

/** Removes credential parameters, which the server supplies. Returns the one that most operations declare, if any. */
export function extractCredential(entries: ModelOperation[], schemes: SecurityScheme[]): KeyParameter | undefined {
  const common = findCommonCredential(entries.map(({ operation }) => operation));
  const credentialKeys = new Set([
    getParameterKey("header", "authorization"),
    ...schemes.flatMap((scheme) => (scheme.type === "key" ? getParameterKey(scheme.in, scheme.key) : [])),
    ...KEY_LOCATIONS.flatMap((location) => (common ? getParameterKey(location, common.name) : [])),
  ]);
  const isData = (parameter: Parameter): boolean => !credentialKeys.has(getParameterKey(parameter.in, parameter.name));

  for (const { operation, openapi } of entries) {
    operation.parameters = operation.parameters.filter(isData);
    if (Array.isArray(openapi.parameters)) openapi.parameters = openapi.parameters.filter(isData);
    const { body } = operation;
    if (!common || !body?.contents.some(({ mediaType }) => isFormMediaType(mediaType))) continue;
    body.contents = body.contents.map((content) => omitFormField(content, common.name));
    // The body becomes optional if the credential was its only required field.
    if (body.contents[0]?.schema.required?.length === 0) body.required = false;
  }
  return common;
}
