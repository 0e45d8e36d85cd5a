// A wrong base URL or a login page returns HTML with status 200, which must not be treated as a result.

import type { SchemaLookup } from "../../core/catalog/schema.ts";
import { formatExcerpt } from "../../core/errors.ts";
import { getMediaTypeEssence, isJsonMediaType } from "../../core/utils/media-type.ts";
import type { HttpResponse } from "../../http/response.ts";
import { isWriteRequest } from "../policy/request-target.ts";
import type { ApiRequest } from "../request/build-request.ts";
import { hasFileResponse, hasOnlyJsonResponses, hasStructuredResponse, listDeclaredTypes } from "./declared-types.ts";
import { type DecodedBody, getContentType } from "./decode.ts";

const HTML_DOCUMENT_PATTERN = /<(!doctype html|html|head|body)[\s>]/i;
/** An operation that declares one of these types may return any file, including HTML. */
const HTML_COMPATIBLE_TYPE_PATTERN = /html|\*|octet-stream|^text\/plain/i;

export function isHtml(mediaType: string): boolean {
  return ["text/html", "application/xhtml+xml"].includes(getMediaTypeEssence(mediaType));
}

export function isAttachment({ headers }: HttpResponse): boolean {
  return /^attachment/i.test(headers["content-disposition"] ?? "");
}

/** Returns the start of the visible text of `html`. */
export function extractHtmlText(html: string): string {
  const visible = html.slice(0, 20_000).replace(/<(script|style|svg)\b[\s\S]*?(<\/\1>|$)/gi, " ");
  return formatExcerpt(visible.replace(/<[^<>]*>/g, " "), 300);
}

/** Returns whether a 2xx `response` is an HTML page that neither the operation nor the program requested. */
export function isUnexpectedHtml(
  response: HttpResponse,
  body: DecodedBody["body"],
  request: ApiRequest,
  lookup: SchemaLookup,
): boolean {
  const type = getContentType(response);
  if ((!isHtml(type) && !isJsonMediaType(type) && type !== "") || isAttachment(response)) return false;
  if (request.hasCustomAccept && getMediaTypeEssence(request.headers.accept ?? "") !== "application/json") return false;

  const start = (typeof body === "string" ? body.slice(0, 1024) : response.bytes.toString("latin1", 0, 1024)).trim();
  const isDocument = start.startsWith("<") && HTML_DOCUMENT_PATTERN.test(start);
  if (hasOnlyJsonResponses(request)) {
    if (isDocument) return true;
    // Express and Flask label any string as HTML, so a word such as OK is not a page.
    if (!isHtml(type) || /^[\w.-]*$/.test(start)) return false;
    const declaresString = request.operation?.results.some(({ schema }) => schema?.type === "string");
    return hasStructuredResponse(request, lookup) || (start.startsWith("<") && !declaresString);
  }
  const declaredTypes = listDeclaredTypes(request);
  if (declaredTypes.length === 0) return isDocument && isWriteRequest(request);
  const isDownload = declaredTypes.some(isJsonMediaType) && hasFileResponse(request);
  return isDocument && !isDownload && !declaredTypes.some((declared) => HTML_COMPATIBLE_TYPE_PATTERN.test(declared));
}
