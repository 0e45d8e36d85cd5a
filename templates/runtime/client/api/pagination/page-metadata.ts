import type { PaginationInfo, ParsedReply } from "../../../core/calls.ts";
import {
  AMBIGUOUS_CURSOR,
  collectPageFields,
  createNamePattern,
  findListPaths,
  getValuesByName,
  HAS_MORE,
  IS_LAST,
  NEXT_CURSOR,
  NEXT_URL,
  normalizeFieldName,
  type PageField,
  parseNonNegativeInteger,
} from "../../../core/pagination/conventions.ts";
import { getValueAtPath, toRecord } from "../../../core/utils/records.ts";

export interface PageMetadata {
  /** Whether another page follows, according to a flag, link or cursor. */
  more?: boolean;
  link?: string;
  /** The value to send for the next page. It may be a page number or an offset. */
  cursor?: unknown;
  /** `total` and `pageCount` may be capped, or count only this page. */
  total?: number;
  pageCount?: number;
  number?: number;
  fields: PageField[];
}

const TOTAL_FIELD_PATTERN = createNamePattern(
  "total(count|entries|results|items|size|elements|records|rows|hits)?",
  "odatacount|numfound",
);
const PAGE_COUNT_FIELD_PATTERN = createNamePattern("totalpages|pages|pagecount|lastpage|numpages");
const PAGE_NUMBER_FIELD_PATTERN = createNamePattern("page|currentpage|pagenumber");
const NEXT_PAGE_FIELD_PATTERN = createNamePattern("nextpage(number)?");
const NEXT_OFFSET_FIELD_PATTERN = createNamePattern("next(page)?(offset|start|skip)");

/** Accepts an absolute URL, a path with a query, or a path that ends in a number. */
function isPageUrl(value: unknown): value is string {
  return typeof value === "string" && /^(https?:\/\/|[\w./-]*\?|\/.*\/\d+\/?$)/.test(value);
}

/** APIs represent "no next page" as null, an empty string, `false`, 0 or -1. */
function hasPointerValue(value: unknown): boolean {
  return Boolean(value) && value !== "0" && value !== -1;
}

function findCountField(fields: PageField[], name: RegExp): number | undefined {
  const counts = getValuesByName(fields, name).map(parseNonNegativeInteger);
  return counts.find((count) => count !== undefined);
}

function findFlagField(fields: PageField[], name: RegExp): boolean | undefined {
  const values = getValuesByName(fields, name);
  if (values.includes(true) || values.includes("true")) return true;
  if (values.includes(false) || values.includes("false")) return false;
}

/** Lists the values that may be the next page's position, most reliable first. */
function listCursorCandidates(fields: PageField[], declared: unknown[], paging: PaginationInfo): unknown[] {
  const { scheme, cursors = [] } = paging;
  if (scheme?.style === "offset") return getValuesByName(fields, NEXT_OFFSET_FIELD_PATTERN);
  if (scheme?.style === "page") return getValuesByName(fields, NEXT_PAGE_FIELD_PATTERN).map(parseNonNegativeInteger);
  const ambiguous = scheme?.style === "cursor" && !scheme.next ? getValuesByName(fields, AMBIGUOUS_CURSOR) : [];
  return [...declared, ...getValuesByName(fields, NEXT_CURSOR), ...cursors, ...ambiguous];
}

/** Reads the next page's link or cursor. A field that is present but empty ends the list. */
function readNextPointer(body: unknown, fields: PageField[], paging: PaginationInfo): Partial<PageMetadata> {
  const { style, next } = paging.scheme ?? {};
  const declared = next && style !== "last-id" ? [getValueAtPath(body, next)] : [];
  const urls = getValuesByName(fields, NEXT_URL);
  const cursors = listCursorCandidates(fields, declared, paging);

  // If the spec declares the field as a URL, any non-numeric text in it is a link.
  const declaredLink = declared.find(
    (value) => style === "url" && hasPointerValue(value) && parseNonNegativeInteger(value) === undefined,
  );
  const link = paging.link ?? (declaredLink as string | undefined) ?? [...declared, ...urls].find(isPageUrl);
  const cursor = cursors.find((value) => hasPointerValue(value) && value !== link);
  if (link || cursor) return { link, cursor, more: true };
  if (style && [...urls, ...getValuesByName(fields, NEXT_CURSOR)].some(hasPointerValue)) return { more: true };

  const isEmpty = paging.link === null || urls.length > 0 || cursors.some((value) => value !== undefined);
  return isEmpty ? { more: false } : {};
}

function readTotal(fields: PageField[], { scheme }: PaginationInfo): number | undefined {
  // Search engines return `{ value, relation }`, where "gte" marks `value` as a lower bound.
  const { value, relation } = toRecord(getValuesByName(fields, TOTAL_FIELD_PATTERN)[0]);
  if (typeof value === "number") return relation === "gte" ? value + 1 : value;

  const total = findCountField(fields, TOTAL_FIELD_PATTERN);
  if (total !== undefined) return total;
  // `count` may only echo the page size, unless the size parameter has another name or the envelope is Django's.
  const sizeName = normalizeFieldName(scheme?.size?.at(-1) ?? "count");
  if (sizeName !== "count" || getValuesByName(fields, /^previous$/).length > 0)
    return findCountField(fields, /^count$/);
}

export function readPageMetadata({ body, paging = {} }: ParsedReply, listPath: string[] | undefined): PageMetadata {
  const fields = collectPageFields(body, listPath);
  const pointer = readNextPointer(body, fields, paging);
  const isLast = findFlagField(fields, IS_LAST);
  const flag = findFlagField(fields, HAS_MORE) ?? (isLast === undefined ? undefined : !isLast);
  // Outside a paginated list, `total` may be an amount of money, and `pages` the length of a book.
  const isPaged = paging.scheme || paging.hasNumericParameter || pointer.more;
  return {
    ...pointer,
    more: flag ?? pointer.more,
    total: (isPaged ? readTotal(fields, paging) : undefined) ?? paging.total,
    pageCount: paging.scheme && (findCountField(fields, PAGE_COUNT_FIELD_PATTERN) ?? paging.pages),
    number: findCountField(fields, PAGE_NUMBER_FIELD_PATTERN),
    fields,
  };
}

export function findCandidateListPaths(body: unknown, expected: string[] | undefined): string[][] {
  return expected && Array.isArray(getValueAtPath(body, expected)) ? [expected] : findListPaths(body);
}

/** Returns the end of the note's sentence, for a first page of `length` items. */
function describeRemainingItems(length: number, metadata: PageMetadata, paging: PaginationInfo): string | undefined {
  const { more, total = 0, pageCount = 0 } = metadata;
  if (more === false) return;
  if (total > length) return `of ${total}; more exist`;
  if (more || pageCount > 1) return "and more exist";
  // If the spec declares a next-page field, its absence means that the list has ended.
  const { scheme, size, hasSizeParameter } = paging;
  if (pageCount === 1 || !(scheme || hasSizeParameter) || (scheme?.next && scheme.style !== "last-id")) return;
  // A page of the requested size or of a round size is probably not the last, even if `total` equals its length.
  if (length === size || (length >= 10 && length % 5 === 0)) return "and more may exist";
}

/** Formats the note for a direct call that returned a partial list, so that its length is not mistaken for the total. */
export function formatMorePagesNote(reply: ParsedReply): string | undefined {
  const { body, paging, operation } = reply;
  if (!paging) return;
  const lists = findCandidateListPaths(body, paging.scheme?.items);
  for (const list of lists) {
    const { length } = getValueAtPath(body, list) as unknown[];
    const metadata = readPageMetadata(reply, list);
    const remainder = describeRemainingItems(length, metadata, paging);
    if (!remainder) continue;
    if (lists.length > 1) return `${operation} returned one page: ${length} items in ${list.join(".")} ${remainder}.`;
    const hint = paging.scheme || metadata.link ? ` paginate(api.${operation}, args) gets all.` : "";
    return `${operation} returned one page: ${length} items ${remainder}.${hint}`;
  }
}
