// Detects an operation's pagination scheme from its inputs and its declared response.

import { type Operation, PAGINATION_STYLES, type Pagination } from "../../templates/runtime/core/catalog/operation.ts";
import {
  flattenSchema,
  getSchemaProperties,
  getSchemaTypes,
  type Schema,
  type SchemaLookup,
} from "../../templates/runtime/core/catalog/schema.ts";
import {
  AFTER_PARAMETER_PATTERN,
  AMBIGUOUS_CURSOR,
  CURSOR_PARAMETER_PATTERN,
  collectPageFields,
  filterFieldsByName,
  findListPaths,
  HAS_MORE,
  NEXT_CURSOR,
  NEXT_URL,
  normalizeFieldName,
  OFFSET_PARAMETER_PATTERN,
  PAGE_PARAMETER_PATTERN,
  PAGE_SIZE_PARAMETER_PATTERN,
  parseNonNegativeInteger,
} from "../../templates/runtime/core/pagination/conventions.ts";
import { isJsonMediaType, isStreamType } from "../../templates/runtime/core/utils/media-type.ts";
import { getValueAtPath, isRecord, toRecord } from "../../templates/runtime/core/utils/records.ts";
import { escapePointerToken, mapToObject } from "../load/spec-node.ts";
import type { WarningHandler } from "../shared/types.ts";
import type { ModelOperation } from "./model.ts";

/** A query parameter or a field of the body. */
interface PaginationInput {
  /** The path from a call's arguments to this input. */
  keys: string[];
  /** The result of `normalizeFieldName`. */
  name: string;
  description: string;
  /** Whether the schema allows a number, and whether it allows a string. */
  numeric: boolean;
  textual: boolean;
  parts: Schema[];
}

type PaginationInputs = Partial<Record<"size" | "page" | "offset" | "cursor" | "after", PaginationInput>>;

/** The name of an object that contains pagination inputs, as in `page[size]` and `pageable.size`. */
const PAGINATION_CONTAINER = /^pag(e|eable|ing|ination)$/;
const TIME_WORDS = /\b(time|date)/i;

// A numeric input with an unconventional name is recognized by its description.
const SIZE_WORDS = /\b(per page|page size|max(imum)? (number of )?(results|items|records|rows))\b/i;
const PAGE_WORDS = /\b(page (number|index|offset)|(number|index) of the page|pages to skip|which page)\b/i;
const OFFSET_WORDS = /\b(pag(ing|ination) offset|(items|results|records|rows) to skip|(index|offset) of the first)\b/i;

function readIntegerKeyword(parts: Schema[], name: "default" | "minimum" | "maximum"): number | undefined {
  return parseNonNegativeInteger(parts.find((part) => part[name] !== undefined)?.[name]);
}

function listInputs({ parameters, body }: Operation, lookup: SchemaLookup): PaginationInput[] {
  const inputs: PaginationInput[] = [];

  function addInput(keys: string[], name: string, schema: Schema, description = schema.description ?? ""): void {
    const parts = flattenSchema(schema, lookup, true);
    if (parts.some(({ type, format }) => type === "boolean" || format?.startsWith("date"))) return;
    const types = getSchemaTypes(schema, lookup);
    const numeric = types.has("integer") || types.has("number") || readIntegerKeyword(parts, "default") !== undefined;
    inputs.push({ keys, name: normalizeFieldName(name), description, numeric, textual: types.has("string"), parts });
  }

  function addWithFields(keys: string[], name: string, schema: Schema, description?: string): void {
    const fields = PAGINATION_CONTAINER.test(name) ? [...getSchemaProperties(schema, lookup)] : [];
    if (fields.length === 0) addInput(keys, name, schema, description);
    for (const [key, field] of fields) addInput([...keys, key], name === "page" ? name + key : key, field);
  }

  for (const { in: location, argument, name, schema, description } of parameters) {
    if (location === "query") addWithFields([argument], name, schema, description);
  }
  for (const [name, schema] of getSchemaProperties(body?.contents[0]?.schema, lookup)) {
    addWithFields(["body", name], name, schema);
  }
  return inputs;
}

function findPaginationInputs(operation: Operation, lookup: SchemaLookup): PaginationInputs {
  const inputs = listInputs(operation, lookup);
  const numbers = inputs.filter(({ numeric, textual }) => numeric && !textual);
  const findByName = (pattern: RegExp): PaginationInput | undefined => inputs.find(({ name }) => pattern.test(name));
  const findByDescription = (pattern: RegExp) => numbers.find((input) => pattern.test(input.description));

  // `first` is the size in GraphQL's convention, but an offset if there is another size, as in Keycloak.
  const sizes = inputs.filter(({ name }) => PAGE_SIZE_PARAMETER_PATTERN.test(name));
  const size = sizes.find(({ name }) => name !== "first") ?? sizes[0];
  const result: PaginationInputs = {
    size,
    page: findByName(PAGE_PARAMETER_PATTERN),
    offset: inputs.find((input) => OFFSET_PARAMETER_PATTERN.test(input.name) && input.name !== "start"),
    cursor: findByName(CURSOR_PARAMETER_PATTERN),
    after: inputs.find(({ name, description }) => AFTER_PARAMETER_PATTERN.test(name) && !TIME_WORDS.test(description)),
  };
  if (!result.page && !result.offset && !result.cursor) {
    result.page = findByDescription(PAGE_WORDS);
    result.offset = findByDescription(OFFSET_WORDS) ?? numbers.find(({ name }) => hasMatchingLimit(name, numbers));
  }
  // `start`, `first` and `from` are ambiguous, so each is an offset only if it is numeric and there is a `size`.
  const ambiguous = inputs.filter((input) => size && input !== size && /^(start|first|from)$/.test(input.name));
  result.offset ??= ambiguous.find(({ numeric, description }) => numeric && !TIME_WORDS.test(description));
  // A string `start` may be a cursor.
  result.offset ??= inputs.find(({ name, numeric }) => name === "start" && !numeric);

  // An offset that is described as a number of pages is a page number.
  const { offset } = result;
  const text = offset?.numeric ? offset.description : "";
  const isPageNumber = PAGE_WORDS.test(text) && !/\b(item|result|record|row|element)s?\b/i.test(text);
  if (isPageNumber && !result.page) return { ...result, page: offset, offset: undefined };
  const sizeCandidates = numbers.filter((input) => input !== result.page && input !== offset);
  if (!result.page && !offset) return result;
  result.size ??= sizeCandidates.find((input) => input.name.endsWith("limit") || SIZE_WORDS.test(input.description));
  return result;
}

/** Some APIs use the same prefix for both names, as in `sysparm_offset` and `sysparm_limit`. */
function hasMatchingLimit(name: string, inputs: PaginationInput[]): boolean {
  return name.endsWith("offset") && inputs.some((other) => other.name === name.replace(/offset$/, "limit"));
}

function getPageSizeOptions(size?: PaginationInput): Pick<Pagination, "size" | "defaultSize" | "maxSize"> {
  if (!size) return {};
  const options = { size: size.keys, defaultSize: readIntegerKeyword(size.parts, "default") };
  // OData's `$top` limits the entire list, not one page.
  if (size.name === "top") return options;
  // A description may contain "max 100" or "maximum is 100". A number such as 1,000 is not read.
  const maximumText = /\bmax(?:imum)?(?: is| of|:)? (\d+)(?![\d,]\d)/i.exec(size.description)?.[1];
  return { ...options, maxSize: readIntegerKeyword(size.parts, "maximum") ?? parseNonNegativeInteger(maximumText) };
}

/** Returns 0 or 1 if the spec indicates the first index. */
function inferStartIndex({ parts, description }: PaginationInput): number | undefined {
  const defaultValue = readIntegerKeyword(parts, "default");
  if (defaultValue === 0 || defaultValue === 1) return defaultValue;
  if (/\b(0|zero)[- ](based|indexed)/i.test(description)) return 0;
  if (/\b(1|one)[- ](based|indexed)/i.test(description)) return 1;
  // A minimum of 0 is often only the bound of an unsigned type.
  if (readIntegerKeyword(parts, "minimum") === 1) return 1;
}

const PAGINATION_EXTENSION = "x-codemode-pagination";

/** `value` is a dotted path, or an array if a key contains a dot. */
function parseKeyPath(value: unknown): string[] | undefined {
  if (typeof value === "string") return value === "" ? [] : value.split(".");
  return Array.isArray(value) && value.every((key) => typeof key === "string") ? value : undefined;
}

/** Returns the path from a call's arguments to the parameter or body field that `value` names. */
function resolveArgumentPath(value: unknown, { parameters, body }: Operation): string[] | undefined {
  const findArgument = (name: unknown): string | undefined =>
    parameters.find((parameter) => parameter.argument === name || parameter.name === name)?.argument;
  // A parameter name may contain a dot.
  const exactMatch = findArgument(value);
  if (exactMatch) return [exactMatch];
  const [head, ...rest] = parseKeyPath(value) ?? [];
  const argument = head === "body" && body ? head : findArgument(head);
  return argument === undefined ? undefined : [argument, ...rest];
}

/** Merges `extension` over `detected`. Returns the scheme, or an error message if `extension` is invalid. */
function applyExtension(extension: unknown, operation: Operation, detected?: Pagination): Pagination | string {
  if (!isRecord(extension)) return "must be an object or false";
  const style = PAGINATION_STYLES.find((candidate) => candidate === (extension.style ?? detected?.style));
  if (!style) return `needs a style, one of ${PAGINATION_STYLES.join(", ")}`;
  const scheme: Pagination = { ...detected, style };
  // These keys were detected for another style.
  if (style !== detected?.style) for (const key of ["parameter", "next", "first"] as const) delete scheme[key];
  for (const [key, value] of Object.entries(extension)) {
    if (key === "parameter" || key === "size") {
      scheme[key] = resolveArgumentPath(value, operation);
      if (!scheme[key]) return `has a ${key} that this operation does not take`;
    } else if (key === "items" || key === "next") {
      scheme[key] = parseKeyPath(value);
      if (!scheme[key]) return `needs the name of a field, such as "meta.next", as its ${key}`;
    } else if (key === "first" || key === "maxSize") {
      if (!Number.isSafeInteger(value)) return `needs an integer as its ${key}`;
      scheme[key] = value as number;
    } else if (key !== "style") {
      return `has the key "${key}"; it takes style, parameter, size, maxSize, first, items and next`;
    }
  }
  const needsParameter = style !== "link" && style !== "url";
  if (needsParameter && !scheme.parameter) return `needs a parameter for the style ${style}`;
  return scheme;
}

/** The pagination fields of a declared response. Each field is represented by its key path. */
interface ResponseEnvelope {
  hasSchema: boolean;
  hasLinkHeader: boolean;
  hasMoreFlag: boolean;
  /** The arrays that may contain the items. */
  lists: string[][];
  nextCursor?: string[];
  nextUrl?: string[];
  ambiguousCursor?: string[];
}

type StyleSelection = { style?: Pagination["style"]; input?: PaginationInput; next?: string[] };

/** Creates a value with the structure of `schema`, so that the runtime's rules for responses can be applied to it. */
function createSkeletonValue(schema: Schema | undefined, lookup: SchemaLookup, depth: number): unknown {
  const types = getSchemaTypes(schema, lookup);
  if (types.has("array")) return [];
  if (types.has("object")) {
    const properties = depth === 0 ? [] : [...getSchemaProperties(schema, lookup)];
    return mapToObject(properties, ([name, child]) => [name, createSkeletonValue(child, lookup, depth - 1)]) ?? {};
  }
  if (types.has("boolean")) return false;
  return types.has("integer") || types.has("number") ? 0 : "";
}

function hasLinkHeaderDeclaration({ openapi }: ModelOperation): boolean {
  const headers = toRecord(getValueAtPath(openapi.responses, ["200", "headers"]));
  return Object.keys(headers).some((name) => name.toLowerCase() === "link");
}

function analyzeEnvelope(entry: ModelOperation, lookup: SchemaLookup, depth: number): ResponseEnvelope {
  const { results, path } = entry.operation;
  const schema = results.find(({ mediaType = "" }) => isJsonMediaType(mediaType) || mediaType === "*/*")?.schema;
  const body = createSkeletonValue(schema, lookup, depth);
  const candidates = findListPaths(body);
  // If the items array is ambiguous, prefer the one that is named after the last path segment.
  const noun = path.split("/").at(-1) ?? "";
  const lists = candidates.length !== 1 && Array.isArray(getValueAtPath(body, [noun])) ? [[noun]] : candidates;
  const fields = collectPageFields(body, lists[0]);
  const findStringField = (name: RegExp): string[] | undefined =>
    filterFieldsByName(fields, name).find(({ value }) => value === "")?.keys;
  return {
    hasSchema: schema !== undefined,
    hasLinkHeader: hasLinkHeaderDeclaration(entry),
    hasMoreFlag: filterFieldsByName(fields, HAS_MORE).length > 0,
    lists,
    nextCursor: filterFieldsByName(fields, NEXT_CURSOR).find(({ value }) => value !== false)?.keys,
    nextUrl: findStringField(NEXT_URL),
    ambiguousCursor: findStringField(AMBIGUOUS_CURSOR),
  };
}

function isCounter(input: PaginationInput | undefined): input is PaginationInput {
  return input !== undefined && (input.numeric || !/token|cursor|time|date/i.test(input.description));
}

/** Whether an offset is actually the id of the first item, as in Qdrant. */
function isId({ description }: PaginationInput): boolean {
  return /^\W*((the|an?|start|starting|first|last) )*(id|identifier)\b/i.test(description);
}

/** Finds the input that takes an opaque token. */
function findOpaqueInput(inputs: PaginationInputs, envelope: ResponseEnvelope): PaginationInput | undefined {
  const { cursor, after, offset, page } = inputs;
  const stringInput = [after, offset, page].find((input) => input && !input.numeric);
  if (cursor || stringInput) return cursor ?? stringInput;
  if (!offset || !envelope.nextCursor) return;
  const mayBeId = offset.textual && /offset/i.test(envelope.nextCursor.join());
  return mayBeId || isId(offset) ? offset : undefined;
}

/** The rules are ordered from the most to the least reliable. */
function selectStyle({ parameters }: Operation, inputs: PaginationInputs, envelope: ResponseEnvelope): StyleSelection {
  const { size, page, offset, cursor, after } = inputs;
  const { hasLinkHeader, nextCursor, nextUrl, ambiguousCursor } = envelope;
  const [list] = envelope.lists;
  const isList = list !== undefined || size !== undefined;
  const opaque = findOpaqueInput(inputs, envelope);
  // If another parameter must enable the cursor, the offset is what works by default.
  const isCursorOptIn = offset && parameters.some(({ name }) => /^use(marker|cursor)$/.test(normalizeFieldName(name)));

  if (opaque && nextCursor && !isCursorOptIn) return { style: "cursor", input: opaque, next: nextCursor };
  if (offset?.numeric && isList) {
    return isId(offset) ? { style: "last-id", input: offset } : { style: "offset", input: offset, next: nextUrl };
  }
  if (nextUrl && list && (!opaque || /url|uri|link|href/.test(normalizeFieldName(nextUrl.join(""))))) {
    return { style: "url", input: opaque ?? page, next: nextUrl };
  }
  if (opaque && ambiguousCursor) return { style: "cursor", input: opaque, next: ambiguousCursor };
  if (cursor && /\bid of the last\b/i.test(cursor.description)) return { style: "last-id", input: cursor };
  if (opaque && !isCounter(page) && /\blink\W{1,2}header/i.test(opaque.description)) {
    return { style: "link", input: opaque };
  }
  // A top-level array has no field for a cursor.
  if (cursor) return { style: hasLinkHeader && list?.length === 0 ? "link" : "cursor", input: cursor };
  if (isCounter(page) && (isList || !envelope.hasSchema)) return { style: "page", input: page };
  if (isCounter(offset) && size && offset.name !== "start") return { style: "offset", input: offset };
  if (hasLinkHeader && list) return { style: "link" };
  if (after && isList && (after.name.endsWith("id") || /\bid\b/i.test(after.description))) {
    return { style: "last-id", input: after };
  }
  if (after && size && after.name !== "since") {
    const isCursor = /cursor|token/i.test(after.description) && !envelope.hasMoreFlag;
    return { style: isCursor ? "cursor" : "last-id", input: after };
  }
  if (opaque && opaque !== after && isList && /token|cursor/i.test(opaque.description)) {
    return { style: "cursor", input: opaque };
  }
  return {};
}

function inferPagination(entry: ModelOperation, lookup: SchemaLookup): Pagination | undefined {
  const { operation } = entry;
  const isGet = operation.method === "GET";
  if (!isGet && operation.method !== "POST" && operation.method !== "QUERY") return;
  const inputs = findPaginationInputs(operation, lookup);
  const hasHint = hasLinkHeaderDeclaration(entry) || Object.values(inputs).some(Boolean);
  if (!hasHint && !isGet) return;

  // Without a hint only the response's top level is analyzed, because most operations are not lists.
  const envelope = analyzeEnvelope(entry, lookup, hasHint ? 3 : 1);
  const { lists, nextCursor, nextUrl } = envelope;
  const items = lists.length === 1 ? lists[0] : undefined;
  // A write that takes a `page` or a `start` is not a list.
  const isSearch = items && (nextCursor || nextUrl || inputs.size);
  if (!isGet && !isSearch) return;
  if (lists.length === 0 && operation.results.some(({ mediaType }) => mediaType && isStreamType(mediaType))) return;

  const { style, input, next } = selectStyle(operation, inputs, envelope);
  if (!style) return;
  const first = input && style !== "cursor" && style !== "last-id" ? inferStartIndex(input) : undefined;
  return { style, items, parameter: input?.keys, ...getPageSizeOptions(inputs.size), first, next };
}

/** Sets the operation's `pagination`: inferred from conventions, and overridden by `x-codemode-pagination`. */
export function assignPagination(entry: ModelOperation, lookup: SchemaLookup, warn: WarningHandler): void {
  const { operation, openapi } = entry;
  const extension = openapi[PAGINATION_EXTENSION];
  if (extension === false) return;
  const detected = inferPagination(entry, lookup);
  if (detected) operation.pagination = detected;
  if (extension === undefined) return;
  const result = applyExtension(extension, operation, detected);
  const pointer = `/paths/${escapePointerToken(operation.path)}/${operation.method.toLowerCase()}/${PAGINATION_EXTENSION}`;
  if (typeof result !== "string") operation.pagination = result;
  else warn({ kind: "bad-pagination", message: `${PAGINATION_EXTENSION} ${result}. It was ignored.`, pointer });
}
