// Derives the pagination state of a reply from the request and the response headers.

import LinkHeader from "http-link-header";
import type { CallReply, PaginationInfo } from "../../core/calls.ts";
import type { Parameter } from "../../core/catalog/operation.ts";
import {
  NEXT_CURSOR,
  normalizeFieldName,
  PAGE_SIZE_PARAMETER_PATTERN,
  parseNonNegativeInteger,
} from "../../core/pagination/conventions.ts";
import type { HeaderRecord } from "../../http/headers.ts";
import type { NormalizedCall } from "../request/normalize-call.ts";
import { getSentValue } from "./page-requests.ts";

/** Every field name that can indicate another page contains one of these words. */
const PAGINATION_KEYWORD_PATTERN = /next|more|truncated|last|total|count|continu|cursor|after|pages|hits|found/i;

function parseNextLink(header: string | undefined): string | null | undefined {
  if (!header) return;
  try {
    const links = LinkHeader.parse(header);
    const listsPages = ["prev", "previous", "first", "last"].some((rel) => links.has("rel", rel));
    return links.rel("next")[0]?.uri ?? (listsPages ? null : undefined);
  } catch {
    // The parser throws on a malformed header, which must not fail the call.
    return /<([^<>]*)>[^<]{0,200}?rel="?next/.exec(header)?.[1];
  }
}

function readPaginationHeaders(headers: HeaderRecord): PaginationInfo {
  const candidates = Object.keys(headers).filter((name) => /next|continu/.test(name));
  const cursorNames = candidates.filter((name) => NEXT_CURSOR.test(normalizeFieldName(name.replace(/^x-/, ""))));
  const readCount = (...names: string[]) => parseNonNegativeInteger(names.map((name) => headers[name]).find(Boolean));
  return {
    link: parseNextLink(headers.link),
    cursors: cursorNames.length > 0 ? cursorNames.map((name) => headers[name] as string) : undefined,
    total: readCount("x-total-count", "x-total", "total-count", "total", "x-wp-total"),
    pages: readCount("x-total-pages", "total-pages", "x-wp-totalpages"),
  };
}

/** Returns whether a reply could be the first of several pages. If not, the client skips its own check. */
function isPossibleFirstPage(paging: PaginationInfo, method: string, { body, format }: CallReply): boolean {
  const { scheme, position } = paging;
  const firstPosition = scheme?.first ?? (scheme?.style === "offset" ? 0 : 1);
  // A program that requests a later page already handles pagination.
  if (position !== undefined && (Number.isNaN(Number(position)) || Number(position) > firstPosition)) return false;
  if (typeof body !== "string" || !format || (format === "json" && !body.includes("["))) return false;
  if (scheme || paging.link) return true;
  if (method === "POST") return /"(next|has_?(more|next))/i.test(body);
  if (method !== "GET") return false;
  const mayHaveEnvelope = body[0] !== "[" && PAGINATION_KEYWORD_PATTERN.test(body);
  return mayHaveEnvelope || Boolean(paging.cursors || paging.total || paging.hasSizeParameter);
}

/** A boolean or a string enum cannot select a page, and the program has already set a required parameter. */
function isNonPositionParameter({ required, schema }: Parameter): boolean {
  const { type, enum: values } = schema.items ?? schema;
  return required || type === "boolean" || (type === "string" && values !== undefined);
}

export function getPaginationInfo(call: NormalizedCall, reply: CallReply, isPage: boolean): PaginationInfo | undefined {
  const { operation, method } = call.target;
  const scheme = operation?.pagination;
  const paging = readPaginationHeaders(reply.headers ?? {});
  if (scheme) {
    paging.scheme = scheme;
    paging.position = getSentValue(call, scheme.parameter);
    paging.size = Number(getSentValue(call, scheme.size)) || scheme.defaultSize;
  } else if (operation) {
    const optional = operation.parameters.filter((parameter) => parameter.in === "query" && !parameter.required);
    const numbers = optional.filter(({ schema }) => schema.type === "integer");
    paging.hasNumericParameter = numbers.length > 0;
    paging.hasSizeParameter = numbers.some(({ name }) => PAGE_SIZE_PARAMETER_PATTERN.test(normalizeFieldName(name)));
  }
  if (!isPage) return isPossibleFirstPage(paging, method, reply) ? paging : undefined;
  paging.hasNoPositionParameter = operation && !operation.body && operation.parameters.every(isNonPositionParameter);
  return paging;
}
