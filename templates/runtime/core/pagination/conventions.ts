// Naming conventions for the items and metadata of a page. The generator applies them to a response's schema, and the
// client to the response itself, because many specs omit those fields. Each pattern matches a normalized name.

import { getValueAtPath, isRecord, toRecord } from "../utils/records.ts";

export function createNamePattern(...patterns: string[]): RegExp {
  return new RegExp(`^(${patterns.join("|")})$`);
}

/** Makes `per_page` and `perPage` equal. */
export function normalizeFieldName(name: string): string {
  return name.toLowerCase().replace(/[^a-z\d]/g, "");
}

export const PAGE_SIZE_PARAMETER_PATTERN = createNamePattern(
  "per(page)?|(results|items|rows)perpage",
  "page(size|limit|len|length)|batchsize",
  "(max|num)(results?|items|records|rows|keys|count|pagesize)",
  "limit|count|size|top|take|rows|first|max",
);
export const PAGE_PARAMETER_PATTERN = createNamePattern("page(number|num|no|nr|index|idx)?", "currentpage");
export const OFFSET_PARAMETER_PATTERN = createNamePattern(
  "(page|result|row)?offset",
  "start(at|index|position|row|record)?",
  "skip(count)?",
  "first(result|index|row|record)",
);
export const CURSOR_PARAMETER_PATTERN = createNamePattern(
  "(page|next|start|after)?cursor",
  "(next)?pagetoken|(next|continuation|pagination|skip|starting)token",
  "(next)?marker",
  "continue|continuation|nextpage|streamposition|scrollid|bookmark",
);
export const AFTER_PARAMETER_PATTERN = createNamePattern("(page|start|starting)?after(id)?", "since(id)?");

/** Whether the normalized `name` denotes a page number or an offset. */
export function isPositionParameterName(name: string): boolean {
  return PAGE_PARAMETER_PATTERN.test(name) || OFFSET_PARAMETER_PATTERN.test(name);
}

export interface PageField {
  keys: string[];
  value: unknown;
  /** The normalized name, alone and prefixed with the parent's. */
  names: string[];
}

export const NEXT_URL = createNamePattern("(odata)?next(page)?(url|uri|link|href)?", "nextrecordsurl");
export const NEXT_CURSOR = createNamePattern(
  "next(page)?(cursor|token|marker|key|offset|after|id|startkey|streamposition)",
  "next(continuation|pagination)token",
  "continue|continuation(token)?|endcursor",
  "(cursors?|paging)(next|after)",
);
/** These names denote the next cursor in some APIs, and the current one in others. */
export const AMBIGUOUS_CURSOR = createNamePattern(
  "next|nextpage|cursor|after|marker|pagetoken|offset|scrollid|bookmark",
);
export const HAS_MORE = createNamePattern(
  "has(more|next)(pages?|items|results)?",
  "more(results|available)?",
  "(is)?truncated",
);
export const IS_LAST = createNamePattern("(is)?last(page)?");

const CONVENTIONAL_LIST_NAME = createNamePattern(
  "items|data|results?|values?|entries|records|content|elements|hits|list|rows|nodes|edges",
);
const NON_LIST_NAME = createNamePattern(
  "(error|warning)(s|messages)",
  "links|order|sort|included|includes|facets|filters|schemas",
);
const PAGE_METADATA_NAME = /meta|pag|links?$|cursor|info$|^next$/;

/** An object with more keys is a map keyed by id, not an envelope. */
const MAX_ENVELOPE_KEY_COUNT = 100;
const MAX_ENVELOPE_DEPTH = 3;

function getEnvelopeKeys(value: unknown): string[] {
  const keys = Object.keys(toRecord(value));
  return keys.length > MAX_ENVELOPE_KEY_COUNT ? [] : keys;
}

export function isConventionalListName(key: string): boolean {
  return CONVENTIONAL_LIST_NAME.test(normalizeFieldName(key));
}

/** Returns the paths of the arrays in `value` that are most likely to be its list. */
function findArrayPaths(value: unknown, depth: number): string[][] {
  if (!isRecord(value) || depth === 0) return [];
  const keys = getEnvelopeKeys(value).filter((key) => !NON_LIST_NAME.test(normalizeFieldName(key)));
  const arrays = keys.filter((key) => Array.isArray(value[key]));
  const findNestedPaths = (key: string): string[][] =>
    findArrayPaths(value[key], depth - 1).map((path) => [key, ...path]);

  const conventional = arrays.filter(isConventionalListName);
  if (conventional.length > 0) return conventional.map((key) => [key]);
  // `messages` is the list in a chat API, but contains diagnostics in an envelope.
  const others = arrays.filter((key) => key !== "messages");
  if (others.length > 0) return others.map((key) => [key]);
  const wrapped = keys.filter(isConventionalListName).flatMap(findNestedPaths);
  if (wrapped.length > 0) return wrapped;
  if (arrays.length > 0 && !keys.some(isConventionalListName)) return [["messages"]];
  return keys.filter((key) => !PAGE_METADATA_NAME.test(normalizeFieldName(key))).flatMap(findNestedPaths);
}

/** Returns whether the parent of `list` also has next-page metadata. */
function hasOwnPagination(body: unknown, list: string[]): boolean {
  const fields = collectPageFields(getValueAtPath(body, list.slice(0, -1)), list.slice(-1));
  return [NEXT_URL, NEXT_CURSOR, HAS_MORE].some((name) => filterFieldsByName(fields, name).length > 0);
}

/** Returns the paths of the arrays that may be the list. More than one path means that it is ambiguous. */
export function findListPaths(body: unknown): string[][] {
  if (Array.isArray(body)) return [[]];
  const lists = findArrayPaths(body, MAX_ENVELOPE_DEPTH);
  if (lists.length < 2) return lists;
  const paged = lists.filter((list) => hasOwnPagination(body, list));
  return paged.length === 1 ? paged : lists;
}

/** Reads an array of links such as `[{ rel: "next", href }]`. */
function findNextHref(links: unknown[]): unknown {
  const next = links.map(toRecord).find((link) => link.rel === "next" || link.relation === "next");
  return next?.href ?? next?.url;
}

/** Collects the metadata next to `list`, at the top level, and in objects such as `meta`. */
export function collectPageFields(body: unknown, list: string[] = []): PageField[] {
  const fields: PageField[] = [];
  const parentPaths: string[][] = list.length > 1 ? [list.slice(0, -1), []] : [[]];
  for (const parentPath of parentPaths) {
    const parent = normalizeFieldName(parentPath.at(-1) ?? "");
    for (const key of getEnvelopeKeys(getValueAtPath(body, parentPath))) {
      const keys = [...parentPath, key];
      const value = getValueAtPath(body, keys);
      const name = normalizeFieldName(key);
      if (Array.isArray(value)) {
        const href = /^links?$/.test(name) && findNextHref(value);
        if (href) fields.push({ keys, value: href, names: ["next"] });
      } else if (isRecord(value) && keys.length <= MAX_ENVELOPE_DEPTH && PAGE_METADATA_NAME.test(name)) {
        parentPaths.push(keys);
      } else if (key !== list[parentPath.length]) {
        fields.push({ keys, value, names: parent ? [name, parent + name] : [name] });
      }
    }
  }
  return fields;
}

export function filterFieldsByName(fields: PageField[], name: RegExp): PageField[] {
  return fields.filter(({ names }) => names.some((fieldName) => name.test(fieldName)));
}

export function getValuesByName(fields: PageField[], name: RegExp): unknown[] {
  return filterFieldsByName(fields, name).map(({ value }) => value);
}

/** Also accepts a numeric string. */
export function parseNonNegativeInteger(value: unknown): number | undefined {
  return typeof value !== "object" && /^\d{1,15}$/.test(String(value)) ? Number(value) : undefined;
}
