// The gateway's part of `paginate`: sets an operation's pagination arguments, and resolves next-page links.

import type { Operation, Pagination } from "../../core/catalog/operation.ts";
import { CallError } from "../../core/errors.ts";
import { isPositionParameterName, normalizeFieldName } from "../../core/pagination/conventions.ts";
import { parseHttpUrl } from "../../core/utils/http-url.ts";
import { getValueAtPath, toRecord, type UnknownRecord } from "../../core/utils/records.ts";
import { omitQueryParameters } from "../../http/query.ts";
import type { RequestPolicy } from "../policy/request-policy.ts";
import { type RequestTarget, resolveResponseUrl } from "../policy/request-target.ts";
import type { NormalizedCall } from "../request/normalize-call.ts";
import { formatOutsideApiMessage } from "../request/url.ts";
import { isNullish } from "../request/values.ts";

/** Larger pages save few requests, and cause server timeouts. */
const MAX_PAGE_SIZE = 1000;
const DEFAULT_PAGE_SIZE = 20;

/** Returns the query key of an argument, or of one of its fields. */
function getQueryName(operation: Operation | undefined, [argument, field]: string[] = []): string | undefined {
  const parameter = operation?.parameters.find((candidate) => candidate.argument === argument);
  if (!parameter || field === undefined) return parameter?.name;
  return parameter.style === "deepObject" ? `${parameter.name}[${field}]` : field;
}

/** Returns the value of the pagination parameter at `keys`, from the call's arguments or its query string. */
export function getSentValue({ target, args }: NormalizedCall, keys: string[] | undefined): string | undefined {
  if (!keys) return;
  // Some search APIs, such as Elasticsearch, accept the same parameter in the query or in the body.
  const value = getValueAtPath(args, keys) ?? getValueAtPath(args, ["body", ...keys]);
  if (!isNullish(value)) return String(value);
  const name = target.query && getQueryName(target.operation, keys);
  return (name && new URLSearchParams(target.query).get(name)) || undefined;
}

function setNestedValue(fields: UnknownRecord, [key = "", ...rest]: string[], value: unknown): UnknownRecord {
  const child = rest.length > 0 ? setNestedValue(toRecord(getValueAtPath(fields, [key])), rest, value) : value;
  return { ...fields, [key]: child };
}

function setArgument(call: NormalizedCall, keys: string[], value: unknown): NormalizedCall {
  const query = omitQueryParameters(call.target.query, (name) => name === getQueryName(call.target.operation, keys));
  return { ...call, target: { ...call.target, query }, args: setNestedValue(call.args, keys, value) };
}

function isRequiredArgumentMissing(call: NormalizedCall, keys: string[]): boolean {
  const parameter = call.target.operation?.parameters.find(({ argument }) => argument === keys.join());
  return Boolean(parameter?.required) && getSentValue(call, keys) === undefined;
}

/** Requests the largest declared page size, or less if only the first `max` items are needed. */
function applyPageSize(call: NormalizedCall, scheme: Pagination, max: unknown): NormalizedCall {
  const { size, maxSize, defaultSize, parameter } = scheme;
  // If the program chose a page, another size would change that page's items.
  const mayEnlarge = maxSize && (getSentValue(call, size) ?? getSentValue(call, parameter)) === undefined;
  if (!size || !(mayEnlarge || isRequiredArgumentMissing(call, size))) return call;
  const itemCount = Math.max(Number(max) || MAX_PAGE_SIZE, defaultSize ?? 10);
  return setArgument(call, size, Math.min(itemCount, MAX_PAGE_SIZE, maxSize ?? defaultSize ?? DEFAULT_PAGE_SIZE));
}

/** Returns the call for the page at `value`. It keeps the program's size and position, and sets required ones. */
export function createPageCall(original: NormalizedCall, { value, max }: UnknownRecord): NormalizedCall {
  const scheme = original.target.operation?.pagination;
  if (!scheme) return original;
  const call = applyPageSize(original, scheme, max);
  const { style, parameter, first } = scheme;
  if (!parameter) return call;
  if (!isNullish(value)) return setArgument(call, parameter, value);
  const start = style === "page" || style === "offset" ? (first ?? 0) : first;
  return start !== undefined && isRequiredArgumentMissing(call, parameter) ? setArgument(call, parameter, start) : call;
}

/**
 * Some frameworks link to `?page=2` and drop the rest of the query, which changes the filter or the page size. If `query`
 * contains a position, this adds the parameters of the first page's query that it lacks.
 */
function restoreDroppedQuery({ operation, query }: RequestTarget, getFirstQuery: () => string): string {
  const declaredName = getQueryName(operation, operation?.pagination?.parameter);
  const isPosition = (name: string): boolean =>
    name === declaredName || name === "cursor" || isPositionParameterName(normalizeFieldName(name));
  const keys = [...new URLSearchParams(query).keys()];
  if (!keys.some(isPosition)) return query;
  // A link may rewrite `ids[]` as `ids[0]`.
  const stripIndex = (name: string): string => name.replace(/\[\d*\]$/, "");
  const names = new Set(keys.map(stripIndex));
  const dropped = omitQueryParameters(getFirstQuery(), (name) => names.has(stripIndex(name)) || name === declaredName);
  return dropped ? `${query}&${dropped}` : query;
}

/** Keeps the method of `source` if the spec declares it at `link`, and otherwise uses GET. */
function resolveLinkTarget(link: string, source: RequestTarget, policy: RequestPolicy): RequestTarget | undefined {
  const url = resolveResponseUrl(link, source);
  const target = policy.resolveUrl(source.method, url);
  return target?.operation ? target : policy.resolveUrl("GET", url);
}

/**
 * An API behind a proxy may write links with an internal origin or path prefix. Such a link is never followed: the part
 * that selects the page is applied to the URL of `source` instead.
 */
function rebaseProxiedLink(link: string, source: RequestTarget, policy: RequestPolicy): RequestTarget | undefined {
  const url = parseHttpUrl(link, source.base.origin);
  if (!url || !(source.operation || policy.allowsUndeclared)) return;
  const query = url.search.slice(1);
  if (query && url.pathname.endsWith(source.path)) return { ...source, query };
  // The path may select the page, as in `/items/page/2`.
  for (const prefix of ["", source.base.path]) {
    const target = resolveLinkTarget(source.base.origin + prefix + url.pathname + url.search, source, policy);
    if (target?.operation && target.operation === source.operation && target.path !== source.path) return target;
  }
  return query ? { ...source, query } : undefined;
}

/** `isServerProvided` means that the gateway itself read `link` from a response header. */
export function resolveNextPageTarget(
  link: string,
  source: RequestTarget,
  isServerProvided: boolean,
  policy: RequestPolicy,
): RequestTarget {
  let target = resolveLinkTarget(link, source, policy);
  // Some APIs write the path as their spec does, without the base URL's path.
  if (!target && /^\/[^/\\]/.test(link)) target = resolveLinkTarget(source.base.path + link, source, policy);
  // An API may link to its own list by an undeclared path, in which case the query selects the page.
  const isUndeclared = !(target?.operation || isServerProvided || policy.allowsUndeclared);
  if (isUndeclared && target?.query) return { ...source, query: target.query };
  target ??= rebaseProxiedLink(link, source, policy);
  if (target) return target;
  throw new CallError(
    `The link to its next page was not followed: ${formatOutsideApiMessage(link, policy.baseUrls.get())}.`,
  );
}

/** `target` replaces the path and the query of `call`. Its headers, cookies and body are resent. */
export function createLinkedPageCall(
  call: NormalizedCall,
  target: RequestTarget,
  getFirstQuery: () => string,
): NormalizedCall {
  const { operation, method } = call.target;
  const parameters = operation?.parameters.filter((parameter) => ["header", "cookie"].includes(parameter.in)) ?? [];
  const retainedNames = parameters.map(({ argument }) => argument);
  if (target.method === method) retainedNames.push("body");
  const args = Object.fromEntries(Object.entries(call.args).filter(([name]) => retainedNames.includes(name)));
  const query = target.operation === operation ? restoreDroppedQuery(target, getFirstQuery) : target.query;
  return { ...call, target: { ...target, query }, args, extraQuery: {} };
}
