// Chooses the next request. A link or cursor from the API takes precedence over a computed position.

import type { PageRequest, PaginationInfo } from "../../../core/calls.ts";
import {
  AFTER_PARAMETER_PATTERN,
  CURSOR_PARAMETER_PATTERN,
  createNamePattern,
  isPositionParameterName,
  normalizeFieldName,
  PAGE_PARAMETER_PATTERN,
  type PageField,
  parseNonNegativeInteger,
} from "../../../core/pagination/conventions.ts";
import { getValueAtPath, isRecord } from "../../../core/utils/records.ts";
import type { PageAccumulator } from "./accumulator.ts";
import { PaginationError } from "./page-items.ts";
import type { PageMetadata } from "./page-metadata.ts";

export interface ParsedPage extends PageMetadata {
  items: unknown[];
  paging: PaginationInfo;
}

export interface TraversalStep {
  request: PageRequest;
  isServerProvided?: boolean;
  /** How likely the page is to exist, which determines whether an error or a repeated page ends the list. */
  likelihood: "promised" | "likely" | "unlikely";
}

const NON_POINTER_FIELD_PATTERN = createNamePattern("object|kind|type|status|message|url|self|href|etag|apiVersion");

/** Returns the page number or offset in `link`, or `undefined` if it has a cursor. */
function parseLinkPosition(link: string, { scheme }: PaginationInfo): number | undefined {
  const isCounted = scheme?.style === "page" || scheme?.style === "offset";
  const declaredName = isCounted ? normalizeFieldName(scheme.parameter?.at(-1) ?? "") : undefined;
  let position: number | undefined;
  for (const [, encodedName = "", value] of link.matchAll(/[?&]([^=&]*)=([^&#]+)/g)) {
    const name = normalizeFieldName(encodedName.replace(/%[\da-f]{2}/gi, ""));
    if (CURSOR_PARAMETER_PATTERN.test(name) || AFTER_PARAMETER_PATTERN.test(name)) return;
    if (name === declaredName || isPositionParameterName(name)) position ??= parseNonNegativeInteger(value);
  }
  return position;
}

export function isPositionBased({ link, cursor, paging }: ParsedPage): boolean {
  const style = paging.scheme?.style;
  if (style === "cursor" || style === "last-id") return false;
  if (link) return parseLinkPosition(link, paging) !== undefined;
  return style === "page" || style === "offset" || (style === "url" && parseNonNegativeInteger(cursor) !== undefined);
}

function getServerProvidedRequest({ link, cursor, paging }: ParsedPage): PageRequest | undefined {
  const { style, parameter } = paging.scheme ?? {};
  if (paging.link) return { link };
  // A cursor preserves the call's other arguments, so it takes precedence over a URL in the body.
  if (cursor && style === "cursor") return { value: cursor };
  // Position 0 is the start of the list, so it cannot be the next page.
  if (link && parseLinkPosition(link, paging) !== 0) return { link };
  if (!cursor || !parameter || style === "last-id" || style === "link") return;
  const isPageNumber = PAGE_PARAMETER_PATTERN.test(normalizeFieldName(parameter.at(-1) ?? ""));
  return { value: isPageNumber ? (parseNonNegativeInteger(cursor) ?? cursor) : cursor };
}

function computeNextPosition({ items, number, paging }: ParsedPage, offsetCountsPages: boolean): unknown {
  const { scheme, position } = paging;
  if (items.length === 0) return;
  if (scheme?.style === "offset") return Number(position ?? scheme.first ?? 0) + (offsetCountsPages ? 1 : items.length);
  if (scheme?.style === "last-id") {
    const id = getValueAtPath(items.at(-1), scheme.next ?? ["id"]);
    if (id === undefined || id === null) throw new PaginationError("its last item has no id to continue from");
    return id;
  }
  if (scheme?.style !== "page") return;
  if (position !== undefined) return Number(position) + 1;
  // If it is unknown whether pages are numbered from 0 or 1, requesting page 1 cannot skip a page.
  return Math.min(number ?? scheme.first ?? 0, scheme.first ?? 1) + 1;
}

/** Returns `undefined` for page `pageCount - 1`, which is the last one if pages are numbered from 0. */
function hasMoreByPageCount({ pageCount, number, paging: { scheme, position } }: ParsedPage): boolean | undefined {
  if (!pageCount) return;
  if (position === undefined) return pageCount > 1;
  const current = number ?? (scheme?.style === "page" ? parseNonNegativeInteger(position) : undefined);
  if (current === undefined) return;
  if (current >= pageCount) return false;
  if (scheme?.first === 1 || current < pageCount - 1) return true;
}

/** Returns whether any field could be a pointer to a next page, or the page is full. */
function canHaveMorePages({ items, fields, paging }: ParsedPage): boolean {
  function isPossiblePointer({ keys, value }: PageField): boolean {
    if (isRecord(value)) return paging.scheme !== undefined;
    return typeof value === "string" && value !== "" && !NON_POINTER_FIELD_PATTERN.test(keys.join());
  }
  if (fields.some(isPossiblePointer)) return true;
  return paging.scheme ? items.length === paging.size : !paging.hasNoPositionParameter;
}

/** `accumulator` already contains `page`. Returns "unpaged" if nothing suggests that the list is paginated. */
export function chooseNextStep(
  page: ParsedPage,
  accumulator: PageAccumulator,
  previousStep: TraversalStep,
  offsetCountsPages: boolean,
): TraversalStep | "end" | "unpaged" {
  const { items, total, paging } = page;
  const { scheme } = paging;
  const hasReceivedTotal = total === accumulator.receivedItems.length;
  if (page.more === false) return "end";
  // Some APIs return a next link even after the last item.
  if (items.length === 0 && hasReceivedTotal && scheme?.style !== "cursor") return "end";

  const request = getServerProvidedRequest(page);
  if (request) return { request, isServerProvided: true, likelihood: "promised" };

  const hasMoreByCount = hasMoreByPageCount(page);
  if (!page.more && previousStep.isServerProvided) return "end";
  const value = computeNextPosition(page, offsetCountsPages);
  if (page.more || hasMoreByCount) {
    if (value === undefined) throw new PaginationError("the API reports more items, but not how to request them");
    return { request: { value }, likelihood: "promised" };
  }
  if (items.length === 0 || page.pageCount === 1) return "end";

  // A count may be capped or per page, so it ends the list only together with a short page.
  const isCountExhausted = hasReceivedTotal || hasMoreByCount === false;
  const isShort = items.length < accumulator.maxPageLength;
  if (isCountExhausted && isShort) return "end";
  if (value !== undefined) {
    const isLinkMissing = scheme?.style === "offset" && scheme.next !== undefined;
    return { request: { value }, likelihood: isCountExhausted || isShort || isLinkMissing ? "unlikely" : "likely" };
  }

  // The API normally provides a next pointer, and has omitted it.
  if (scheme?.style === "link" || scheme?.next || isCountExhausted) return "end";
  if (canHaveMorePages(page))
    throw new PaginationError("it cannot determine how this operation's pages follow one another");
  return "unpaged";
}
