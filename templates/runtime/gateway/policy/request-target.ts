import type { ReservedParameters } from "../../auth/static-credentials.ts";
import type { Operation } from "../../core/catalog/operation.ts";
import { parseHttpUrl } from "../../core/utils/http-url.ts";
import type { BaseUrl } from "../../http/base-urls.ts";
import { omitQueryParameters } from "../../http/query.ts";
import type { ExternalKind } from "../../http/transport.ts";

export interface RequestTarget {
  method: string;
  base: BaseUrl;
  /** Percent-encoded, and relative to `base.path`. */
  path: string;
  query: string;
  operation?: Operation;
  /** Set for a request to one of `UPLOAD_ORIGINS` or `DOWNLOAD_ORIGINS`, and after a redirect out of the API. */
  externalKind?: ExternalKind;
  /** The method that a declared body field such as `_method` selects. */
  methodOverride?: string;
}

export function createExternalTarget(method: string, { origin, pathname, search }: URL): RequestTarget {
  return { method, base: { origin, path: "" }, path: pathname, query: search.slice(1), operation: undefined };
}

export function isWriteRequest({ method, operation }: Pick<RequestTarget, "method" | "operation">): boolean {
  return operation?.writes ?? !["GET", "HEAD", "OPTIONS"].includes(method);
}

export function formatRequestUrl({ base, path, query }: RequestTarget, prefix = base.origin + base.path): string {
  return prefix + path + (query && `?${query}`);
}

export function omitReservedQuery(target: RequestTarget, reserved: ReservedParameters): RequestTarget {
  return { ...target, query: omitQueryParameters(target.query, (name) => reserved.query.has(name)) };
}

/** Resolves a `link` in the response to `target`. An API behind a TLS proxy often writes its own origin with `http`. */
export function resolveResponseUrl(link: string, target: RequestTarget): URL | undefined {
  const url = parseHttpUrl(link, formatRequestUrl(target));
  if (url?.protocol === "http:" && `https://${url.host}` === target.base.origin) url.protocol = "https:";
  return url;
}
