import type { CallReply } from "../../core/calls.ts";
import { qualifyName } from "../../core/catalog/qualified-names.ts";
import { formatExcerpt } from "../../core/errors.ts";
import { parseMarkedJson } from "../../core/utils/exact-json.ts";
import { isEventStream } from "../../core/utils/media-type.ts";
import type { HeaderRecord } from "../../http/headers.ts";
import type { Redactor } from "../../redaction/redactor.ts";
import { getPaginationInfo } from "../pagination/page-info.ts";
import { formatRequestUrl, omitReservedQuery, resolveResponseUrl } from "../policy/request-target.ts";
import type { ApiRequest } from "../request/build-request.ts";
import { type DecodedBody, getContentType, SMALL_JSON_LENGTH } from "../response/decode.ts";
import { DownloadWriter } from "../response/download.ts";
import { findFailureEvidence } from "../response/failure-evidence.ts";
import { isHtml } from "../response/html-page.ts";
import { createSavedFileReply } from "../session/files.ts";
import { findCreatedId, formatWriteWarning, updateWrite } from "../session/write-record.ts";
import type { CallStage, FinalResponse, PreparedCall, StageContext } from "./context.ts";
import { rejectOnAbort } from "./limits.ts";
import { detectResponseFailure, type FailureContext } from "./response-failure.ts";

/** Azure-style APIs put the status URL of a job in the last two. */
const LOCATION_HEADERS = ["location", "operation-location", "azure-asyncoperation"];
const MAX_DISPLAYED_URL_LENGTH = 2000;
/** The unread events may report a failure, and closing the connection may abort the write. */
const INCOMPLETE_STREAM_EVIDENCE = { outcome: "unknown", quote: "an incomplete stream" } as const;

type ReplyContext = FailureContext &
  StageContext<"reservedParameters" | "locations" | "options" | "secrets" | "getNextLinks"> &
  StageContext<"write" | "file" | "download" | "follow" | "signal">;

/** Adds `link` to the caller's allowlist if it is within the API. Returns its redacted URL and a hint for reading it. */
function recordLocation(link: string, request: ApiRequest, context: ReplyContext): { url: string; hint: string } {
  const { policy, secrets } = context;
  const formatUrl = (url: string): string => formatExcerpt(secrets.redact(url), MAX_DISPLAYED_URL_LENGTH);
  const resolved = policy.resolveUrl("GET", resolveResponseUrl(link, request));
  if (!resolved) return { url: formatUrl(link), hint: "That is outside the API." };
  const target = omitReservedQuery(resolved, context.reservedParameters);
  context.locations.add(context.options.caller, target);
  const url = formatUrl(formatRequestUrl(target, target.base === policy.baseUrls.find() ? "" : undefined));
  return { url, hint: `Read it with ${policy.requestMethodName}({ method: "GET", path: ${JSON.stringify(url)} }).` };
}

/** Omits `Set-Cookie`, because a session cookie is a credential. */
function redactHeaders(headers: HeaderRecord, secrets: Redactor): HeaderRecord {
  const visible = Object.entries(headers).filter(([name]) => name !== "set-cookie");
  return Object.fromEntries(visible.map(([name, value]) => [name, secrets.redactHeader(name, value)]));
}

function getCreatedId({ body, format, marker }: DecodedBody): string | undefined {
  if (format !== "json" || typeof body !== "string") return;
  if (body.length <= SMALL_JSON_LENGTH) return findCreatedId(parseMarkedJson({ text: body, marker }));
  // A large body is not parsed, but `id` is usually its first field.
  const start = /^\s*\{\s*"id"\s*:\s*("[^"\\]*"|\d+)/.exec(body)?.[0];
  return start && findCreatedId(parseMarkedJson({ text: `${start}}`, marker }));
}

function createReply(final: FinalResponse, call: PreparedCall, context: ReplyContext): CallReply {
  const original = call.request;
  const { request, response, decoded } = final;
  const { status, headers } = response;
  const { parseError: _parseError, ...body } = decoded;
  const { write, secrets, settings } = context;
  const operation = qualifyName(settings.api, original.operation?.name ?? "request");
  const reply: CallReply = { ...body, operation, status, headers: redactHeaders(headers, secrets) };
  const specMismatch = original.warnings.length > 0 && `By the spec, ${original.warnings.join("; ")}.`;

  const exchange = { status, target: original, sentBody: call.normalized.args.body, lookup: context.catalog.schema };
  const isSse = isEventStream(getContentType(response));
  const evidence = status < 300 ? findFailureEvidence(decoded, isSse, exchange) : undefined;
  const failure = detectResponseFailure(final, original, evidence, context);
  // A location from an external origin or a failed request is not trusted.
  const isTrusted = !request.externalKind && (!failure || status === 202);
  const links = isTrusted ? LOCATION_HEADERS.flatMap((name) => headers[name] || []) : [];
  const [location] = links.map((link) => recordLocation(link, request, context));
  if (failure) {
    updateWrite(write, { type: "errorResponse", status, ...failure });
    const label = `api.${operation} (${original.method} ${formatExcerpt(secrets.redact(original.path), 200)})`;
    const heading = `${label} failed with ${formatExcerpt(`${status} ${secrets.redact(response.statusText)}`, 60)}`;
    const summary = failure.detail ? `${heading}: ${failure.detail}` : heading;
    const lines = [summary, specMismatch, formatWriteWarning(write), failure.hint, location?.hint];
    return { ...reply, error: secrets.redact(lines.filter(Boolean).join("\n")) };
  }

  if (location && (status === 202 || reply.format === "none")) {
    const warning = status === 202 ? " The operation may not be complete." : "";
    reply.locationNote = `api.${operation}: The API returned ${status} with the Location ${location.url}.${warning} ${location.hint} The option { full: true } gives a program the headers.`;
  }
  const getId = (): string | undefined => getCreatedId(decoded) ?? (location && formatExcerpt(location.url));
  const writeEvidence = evidence ?? (response.truncatedBy && INCOMPLETE_STREAM_EVIDENCE);
  updateWrite(write, {
    type: "successResponse",
    isHtml: isHtml(getContentType(response)),
    getId,
    evidence: writeEvidence,
  });
  if (evidence && !write) {
    reply.failureNote = `api.${operation}: The API returned ${status}, but the response has ${evidence.quote}. That may describe the data or a failure of the call.`;
  }
  const isLargeJson = decoded.format !== undefined && decoded.body.length > SMALL_JSON_LENGTH;
  if (isLargeJson && status < 300 && !write && !context.download) reply.isUnparsedRead = true;

  const notes: string[] = [];
  if (write?.evidence && write.outcome !== "done") {
    reply.unconfirmed = true;
    notes.push(`The outcome of this write is ${write.outcome}, despite its status. Read the result.`);
  } else if (write?.outcome === "unknown") {
    reply.unconfirmed = true;
    const source = request === original ? "" : " The result is from the redirect's target.";
    notes.push(`The API returned ${write.status} for this write, so its outcome is unknown.${source}`);
  }
  if (status === 202 && !write && !location) notes.push("The API returned 202, so the result may not be ready.");
  if (specMismatch) notes.push(`It was sent. ${specMismatch}`);
  if (response.truncatedBy) {
    reply.incomplete = true;
    const isTimeout = response.truncatedBy !== "size";
    const limit = settings.describeLimit(isTimeout ? "stream" : "response");
    notes.push(
      `The stream is incomplete. These are its events up to ${limit}${isTimeout ? ", or half the time left" : ""}.`,
    );
  }
  if (notes.length > 0) reply.notes = notes.map((note) => `api.${operation}: ${note}`);
  return reply;
}

/** Converts the final response to the program's reply, or saves it to the `saveTo` file. */
export const buildReply: CallStage<ReplyContext, PreparedCall, FinalResponse> = async (call, context, next) => {
  const { file, secrets, signal } = context;
  using download = file && new DownloadWriter(file, secrets);
  context.download = download;
  if (typeof call.options.follow === "boolean") context.follow = call.options.follow;
  const final = await rejectOnAbort(next(call), signal);
  const reply = createReply(final, call, context);
  if (reply.error !== undefined) {
    updateWrite(file?.write, { type: "error", reason: "its response was an error" });
  } else if (download) {
    const { info, note } = await download.commit(final, signal);
    updateWrite(file?.write, { type: "saved" });
    return createSavedFileReply(reply, info, note);
  } else if (!final.request.externalKind) {
    reply.paging = getPaginationInfo(call.normalized, reply, call.isPage);
    if (reply.paging?.link) context.getNextLinks().set(reply.paging.link, true);
  }
  return reply;
};
