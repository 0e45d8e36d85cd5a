// Passes calls and redirected writes to the session's interceptor, which implements dry runs and approval.

import { CookieStore } from "../../auth/cookie-store.ts";
import { qualifyName } from "../../core/catalog/qualified-names.ts";
import { formatRequestUrl } from "../policy/request-target.ts";
import { findFileHandles, replaceHandlesWithPaths } from "../request/streamed-body.ts";
import { createSavedFileReply } from "../session/files.ts";
import type { PlannedCall } from "../session/options.ts";
import type { CallStage, PreparedCall, StageContext } from "./context.ts";
import { assertSessionOpen } from "./limits.ts";
import { createWriteRecord, type RecordContext } from "./record-write.ts";

export type InterceptContext = RecordContext & StageContext<"options" | "files" | "file" | "usage" | "sessionSignal">;

function planCall(
  { request, normalized: { args } }: PreparedCall,
  context: InterceptContext,
  saveTo?: string,
): PlannedCall {
  const { catalog, settings, files, write } = context;
  const { operation, method, warnings } = request;
  // Approval compares `content`, so it omits the random multipart boundary and includes `saveTo`, which changes the reply.
  const contentType = request.headers["content-type"]?.replace(/; *boundary=[^;]*/, "");
  const headers = { ...request.headers, "content-type": contentType };
  const uploadPaths = findFileHandles(args.body).map(({ file }) => file);
  return {
    api: settings.api,
    lookup: catalog.schema,
    operation,
    method,
    url: formatRequestUrl(request),
    content: { body: replaceHandlesWithPaths(args.body), headers, ...(saveTo !== undefined && { saveTo }) },
    warnings,
    initialFileVersions: files.getFileVersions(uploadPaths),
    getFileVersions: () => files.getFileVersions(uploadPaths),
    write,
  };
}

/** Resolves when the redirected write `call` may be sent, and rejects if it may not. */
export async function interceptRedirect(call: PreparedCall, context: InterceptContext): Promise<void> {
  const write = createWriteRecord(call, context);
  // A read that is redirected to a write has no record yet.
  if (!context.write) context.logWrite(write);
  context.write ??= write;
  const { interceptor } = context.options;
  await interceptor?.interceptRedirect({ ...planCall(call, context), write, originalWrite: context.write });
}

export const interceptCall: CallStage<InterceptContext & StageContext<"cookieSnapshots">> = async (
  call,
  context,
  next,
) => {
  const { options, settings, files, file } = context;
  const { interceptor } = options;
  if (!interceptor) return next(call);
  const planned = { ...planCall(call, context, file?.location.path), isPage: call.isPage };
  const decision = interceptor.interceptCall(planned);
  if (decision instanceof Promise) {
    // A response that arrives while the call is blocked must not change its cookies.
    context.cookieSnapshots = [new CookieStore(context.cookieSnapshots[0]), ...context.cookieSnapshots];
    await decision.then(() => assertSessionOpen(context));
  }
  if (file && interceptor.isDryRun) {
    // Only `path` is trusted. `size` is a mock value, so a program that depends on it must be detected.
    const reply = { body: "", status: 200, headers: {}, operation: qualifyName(settings.api, call.name) };
    return createSavedFileReply({ ...reply, trustedMockFields: ["path"] }, files.recordDryRunFile(file, 0));
  }
  if (decision && !(decision instanceof Promise)) return decision;
  const reply = await next(call);
  interceptor.onReply?.(planned, reply);
  return reply;
};
