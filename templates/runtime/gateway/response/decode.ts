// Decodes a response's bytes for the client. A body is never validated against its schema, and the spec is used only if
// the response does not identify its content.

import type { CallReply } from "../../core/calls.ts";
import type { SchemaLookup } from "../../core/catalog/schema.ts";
import { CallError } from "../../core/errors.ts";
import { toExactArrayBuffer } from "../../core/utils/bytes.ts";
import { markNumbers } from "../../core/utils/exact-json.ts";
import {
  getMediaTypeEssence,
  hasJsonPrefix,
  isEventStream,
  isJsonLines,
  isJsonMediaType,
  isStreamType,
  isTextMediaType,
  OCTET_STREAM,
} from "../../core/utils/media-type.ts";
import { tryParseJson } from "../../core/utils/parse-json.ts";
import type { HttpResponse } from "../../http/response.ts";
import type { Redactor } from "../../redaction/redactor.ts";
import { isWriteRequest } from "../policy/request-target.ts";
import type { ApiRequest } from "../request/build-request.ts";
import {
  hasFileResponse,
  hasOnlyJsonResponses,
  hasOnlySequenceResponses,
  hasStructuredResponse,
  listDeclaredTypes,
} from "./declared-types.ts";
import { convertEventsToJsonLines, isDeclaredStreamRequest, isJsonLinesBody } from "./streams.ts";

/** One JSON value, or one value per line. */
type JsonLayout = "json" | "lines";

export interface DecodedBody extends Pick<CallReply, "body" | "format" | "marker" | "longNumbers"> {
  /** Set if a body that must be JSON is not. `body` is then the raw text or bytes. */
  parseError?: string;
}

/** Parsing this many characters takes tens of microseconds. */
export const SMALL_JSON_LENGTH = 16 * 1024;
const CLOSING_BRACKETS: Record<string, string> = { "{": "}", "[": "]" };
const NO_BODY: DecodedBody = { body: "", format: "none" };

function isValidJsonLayout(text: string, layout: JsonLayout): boolean {
  if (layout === "json") return tryParseJson(text) !== undefined;
  return text.split("\n").every((line) => line.trim() === "" || tryParseJson(line) !== undefined);
}

/** Parses a small `text`, and checks only the end of a large one, because the program parses it anyway. */
function isCompleteJson(text: string, layout: JsonLayout): boolean {
  if (text.length <= SMALL_JSON_LENGTH) return isValidJsonLayout(text, layout);
  const trimmed = text.trim();
  if (layout === "lines") return isValidJsonLayout(trimmed.slice(trimmed.lastIndexOf("\n") + 1), layout);
  return trimmed.at(-1) === CLOSING_BRACKETS[trimmed.charAt(0)] || isValidJsonLayout(text, layout);
}

export function getContentType({ headers }: HttpResponse): string {
  return headers["content-type"] ?? "";
}

function assertNoSecret(bytes: Buffer, { status }: HttpResponse, secrets: Redactor): void {
  if (!secrets.containsSecret(bytes)) return;
  throw new CallError(
    `Its response (${status}) was withheld: it contains a secret of this server, which cannot be redacted without corrupting it.`,
  );
}

/** Decides by the content type or, if that is missing or generic, by the status and the operation. */
function isTextResponse(response: HttpResponse, request: ApiRequest): boolean {
  const type = getContentType(response);
  if (type !== "" && getMediaTypeEssence(type) !== OCTET_STREAM) return isTextMediaType(type);
  if (response.status >= 400) return true;
  if (type === "") return listDeclaredTypes(request).every(isTextMediaType);
  // Many specs declare JSON for a download, so an `application/octet-stream` body must also start like JSON.
  const prefix = response.bytes.toString("latin1", 0, 64);
  return hasOnlyJsonResponses(request) && !request.hasCustomAccept && hasJsonPrefix(prefix);
}

/** Returns whether the spec declares the body as a sequence, whatever its content type. A JSON array is already one. */
function isDeclaredSequence({ status, bytes }: HttpResponse, request: ApiRequest): boolean {
  if (status >= 300 || request.hasCustomAccept || !hasOnlySequenceResponses(request)) return false;
  return /^\s*(\{|$)/.test(bytes.toString("latin1", 0, 64));
}

/** Returns whether the body is a sequence of events, even if it has one or none. */
function isEventSequence(response: HttpResponse, request: ApiRequest): boolean {
  const type = getContentType(response);
  if (!isJsonMediaType(type)) return isEventStream(type) || isJsonLines(type);
  if (response.truncatedBy) return true;
  const isIndented = /^[[{]\r?\n/.test(response.bytes.toString("latin1", 0, 3));
  return response.status < 300 && !isIndented && (isStreamType(type) || isDeclaredStreamRequest(request));
}

/** Returns whether a parse failure is an error, rather than a file or a message that only resembles JSON. */
function mustBeJson(response: HttpResponse, request: ApiRequest, lookup: SchemaLookup): boolean {
  const isByteRange = response.status === 206 && /^bytes/i.test(response.headers["content-range"] ?? "");
  if (response.status >= 300 || isByteRange) return false;
  const type = getContentType(response);
  if (isJsonLines(type)) return true;
  // A stored file is returned unchanged, even if it is malformed.
  if (hasFileResponse(request) && !listDeclaredTypes(request).some(isJsonMediaType)) return false;
  if (getMediaTypeEssence(type) === "application/json") return true;
  // A program may request a raw file with a `+json` media type, as GitHub's API requires.
  return !request.hasCustomAccept && (isJsonMediaType(type) || hasStructuredResponse(request, lookup));
}

/** Returns `undefined` if `bytes` are invalid in their charset, because decoding would lose data. */
function decodeText(bytes: Buffer, type: string): string | undefined {
  const charset = /;\s*charset="?([\w:.-]+)/i.exec(type)?.[1];
  // `TextDecoder` reads "utf-16" as little-endian, though that label leaves the order to the byte order mark.
  const isBigEndian = charset?.toLowerCase() === "utf-16" && bytes[0] === 0xfe && bytes[1] === 0xff;
  try {
    return new TextDecoder(isBigEndian ? "utf-16be" : charset, { fatal: true }).decode(bytes);
  } catch (error) {
    // A RangeError means an unknown charset, such as "binary".
    return error instanceof RangeError ? decodeText(bytes, "") : undefined;
  }
}

function decodeEmptyBody(response: HttpResponse, request: ApiRequest): DecodedBody {
  const isSequence = response.status !== 204 && isEventSequence(response, request);
  if (isSequence || isDeclaredSequence(response, request)) return { body: "", format: "lines" };
  const type = getContentType(response);
  if (response.status !== 200 || !type || [type, ...listDeclaredTypes(request)].some(isJsonMediaType)) return NO_BODY;
  return { body: isTextMediaType(type) ? "" : new Uint8Array() };
}

function decodeBinaryBody(response: HttpResponse, secrets: Redactor): DecodedBody {
  assertNoSecret(response.bytes, response, secrets);
  return { body: new Uint8Array(toExactArrayBuffer(response.bytes)) };
}

function decodeJsonBody(text: string, layout: JsonLayout, secrets: Redactor): DecodedBody {
  const { text: body, ...markers } = markNumbers(secrets.redactJson(text));
  return { body, ...markers, format: layout };
}

/** Returns `undefined` if `text` is not treated as JSON. */
function detectJsonLayout(text: string, response: HttpResponse, request: ApiRequest): JsonLayout | undefined {
  if (isEventSequence(response, request) || isDeclaredSequence(response, request)) return "lines";
  if (!isJsonMediaType(getContentType(response))) {
    // Mislabeled JSON is parsed in an error response, or if the operation may return JSON.
    const types = listDeclaredTypes(request);
    const offersJson = types.length === 0 || types.some((type) => isJsonMediaType(type) || type === "*/*");
    const isExpected = response.status >= 400 || (offersJson && !request.hasCustomAccept);
    if (response.truncatedBy || !isExpected || !hasJsonPrefix(text)) return undefined;
  }
  return isJsonLinesBody(text) ? "lines" : "json";
}

export function decodeResponseBody(
  response: HttpResponse,
  request: ApiRequest,
  secrets: Redactor,
  lookup: SchemaLookup,
): DecodedBody {
  const { bytes, truncatedBy: isTruncated } = response;
  if (request.method === "HEAD") return NO_BODY;
  if (bytes.length === 0) return decodeEmptyBody(response, request);
  if (!isTextResponse(response, request)) return decodeBinaryBody(response, secrets);

  const type = getContentType(response);
  const isStrict = mustBeJson(response, request, lookup);
  // The last line of a truncated stream may be incomplete.
  const decoded = decodeText(isTruncated ? bytes.subarray(0, bytes.lastIndexOf("\n") + 1) : bytes, type);
  if (decoded === undefined) {
    const isJsonLike = isJsonMediaType(type) || isJsonLines(type) || hasJsonPrefix(bytes.toString("latin1", 0, 64));
    const parseError = "JSON that is not valid UTF-8, or not valid in the charset that it names";
    return { ...decodeBinaryBody(response, secrets), parseError: isStrict && isJsonLike ? parseError : undefined };
  }
  // UTF-16 without a charset can be valid UTF-8, in which redaction would miss a secret.
  if (decoded.includes("\0")) assertNoSecret(Buffer.from(secrets.redact(decoded)), response, secrets);
  if (isEventStream(type)) {
    return decodeJsonBody(convertEventsToJsonLines(isTruncated ? decoded : `${decoded}\n\n`), "lines", secrets);
  }

  // The values of a JSON text sequence (RFC 7464) may span several lines.
  const isSequence = getMediaTypeEssence(type).endsWith("json-seq") && decoded.includes("\x1e");
  let text = isSequence ? decoded.replaceAll("\n", " ").replaceAll("\x1e", "\n") : decoded;
  // An indented message spans several lines, of which only the first starts with a brace.
  if (/^\{\r?\n/.test(text) && isDeclaredSequence(response, request)) text = text.replace(/\n(?!\{)/g, " ");
  const layout = detectJsonLayout(text, response, request);
  if (!layout) return { body: secrets.redact(text) };
  const isValid = isStrict ? isCompleteJson(text, layout) : isValidJsonLayout(text, layout);
  if (isValid) return decodeJsonBody(text, layout, secrets);

  // Some APIs label a plain word such as OK as JSON, which is not an error.
  const startsAsJson = layout === "lines" || /^\s*[[{"]/.test(text) || text.includes("\0");
  const lacksStructure = /\W/.test(text.trim()) && !isWriteRequest(request) && hasStructuredResponse(request, lookup);
  const parseError = isStrict && (startsAsJson || lacksStructure) ? "JSON that is truncated or malformed" : undefined;
  return { body: secrets.redact(text), parseError };
}
