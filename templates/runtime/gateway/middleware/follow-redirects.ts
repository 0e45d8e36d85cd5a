import { LOGIN_PAGE_PATTERN } from "../../auth/strategy.ts";
import { CallError, formatExcerpt } from "../../core/errors.ts";
import type { HeaderRecord } from "../../http/headers.ts";
import type { Middleware } from "../../http/middleware.ts";
import { isPublicUrl } from "../../http/public-address.ts";
import type { HttpResponse } from "../../http/response.ts";
import {
  createExternalTarget,
  isWriteRequest,
  omitReservedQuery,
  resolveResponseUrl,
} from "../policy/request-target.ts";
import type { ApiRequest } from "../request/build-request.ts";
import type { HttpExchange, PreparedCall, StageContext } from "./context.ts";
import { type InterceptContext, interceptRedirect } from "./intercept-call.ts";

const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const MAX_REDIRECT_COUNT = 10;

type RedirectContext = InterceptContext & StageContext<"policy" | "reservedParameters">;
type RedirectStage = Middleware<RedirectContext, PreparedCall, HttpExchange, ApiRequest, HttpResponse>;

function stripTrailingSlash(path: string): string {
  return path.replace(/\/$/, "");
}

function toGetRequest(request: ApiRequest, url: URL): ApiRequest {
  if (isWriteRequest(request) && LOGIN_PAGE_PATTERN.test(url.pathname)) {
    throw new CallError("It looks like a login page, so the credential may be missing or wrong.");
  }
  const { "content-type": _type, ...headers } = request.headers;
  return { ...request, method: "GET", headers, body: undefined, streamed: undefined, methodOverride: undefined };
}

/**
 * Returns `request` with the method that the redirect requires. APIs use 302 both for "moved" and for "see other", and
 * RFC 9110, section 15.4.3, lets only a POST become a GET. A write is resent only to the same resource, because a DELETE
 * that followed a redirect to its collection would delete the collection.
 */
function applyRedirectMethod(request: ApiRequest, status: number, url: URL): ApiRequest {
  if (status === 303 && request.method !== "HEAD") return toGetRequest(request, url);
  if (status !== 302 || ["GET", "HEAD"].includes(request.method)) return request;
  const oldPath = request.base.path + request.path;
  const hasMoved = url.pathname !== oldPath;
  const onlySlashDiffers = hasMoved && stripTrailingSlash(url.pathname) === stripTrailingSlash(oldPath);
  if (onlySlashDiffers) return request;
  if (request.method === "POST") return toGetRequest(request, url);
  const onlyPrefixDiffers = hasMoved && stripTrailingSlash(url.pathname).endsWith(stripTrailingSlash(request.path));
  if (onlyPrefixDiffers || !isWriteRequest(request)) return request;
  throw new CallError(`A ${request.method} is not repeated at another resource, and it may not become a GET.`);
}

function applyRedirectUrl(request: ApiRequest, url: URL, context: RedirectContext): ApiRequest {
  const { policy, reservedParameters, options, secrets } = context;
  const { method, externalKind } = request;
  const target = policy.resolveUrl(method, url);
  const external = createExternalTarget(method, url);
  if (target) policy.assertAllowed({ ...target, methodOverride: request.methodOverride }, options.readOnlyReason);
  else policy.assertRouteAllowed(external);

  // Once a request has left the API, it never gets the credential again.
  if (target && !externalKind) return { ...request, ...omitReservedQuery(target, reservedParameters) };
  const storeAccess = policy.getStoreAccess(method, url);
  if (externalKind === "upload" && storeAccess === "upload") return { ...request, ...external };
  const isDownload = ["GET", "HEAD"].includes(method);
  if (!isDownload || !(storeAccess || isPublicUrl(url))) {
    const hint = isDownload ? policy.formatStoreHint(method, url) : "";
    throw new CallError(
      `${url.host} is outside the API, and only a GET to a public HTTPS URL is followed there.${hint}`,
    );
  }
  if (secrets.redact(url.href) !== url.href) throw new CallError("It would send the credential outside the API.");
  // A download keeps only the headers that select its representation.
  const { accept = "*/*", range } = request.headers;
  const headers: HeaderRecord = range ? { accept, range } : { accept };
  return {
    ...request,
    ...external,
    headers,
    body: undefined,
    streamed: undefined,
    externalKind: storeAccess ?? "download",
  };
}

/** Follows redirects. Each one passes the policy, and each one that writes also passes approval. */
export const followRedirects: RedirectStage = async (call, context, next) => {
  let { request } = call;
  for (let redirectCount = 0; redirectCount <= MAX_REDIRECT_COUNT; redirectCount++) {
    const response = await next(request);
    const { status, headers } = response;
    if (!REDIRECT_STATUSES.includes(status) || !headers.location) return { request, response };
    const url = resolveResponseUrl(headers.location, request);
    try {
      if (!url) throw new CallError("It is not an http or https URL.");
      request = applyRedirectUrl(applyRedirectMethod(request, status, url), url, context);
    } catch (error) {
      const location = formatExcerpt(context.secrets.redact(url ? url.origin + url.pathname : headers.location), 200);
      const reason = (error as Error).message;
      throw new CallError(`The API returned ${status}, a redirect to ${location}, which was not followed. ${reason}`);
    }
    if (isWriteRequest(request)) await interceptRedirect({ ...call, request }, context);
  }
  throw new CallError(`The API redirected it more than ${MAX_REDIRECT_COUNT} times.`);
};
