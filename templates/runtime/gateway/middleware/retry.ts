// The stages that retry. `getResendDelay` decides whether they may.

import { setTimeout as sleep } from "node:timers/promises";
import type { HookedResponse, Middleware } from "../../http/middleware.ts";
import { getResendDelay } from "../../http/resend.ts";
import type { HttpResponse } from "../../http/response.ts";
import { isWriteRequest } from "../policy/request-target.ts";
import { decodeResponseBody } from "../response/decode.ts";
import { isAttachment } from "../response/html-page.ts";
import type {
  AuthenticatedRequest,
  FinalResponse,
  HttpExchange,
  PreparedCall,
  RequestAttempt,
  StageContext,
} from "./context.ts";
import { assertSessionOpen, type QuotaContext } from "./limits.ts";

type BodyContext = StageContext<"signal" | "getDeadline" | "catalog" | "secrets" | "download">;
type BodyStage = Middleware<BodyContext, PreparedCall, FinalResponse, PreparedCall, HttpExchange>;

/** Decodes the final response, and repeats a read whose body is malformed. */
export const retryMalformedBody: BodyStage = async (
  call,
  { catalog, secrets, download, signal, getDeadline },
  next,
) => {
  for (let retryCount = 0; ; retryCount++) {
    const { request, response } = await next(call);
    // A large body or an attachment that is being saved is not decoded, whatever its content type.
    if (download && response.status < 300 && (response.sinkByteCount !== undefined || isAttachment(response))) {
      return { request, response, decoded: { body: new Uint8Array() } };
    }
    const decoded = decodeResponseBody(response, call.request, secrets, catalog.schema);
    const isWrite = isWriteRequest(call.request) || isWriteRequest(request);
    const delay = decoded.parseError ? getResendDelay({ type: "body" }, isWrite, retryCount, getDeadline()) : undefined;
    if (delay === undefined) return { request, response, decoded };
    await sleep(delay, undefined, { signal });
  }
};

type RetryContext = QuotaContext & StageContext<"signal" | "getDeadline" | "hasRetriedForHook">;
type RetryStage = Middleware<RetryContext, AuthenticatedRequest, HttpResponse, RequestAttempt, HookedResponse>;

/** Retries after a network error, a retryable status, or a request from the `afterResponse` hook. */
export const retryRequest: RetryStage = async (input, context, next) => {
  const { options, signal, getDeadline } = context;
  const isWrite = isWriteRequest(input.request);
  for (let retryCount = 0; ; retryCount++) {
    const resumed = options.waitWhilePaused?.();
    if (resumed) await resumed.then(() => assertSessionOpen(context));
    const attempt = { ...input, wasSent: false };
    let delay: number | undefined;
    try {
      const response = await next(attempt);
      const isHookRetry = response.isRetryRequested && !context.hasRetriedForHook;
      if (isHookRetry && getResendDelay({ type: "hook", response }, isWrite) !== undefined) {
        context.hasRetriedForHook = true;
        continue;
      }
      delay = getResendDelay({ type: "status", response }, isWrite, retryCount, getDeadline());
      if (delay === undefined) return response;
    } catch (error) {
      delay = getResendDelay({ type: "error", error, wasSent: attempt.wasSent }, isWrite, retryCount, getDeadline());
      if (delay === undefined) throw error;
    }
    await sleep(delay, undefined, { signal });
  }
};
