import { buffer } from "node:stream/consumers";
import { UNNAMED_API } from "../../core/catalog/qualified-names.ts";
import { CallError } from "../../core/errors.ts";
import type { SettingName } from "../../core/settings/definitions.ts";
import { MB } from "../../core/utils/bytes.ts";
import { isStreamType } from "../../core/utils/media-type.ts";
import type { HeaderRecord } from "../../http/headers.ts";
import type { HookedResponse, Middleware } from "../../http/middleware.ts";
import { joinPairs } from "../../http/query.ts";
import type { BodySink, ReadOptions } from "../../http/response.ts";
import type { ApplyHook, SerializedRequest } from "../../http/serialized-request.ts";
import type { OutgoingRequest } from "../../http/transport.ts";
import { isWriteRequest } from "../policy/request-target.ts";
import type { ApiRequest } from "../request/build-request.ts";
import type { StreamedBody } from "../request/streamed-body.ts";
import { isStreamingBody, shouldFollowStream } from "../response/streams.ts";
import { updateWrite } from "../session/write-record.ts";
import type { RequestAttempt, StageContext } from "./context.ts";
import { countBytes, type QuotaContext } from "./limits.ts";

/** A body up to this size is read before the request is sent, so that a file error prevents the request. */
const MAX_BUFFERED_BODY_BYTES = MB;

type SerializeContext = QuotaContext &
  StageContext<"userAgent" | "secrets" | "files"> &
  StageContext<"write" | "download" | "follow" | "signal" | "timer" | "getDeadline">;
type SerializeStage = Middleware<SerializeContext, RequestAttempt, HookedResponse, SerializedRequest>;

/** A file transfer has no time limit while it makes progress. */
function countFileBytes(byteCount: number, { usage, timer }: SerializeContext): undefined {
  usage.fileByteCount += byteCount;
  timer?.refresh();
}

/** Returns a placeholder that throws on any access to its bytes, so that a hook cannot sign the wrong content. */
function createUnreadableBody(length: number, limit: string): Uint8Array {
  const throwError = (): never => {
    throw new Error(`request.body cannot be read, because it contains a file and exceeds ${limit}.`);
  };
  const get = (_target: object, key: string | symbol) =>
    key === "length" || key === "byteLength" ? length : throwError();
  const traps = { get, set: throwError, has: throwError, ownKeys: throwError, getPrototypeOf: throwError };
  return new Proxy({}, traps) as Uint8Array;
}

/** A hook receives the real bytes of any body that a program could also have sent from memory. */
async function attachStreamedBody(
  outgoing: OutgoingRequest,
  body: StreamedBody,
  applyHook: ApplyHook | undefined,
  context: SerializeContext,
): Promise<OutgoingRequest> {
  const { settings, secrets } = context;
  body.assertFilesUnchanged();
  const chunks = body.readChunks(secrets, (byteCount) => countFileBytes(byteCount, context));
  if (body.length <= (applyHook ? settings.limits.response * MB : MAX_BUFFERED_BODY_BYTES)) {
    const buffered = { ...outgoing, body: await buffer(chunks) };
    return applyHook?.(buffered) ?? buffered;
  }
  const stream = { length: body.length, chunks };
  const placeholder = { ...outgoing, body: createUnreadableBody(body.length, settings.describeLimit("response")) };
  const hooked = (await applyHook?.({ ...placeholder })) ?? placeholder;
  return hooked.body === placeholder.body ? { ...hooked, body: undefined, stream } : hooked;
}

function buildHeaders({ request, credential }: RequestAttempt, userAgent: string): HeaderRecord {
  const { accept = "*/*", cookie, ...programHeaders } = request.headers;
  const defaults = { "user-agent": userAgent, "accept-encoding": "gzip, br", accept };
  const headers: HeaderRecord = { ...defaults, ...credential?.headers, ...programHeaders };
  // The operator's `Accept` header overrides the default, but not the program's.
  if (request.hasCustomAccept) headers.accept = accept;
  // Range offsets refer to the encoded bytes.
  if (headers.range) headers["accept-encoding"] = "identity";
  const cookies = [headers.cookie, joinPairs(credential?.cookies ?? [], "; "), cookie].filter(Boolean);
  if (cookies.length > 0) headers.cookie = cookies.join("; ");
  return headers;
}

/** The response to a `Range` stays in memory, where `checkRange` needs it. */
function createSink(request: ApiRequest, { download, settings }: SerializeContext): BodySink | undefined {
  if (!download || request.headers.range) return undefined;
  download.reset();
  return {
    maxBytes: settings.limits.file * MB,
    createSizeError: () => new CallError(`Its response exceeds ${settings.describeLimit("file")}. Nothing was saved.`),
    write: (chunk) => download.write(chunk),
  };
}

function buildReadOptions(attempt: RequestAttempt, context: SerializeContext): ReadOptions {
  const { settings, options, download, files } = context;
  const { request } = attempt;
  // The GET that follows a write's redirect does not change the write's outcome.
  const write = isWriteRequest(request) ? context.write : undefined;
  return {
    signal: context.signal,
    maxBytes: settings.limits.response * MB,
    createSizeError(status) {
      const canSave = files.isEnabled && !download && status < 300;
      const hint = `Ask for less at a time${canSave ? ", or save it to a file with the option { saveTo: path }" : ""}.`;
      return new CallError(`Its response (${status}) exceeds ${settings.describeLimit("response")}. ${hint}`);
    },
    onSent() {
      attempt.wasSent = true;
      updateWrite(write, { type: "sent" });
    },
    onStatus(status, headers) {
      attempt.status = status;
      const isStream = isStreamType(headers["content-type"] ?? "") || (context.follow ?? shouldFollowStream(request));
      updateWrite(write, { type: "status", status, isStream });
    },
    onBytes(byteCount) {
      if (download && Number(attempt.status) < 300) return countFileBytes(byteCount, context);
      countBytes(byteCount, context);
      return options.onReceived?.(byteCount);
    },
    sink: createSink(request, context),
    stream: {
      // The other half of the remaining time is for the program to process the events.
      timeoutMs: Math.min(settings.limits.stream, Math.max(context.getDeadline() - performance.now(), 0) / 2),
      // A download is read to its end, unless the program passes `follow`.
      isFollowed: (headers, getPrefix) =>
        (context.follow ?? (!download && shouldFollowStream(request))) && isStreamingBody(headers, getPrefix, request),
    },
  };
}

/** Merges a request with its credential, and defines how its response is read and logged. */
export const serializeRequest: SerializeStage = (attempt, context, next) => {
  const { request, credential } = attempt;
  const { method, base, body, streamed, externalKind } = request;
  const { options, secrets, settings } = context;
  const operation = request.operation?.name;
  const query = [request.query, joinPairs(credential?.query ?? [])].filter(Boolean).join("&");
  const path = (base.path + request.path || "/") + (query && `?${query}`);
  const outgoing = { method, origin: base.origin, path, headers: buildHeaders(attempt, context.userAgent), body };
  if (credential?.createAuthorization) outgoing.headers.authorization = credential.createAuthorization(method, path);
  const callerCredential = typeof options.credential === "string" ? options.credential : undefined;
  return next({
    outgoing,
    externalKind,
    hookFields: credential && { operation, credential: callerCredential },
    attachFiles: streamed && ((applyHook) => attachStreamedBody(outgoing, streamed, applyHook, context)),
    getAuditFields: () => ({
      caller: options.caller,
      operation,
      method,
      // An external path may itself grant access.
      path: externalKind ? undefined : secrets.redact(request.path),
      writes: isWriteRequest(request),
      status: attempt.status,
    }),
    getReadOptions: () => buildReadOptions(attempt, context),
    formatNetworkError(cause) {
      const message = `The request to ${new URL(base.origin).host} failed: ${cause}.`;
      if (settings.api === UNNAMED_API || externalKind) return message;
      const setting = settings.getVariableName((request.operation?.server ?? "BASE_URL") as SettingName);
      return `${message} The API may be down, or ${setting} may be wrong.`;
    },
  });
};
