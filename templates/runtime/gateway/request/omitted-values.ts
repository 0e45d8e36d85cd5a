// A request cannot express `undefined`, nor `null` in a parameter or a multipart field. Omitting such a value from a
// write is safe only where it cannot be a filter.

import type { Catalog } from "../../core/catalog/catalog.ts";
import type { Encodings } from "../../core/catalog/operation.ts";
import { CallError, formatExcerpt } from "../../core/errors.ts";
import { getMediaTypeEssence, isFormMediaType, isJsonMediaType, isMultipart } from "../../core/utils/media-type.ts";
import { isContainer, isRecord, toRecord, type UnknownRecord } from "../../core/utils/records.ts";
import { formatTruncatedList } from "../../core/utils/text.ts";
import { classifyWrite } from "../policy/write-kind.ts";
import type { ApiRequest } from "./build-request.ts";
import { getFieldEncoding } from "./forms.ts";

const BODY_PATH = "args.body";
const MAX_LISTED_PATHS = 10;

/** Lists the paths in `value` that match `predicate`, in the notation of `undefinedPaths`. */
function findPaths(value: unknown, path: string, predicate: (value: unknown, path: string) => boolean): string[] {
  if (predicate(value, path)) return [path];
  if (!isContainer(value)) return [];
  return Object.entries(value).flatMap(([key, member]) =>
    findPaths(member, Array.isArray(value) ? `${path}[]` : `${path}.${key}`, predicate),
  );
}

function findNullPaths(value: unknown, path: string): string[] {
  return findPaths(value, path, (member) => member === null);
}

function isBodyPath(path: string): boolean {
  return /^args\.body($|[.[])/.test(path);
}

/** A parameter with a media type can express `null`, and `deepObject` sends a `null` field as an empty value. */
function listNullParameters(call: UnknownRecord, { operation }: ApiRequest): string[] {
  const args = toRecord(call.args);
  const isRawCall = call.name === "request";
  const parameterPaths = Object.entries(isRawCall ? toRecord(args.query) : args).flatMap(([key, value]) => {
    const parameter = operation?.parameters.find(({ argument, name }) => key === argument || key === name);
    if (!isRawCall && (!parameter || key === "body")) return [];
    const isExpressible = value === null ? !isRawCall && parameter?.mediaType : parameter?.mediaType;
    if (isExpressible || (value !== null && parameter?.style === "deepObject")) return [];
    return findNullPaths(value, isRawCall ? `args.query.${key}` : `args.${key}`);
  });
  return [
    ...parameterPaths,
    ...(isRawCall && args.query === null ? ["args.query"] : []),
    ...findNullPaths(isRawCall ? args.headers : undefined, "args.headers"),
    ...findNullPaths(toRecord(call.options).headers, "options.headers"),
  ];
}

/** Lists the `null` values that a form omits, and with `includesEmpty` also those that it sends as empty text. */
function listNullFormFields(body: unknown, { operation, headers }: ApiRequest, includesEmpty: boolean): string[] {
  const type = getMediaTypeEssence(headers["content-type"] ?? "");
  if (!isFormMediaType(type)) return [];
  const form: Encodings = operation?.body?.contents.find(({ mediaType }) => mediaType.startsWith(type)) ?? {};
  return Object.entries(toRecord(body)).flatMap(([name, value]) => {
    const { style, contentType = "" } = getFieldEncoding(form, name);
    const isOmitted = value === null ? isMultipart(type) : isRecord(value) && style && style !== "deepObject";
    const isListed = isOmitted || (includesEmpty && !isJsonMediaType(contentType));
    return isListed ? findNullPaths(value, `${BODY_PATH}.${name}`) : [];
  });
}

/** Throws if a value that the write `request` omits could widen it. Otherwise returns a warning that lists them. */
export function checkOmittedValues(call: UnknownRecord, request: ApiRequest, catalog: Catalog): string[] {
  const { operation } = request;
  const { body } = toRecord(call.args);
  // A wrapper function may forward these keys to an operation that does not use them.
  const unusedPaths = ["args.headers", "options.headers"];
  if (operation && !operation.body) unusedPaths.push(BODY_PATH);
  if (operation?.parameters.every((parameter) => !parameter.in.startsWith("query"))) unusedPaths.push("args.query");
  const isUsed = (path: string) => /^(args|options\.headers)\./.test(path) && !unusedPaths.includes(path);
  const undefinedPaths = new Set([call.undefinedPaths ?? []].flat().map(String).filter(isUsed));
  const rejectPath = (path: string | undefined, reason: string): void => {
    if (path === undefined) return;
    const value = undefinedPaths.has(path) ? "undefined" : "null";
    throw new CallError(`${formatExcerpt(path)} is ${value}, ${reason}. Set a value, or omit the key.`);
  };

  const filterReason = "which this write cannot send, and an omitted filter could make it affect other records";
  const parameterPaths = [...undefinedPaths, ...listNullParameters(call, request).filter(isUsed)];
  const parameterPath = parameterPaths.find((path) => !isBodyPath(path));
  rejectPath(parameterPath, filterReason);
  if (undefinedPaths.size === 0 && listNullFormFields(body, request, true).length === 0) return [];

  const kind = classifyWrite(operation, catalog);
  const mayFilter = kind !== "create" && kind !== "update";
  const paths = new Set([...undefinedPaths, ...listNullFormFields(body, request, mayFilter)]);
  if (paths.size === 0) return [];
  if (mayFilter || paths.has(BODY_PATH)) rejectPath([...paths][0], filterReason);

  // In an update, a nested object that is left empty could be a filter, or could erase the stored one.
  const parentPaths = new Map([...paths].map((path) => [path.slice(0, path.lastIndexOf(".")), path]));
  const isLeftEmpty = (value: unknown, path: string): boolean =>
    parentPaths.has(path) &&
    (kind === "update" || path === BODY_PATH) &&
    isRecord(value) &&
    Object.keys(value).every((key) => value[key] === null && paths.has(`${path}.${key}`));
  const [emptyPath = ""] = findPaths(body, BODY_PATH, isLeftEmpty);
  rejectPath(parentPaths.get(emptyPath), `which would leave ${formatExcerpt(emptyPath)} empty`);
  const names = [...paths].map((path) => formatExcerpt(path.slice("args.".length)));
  return [
    `this call ${kind}s a record, so fields with no value are omitted: ${formatTruncatedList(names, MAX_LISTED_PATHS)}`,
  ];
}
