// Resolves the target of a call: from the `path` of `api.request`, or from an operation's path template.

import type { Operation, Parameter } from "../../core/catalog/operation.ts";
import { getPathKeyQuery, PATH_PLACEHOLDER, stripQueryAndFragment } from "../../core/catalog/path-template.ts";
import { getSchemaTypes, type SchemaLookup } from "../../core/catalog/schema.ts";
import { CallError, formatExcerpt, InvalidArgumentError } from "../../core/errors.ts";
import { parseHttpUrl } from "../../core/utils/http-url.ts";
import { getValueAtPath, isContainer, type UnknownRecord } from "../../core/utils/records.ts";
import type { BaseUrl } from "../../http/base-urls.ts";
import { percentEncode } from "../../http/query.ts";
import { hasDotSegment } from "../policy/path-normalization.ts";
import type { RequestPolicy } from "../policy/request-policy.ts";
import { createExternalTarget, type RequestTarget } from "../policy/request-target.ts";
import { coerceToSchema } from "./coerce.ts";
import { type Encoder, encodeAllowingReserved, encodeUnsafeUrlChars, serializeToText } from "./styles.ts";
import { isEmptyCollection, isNullish, toParameterText } from "./values.ts";

const ORIGIN_PATTERN = /^([a-z][a-z\d+.-]*:)?\/\/[^/]*/i;
const DOT_SEGMENT_PATTERN = /(^|\/)(\.|%2e){1,2}(\/|$)/i;

/** The returned `path` and `query` are encoded. `path` starts with a slash, unless it is empty after an origin. */
function parseRequestUrl(text: string, label: string): { origin?: string; path: string; query: string } {
  if (/[#\\\p{Cc}]/u.test(text)) {
    throw new CallError(`${label} contains a #, a backslash or a control character. Percent-encode its values.`);
  }
  const [start = "", query = ""] = text.split(/\?(.*)/s, 2);
  const [placeholder] = start.match(PATH_PLACEHOLDER) ?? [];
  if (placeholder) throw new CallError(`${label} still contains ${formatExcerpt(placeholder)}. Fill in its values.`);
  const origin = ORIGIN_PATTERN.exec(start)?.[0];
  const path = origin === undefined ? start.replace(/^\/?/, "/") : start.slice(origin.length);
  if (path.includes("//") || DOT_SEGMENT_PATTERN.test(path)) {
    throw new CallError(`${label}, ${formatExcerpt(start)}, has an empty, "." or ".." segment.`);
  }
  return { origin, path: encodeUnsafeUrlChars(path), query: encodeUnsafeUrlChars(query) };
}

export function formatOutsideApiMessage(url: string, { origin, path }: BaseUrl): string {
  const displayedUrl = parseHttpUrl(url, origin)?.href.split("?")[0] ?? url;
  return `${formatExcerpt(displayedUrl)} is outside the API, which is at ${origin}${path}`;
}

/** `extraQuery` takes part in selecting the operation, but is not included in the target. */
export function resolveRequestTarget(
  method: string,
  text: string,
  extraQuery: string,
  policy: RequestPolicy,
): RequestTarget {
  const { origin, path, query } = parseRequestUrl(text, "path");
  const fullQuery = [query, extraQuery].filter(Boolean).join("&");
  const url = origin === undefined ? undefined : parseHttpUrl(`${origin}${path}?${fullQuery}`);
  const target = origin === undefined ? policy.resolvePath(method, path, fullQuery) : policy.resolveUrl(method, url);
  // An origin may serve both the API and its files. A request that is allowed as an API call stays one.
  if (target && (target.operation || policy.allowsUndeclared)) return { ...target, query };
  const externalKind = url && policy.getStoreAccess(method, url);
  const isExternal = url && externalKind && (!target || externalKind === "upload");
  if (isExternal) return { ...createExternalTarget(method, url), query, externalKind };
  if (target) return { ...policy.resolveSlashedValue(target), query };
  const message = formatOutsideApiMessage(text, policy.baseUrls.get());
  throw new CallError(`${message}.${policy.formatStoreHint(method, url)}`);
}

/** Returns the query of `link`, and its path relative to `base`, which it may include or omit. */
function parseLinkArgument(link: string, argument: string, base: BaseUrl): { path: string; query: string } {
  const { origin, path, query } = parseRequestUrl(link, `The path value "${argument}"`);
  const isUnderBase = path.startsWith(`${base.path}/`);
  if (origin !== undefined && !(isUnderBase && parseHttpUrl(origin)?.href === `${base.origin}/`)) {
    throw new CallError(`${formatOutsideApiMessage(link, base)}.`);
  }
  return { path: isUnderBase ? path.slice(base.path.length) : path, query };
}

function selectPathEncoder({ allowReserved, multiSegment }: Parameter): Encoder {
  // A question mark would end the path.
  if (allowReserved) return (text) => encodeAllowingReserved(text).replaceAll("?", "%3F");
  return multiSegment ? (text) => percentEncode(text).replaceAll("%2F", "/") : percentEncode;
}

function resolvePathValue(parameter: Parameter, args: UnknownRecord, lookup: SchemaLookup): unknown {
  const { argument, schema, mediaType, fallback } = parameter;
  const value = getValueAtPath(args, [argument]) ?? (Object.hasOwn(args, argument) ? null : fallback);
  if (isNullish(value) || isEmptyCollection(value) || value === "") {
    throw new InvalidArgumentError(`The path value "${argument}" is ${value === undefined ? "missing" : "empty"}.`);
  }
  const types = isContainer(value) && !mediaType ? [...getSchemaTypes(schema, lookup)] : [];
  if (types.length > 0 && !types.includes(Array.isArray(value) ? "array" : "object")) {
    const actual = formatExcerpt(toParameterText(value), 60);
    throw new InvalidArgumentError(`The path value "${argument}" must be one ${types[0]}, not ${actual}.`);
  }
  return coerceToSchema(value, schema, argument, { lookup, asText: true });
}

function serializePathValue(parameter: Parameter, value: unknown, encode: Encoder = percentEncode): string {
  const { argument, name, mediaType } = parameter;
  const text = mediaType ? encode(toParameterText(value)) : serializeToText(name, value, parameter, encode);
  if (text !== "" && !hasDotSegment(text)) return text;
  const actual = formatExcerpt(toParameterText(value));
  throw new CallError(`The path value "${argument}", ${actual}, is empty or has a "." or ".." segment.`);
}

/** Returns the query of the path key, without pairs such as `tag={tag}` that repeat a query parameter. */
function getStaticQuery({ path, parameters }: Operation, args: UnknownRecord): string {
  const repeatsParameter = (pair: string): boolean =>
    parameters.some(({ in: location, name, argument }) => {
      const isProvided = pair.split("=")[0] === name && !isNullish(getValueAtPath(args, [argument]));
      return location === "query" && (isProvided || pair.includes(`{${name}}`));
    });
  const pairs = getPathKeyQuery(path).split("&");
  return pairs.filter((pair) => !repeatsParameter(pair)).join("&");
}

/** The target's `query` contains only what the path key or a link argument supplies. */
export function resolveOperationTarget(
  operation: Operation,
  args: UnknownRecord,
  { baseUrls, requestMethodName }: RequestPolicy,
  lookup: SchemaLookup,
): RequestTarget {
  const expandTemplate = (template: string, serialize: (parameter: Parameter, value: unknown) => string): string => {
    // The split alternates between static text and placeholder names.
    const parts = template.split(PATH_PLACEHOLDER).map((part, index) => {
      if (index % 2 === 0) return encodeUnsafeUrlChars(part);
      const parameter = operation.parameters.find(({ in: location, name }) => location === "path" && name === part);
      if (parameter) return serialize(parameter, resolvePathValue(parameter, args, lookup));
      throw new CallError(`The spec has no parameter for {${part}}. Use ${requestMethodName} with the path filled in.`);
    });
    return parts.join("");
  };

  const base = baseUrls.get(operation.server);
  const template = stripQueryAndFragment(operation.path);
  const queries = [expandTemplate(getStaticQuery(operation, args), serializePathValue)];
  const path = expandTemplate(template, (parameter, value) => {
    if (parameter.link) {
      const link = parseLinkArgument(toParameterText(value), parameter.argument, base);
      queries.push(link.query);
      const isFollowedBySlash = template.startsWith(`/{${parameter.name}}/`);
      return link.path.slice(1, isFollowedBySlash && link.path.endsWith("/") ? -1 : undefined);
    }
    // A resource name at the start of the path, such as Azure's `{scope}`, often has its own leading slash.
    const text = serializePathValue(parameter, value, selectPathEncoder(parameter));
    return template.startsWith(`/{${parameter.name}}`) ? text.replace(/^\/(?=.)/, "") : text;
  });
  if (path.includes("//") && !template.includes("//")) {
    const hint = "Pass its values with no leading or doubled slash.";
    throw new CallError(`Its path, ${formatExcerpt(path)}, has an empty segment. ${hint}`);
  }
  return { method: operation.method, base, operation, path, query: queries.filter(Boolean).join("&") };
}
