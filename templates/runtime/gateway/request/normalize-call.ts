// Converts an untrusted call, typed or through `api.request`, to a `NormalizedCall`.

import type { Catalog } from "../../core/catalog/catalog.ts";
import type { Operation, Parameter } from "../../core/catalog/operation.ts";
import { getPathKeyQuery } from "../../core/catalog/path-template.ts";
import { getSchemaProperties, getSchemaTypes } from "../../core/catalog/schema.ts";
import { CallError, formatExcerpt, InvalidArgumentError } from "../../core/errors.ts";
import { findClosestNames } from "../../core/utils/closest-names.ts";
import { getValueAtPath, isRecord, type UnknownRecord } from "../../core/utils/records.ts";
import { percentEncode } from "../../http/query.ts";
import { MAX_URL_LENGTH, type RequestPolicy } from "../policy/request-policy.ts";
import type { RequestTarget } from "../policy/request-target.ts";
import { resolveOperationTarget, resolveRequestTarget } from "./url.ts";
import { isNullish, toItemArray, toParameterText } from "./values.ts";

export interface NormalizedCall {
  /** Its `query` contains only what was passed as text. */
  target: RequestTarget;
  /** Keyed by the argument names of a typed call. */
  args: UnknownRecord;
  /** Query parameters that the spec does not declare individually. */
  extraQuery: UnknownRecord;
  /** The keys of `extraQuery` that cause a warning. */
  undeclaredKeys?: string[];
  headers: UnknownRecord;
}

function normalizeArgumentName(name: string): string {
  return name.toLowerCase().replace(/[-_]/g, "");
}

/** Explains mistakes that come from the conventions of other HTTP clients. */
function getCommonMistakeHint(name: string, value: unknown): string | undefined {
  if (/^(query|params|path|parameters)$/.test(name) && isRecord(value)) return "Parameters are top-level arguments.";
  if (/^(headers|full|saveTo)$/.test(name)) return "That belongs in the options, a second argument.";
  if (name === "max") return "For paginate, that is a third argument: paginate(method, args, { max }).";
  if (/^(access_?token|token|api_?key|authorization)$/i.test(name)) return "The server adds the credential itself.";
}

/**
 * Returns why `name` is invalid, or `undefined` if it may be sent as an undeclared query parameter. That requires
 * `ALLOW_UNDECLARED` and a read, because a write with a misspelled filter could change every record.
 */
function explainUnknownArgument(name: string, value: unknown, operation: Operation, context: NormalizeContext) {
  const { catalog, policy } = context;
  const names = operation.parameters.map(({ argument }) => argument);
  if (operation.body) names.push("body");
  const bodyFields = getSchemaProperties(operation.body?.contents[0]?.schema, catalog.schema);
  const hint = bodyFields.has(name) ? undefined : getCommonMistakeHint(name, value);
  if (hint) return hint;

  const knownNames = [...new Set([...names, ...bodyFields.keys()])];
  const variant = knownNames.find((knownName) => normalizeArgumentName(knownName) === normalizeArgumentName(name));
  const mayBeQuery = policy.allowsUndeclared && variant === undefined;
  if (mayBeQuery && !operation.writes) return undefined;
  const closest = bodyFields.has(name) ? name : (variant ?? findClosestNames(name, knownNames, 1)[0]);
  const queryHint = mayBeQuery ? ` To send it as an undeclared query parameter, use ${policy.requestMethodName}.` : "";
  if (closest === undefined) return `It takes none.${queryHint}`;
  if (names.includes(closest)) return `Did you mean "${closest}"?${queryHint}`;
  return `It belongs inside body: { body: { ${closest} } }.${queryHint}`;
}

/** `label` identifies `value` in errors. */
export function parseObjectArgument(value: unknown, label: string, allowedKeys?: string[]): UnknownRecord {
  if (isNullish(value)) return {};
  const expected = allowedKeys ? `: { ${allowedKeys.join(", ")} }` : " of named values";
  if (!isRecord(value)) throw new InvalidArgumentError(`${label} must be an object${expected}.`);
  const unknownKey = allowedKeys && Object.keys(value).find((key) => !allowedKeys.includes(key));
  if (unknownKey === undefined) return value;
  throw new InvalidArgumentError(`"${formatExcerpt(unknownKey)}" is not in ${label}${expected}.`);
}

/** Adds the spec's `fallback` for each query parameter that the call omits. */
function applyQueryDefaults(args: UnknownRecord, { operation, query }: RequestTarget): UnknownRecord {
  const result = { ...args };
  for (const { in: location, name, argument, fallback } of operation?.parameters ?? []) {
    if (location !== "query" || fallback === undefined || new URLSearchParams(query).has(name)) continue;
    if (isNullish(getValueAtPath(args, [argument]))) result[argument] = fallback;
  }
  return result;
}

function normalizeOperationCall(operation: Operation, input: unknown, context: NormalizeContext): NormalizedCall {
  const args = parseObjectArgument(input, "Its argument");
  const isKnown = (name: string) => name === "body" || operation.parameters.some(({ argument }) => argument === name);
  const unknownEntries = Object.entries(args).filter(([name, value]) => value !== undefined && !isKnown(name));
  for (const [name, value] of unknownEntries) {
    const hint = explainUnknownArgument(name, value, operation, context);
    if (hint) throw new InvalidArgumentError(`It has no argument "${formatExcerpt(name)}". ${hint}`);
  }
  const extraQuery = Object.fromEntries(unknownEntries.filter(([, value]) => value !== null));
  const undeclaredKeys = Object.keys(extraQuery);
  const target = resolveOperationTarget(operation, args, context.policy, context.catalog.schema);
  return { target, args: applyQueryDefaults(args, target), extraQuery, undeclaredKeys, headers: {} };
}

/** Returns whether `key`, which is not a parameter's name, is declared by the path key or by an object parameter. */
function isDeclaredIndirectly(key: string, operation: Operation, catalog: Catalog): boolean {
  const mayContainKey = ({ in: location, name, style, explode, schema }: Parameter): boolean => {
    if (location !== "query") return location === "querystring";
    if (key.startsWith(`${name}[`)) return true;
    return explode && style === "form" && getSchemaTypes(schema, catalog.schema).has("object");
  };
  return new URLSearchParams(getPathKeyQuery(operation.path)).has(key) || operation.parameters.some(mayContainKey);
}

function normalizeRequestCall(input: unknown, { catalog, policy }: NormalizeContext): NormalizedCall {
  const request = parseObjectArgument(input, "its argument", ["method", "path", "query", "headers", "body"]);
  const { method = "GET", path, body } = request;
  if (typeof method !== "string" || !/^[a-z-]{1,32}$/i.test(method) || /^(connect|trace|track)$/i.test(method)) {
    throw new CallError('method must be an HTTP method, such as "GET" or "POST".');
  }
  if (typeof path !== "string" || path.length > MAX_URL_LENGTH) {
    throw new CallError('path must be a path such as "/items/1", or a URL under the base URL.');
  }
  const query = Object.entries(parseObjectArgument(request.query, "query")).filter(([, value]) => !isNullish(value));
  // This approximate query only selects among operations whose path keys contain one.
  const routingPairs = query.flatMap(([name, value]) =>
    toItemArray(value).map((item) => `${percentEncode(name)}=${percentEncode(toParameterText(item))}`),
  );
  const target = resolveRequestTarget(method.toUpperCase(), path, routingPairs.join("&"), policy);
  const { operation } = target;
  const parameters = operation?.parameters.filter((parameter) => parameter.in.startsWith("query")) ?? [];

  const args: [string, unknown][] = [["body", body]];
  const extraEntries: [string, unknown][] = [];
  for (const [key, value] of query) {
    const parameter =
      parameters.find(({ name }) => name === key) ?? parameters.find(({ argument }) => argument === key);
    if (!parameter && operation && !policy.allowsUndeclared && !isDeclaredIndirectly(key, operation, catalog)) {
      const names = parameters.map(({ name }) => name);
      const hint = names.length === 0 ? "It takes none." : `Did you mean "${findClosestNames(key, names, 1)}"?`;
      const message = `It has no query parameter "${formatExcerpt(key)}". ${hint}`;
      throw InvalidArgumentError.fromOperation(operation.name, message);
    }
    if (parameter) args.push([parameter.argument, value]);
    else extraEntries.push([key, value]);
  }
  return {
    target,
    args: applyQueryDefaults(Object.fromEntries(args), target),
    extraQuery: Object.fromEntries(extraEntries),
    headers: parseObjectArgument(request.headers, "headers"),
  };
}

type NormalizeContext = { catalog: Catalog; policy: RequestPolicy };

/** Returns `undefined` if the API has no operation called `name`. */
export function normalizeCall(name: string, args: unknown, context: NormalizeContext): NormalizedCall | undefined {
  if (name === "request") return normalizeRequestCall(args, context);
  const operation = context.catalog.getOperations().get(name);
  return operation && normalizeOperationCall(operation, args, context);
}
