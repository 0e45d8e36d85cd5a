import type { SettingName } from "../core/settings/definitions.ts";
import type { Settings } from "../core/settings/settings.ts";
import { parseHttpUrl } from "../core/utils/http-url.ts";
import type { HeaderRecord } from "../http/headers.ts";
import { getResendDelay } from "../http/resend.ts";
import type { HttpResponse } from "../http/response.ts";
import type { Credential } from "./credential.ts";

/** An HTTP caller's access token for this server, which its issuer exchanges for an API token (RFC 8693). */
export interface SubjectToken {
  /** Returns the token that started the program or, once that has expired, the same caller's latest. */
  getToken(): string;
  getTokenUrl(): Promise<string>;
}

/** The parts of a request that determine its credential. */
export interface AuthTarget {
  method: string;
  base: { origin: string; path?: string };
  path?: string;
  headers?: HeaderRecord;
  operation?: { name: string; writes: boolean; security?: string[][] };
}

export type SendWithCredential = (credential: Credential) => Promise<HttpResponse>;

/** An authentication method, such as a static token or an OAuth flow. */
export interface AuthStrategy {
  /** Sends a request, and resends it if the API rejects one credential and another is available. */
  send(target: AuthTarget, sendWith: SendWithCredential): Promise<HttpResponse>;
  /** Registers a secret that exists before the first request, but must be read. Never rejects. */
  loadSecrets?(): Promise<void>;
  /** The security schemes that it satisfies. Empty if no credential is configured. */
  readonly schemeNames: string[];
  /** What to check after a 401. */
  readonly hint: string;
}

export function createStaticStrategy(credential: Credential, schemeNames: string[], hint: string): AuthStrategy {
  return { send: (_target, sendWith) => sendWith(credential), schemeNames, hint };
}

export function formatSettingsHint(settings: Settings, ...names: SettingName[]): string {
  return `The server's operator should check ${settings.formatVariableNames(...names)}.`;
}

export function isPossibleWrite({ method, operation }: AuthTarget): boolean {
  return operation?.writes === true || (method !== "GET" && method !== "HEAD");
}

/** `certain` means that the API rejected the credential, and therefore did not apply the request. */
export type AuthRejection = "certain" | "possible" | "none";

export function canResend(rejection: AuthRejection, target: AuthTarget): boolean {
  const cause = { type: "credential", isRejected: rejection === "certain" } as const;
  return rejection !== "none" && getResendDelay(cause, isPossibleWrite(target)) !== undefined;
}

/** A 401 means that the request was not applied (RFC 9110, 15.5.2). */
export function canResendAfter401({ status }: HttpResponse, target: AuthTarget): boolean {
  return status === 401 && canResend("certain", target);
}

export const LOGIN_PAGE_PATTERN = /\/(log[-_]?(in|on)|sign[-_]?in|sso|authorize)(\.\w+)?\/?$/i;
/** For an expired session, Laravel returns 419 and IIS returns 440. */
const AUTH_EXPIRED_STATUSES = [401, 419, 440];
const AUTHENTICATION_ERROR_PATTERN =
  /not[ _](authenticated|logged|signed)|unauthenticated|authentication (credentials|(is )?required)|[cx]srf|(log|sign) ?in (is )?required|(invalid|expired|missing|no)[ _](\w+ )?(token|session)|(token|session|signature)[ _](\w+ ){0,2}(expired|invalid|not[ _]valid)/i;
const PERMISSION_ERROR_PATTERN = /permi(ssion|tted)|privilege|\b(scope|role|admin)s?\b|not allowed|rate limit|quota/i;
/** A framework's error page states the error within this many bytes. */
const BODY_PREFIX_BYTES = 4096;

export function readBodyPrefix({ bytes }: HttpResponse): string {
  return bytes.toString("utf8", 0, BODY_PREFIX_BYTES);
}

/** Whether `response` is a page such as a proxy or a maintenance mode returns. A 401 is always about credentials. */
export function isWebPage({ status, headers }: HttpResponse): boolean {
  return status !== 401 && headers["content-type"]?.includes("html") === true;
}

/** Returns the redirect target of `response` if it is a login page. `loginPath` includes the base path. */
export function findLoginRedirect(response: HttpResponse, origin: string, loginPath?: string): URL | undefined {
  const { status, headers } = response;
  const url = status >= 300 && status < 400 && headers.location ? parseHttpUrl(headers.location, origin) : undefined;
  return url && (LOGIN_PAGE_PATTERN.test(url.pathname) || url.pathname === loginPath) ? url : undefined;
}

/** Frameworks report an expired credential with a 401, a 403 or a redirect. */
export function classifyAuthRejection(response: HttpResponse, target: AuthTarget, loginPath?: string): AuthRejection {
  if (AUTH_EXPIRED_STATUSES.includes(response.status)) return "certain";
  if (response.status === 403) {
    const text = readBodyPrefix(response);
    if (AUTHENTICATION_ERROR_PATTERN.test(text)) return "certain";
    return PERMISSION_ERROR_PATTERN.test(text) ? "none" : "possible";
  }
  const loginUrl = findLoginRedirect(response, target.base.origin, loginPath);
  if (!loginUrl) return "none";
  // A successful write, such as a password change, may redirect there too. Only a rejection includes a return path.
  const { path } = target;
  const hasReturnPath = path !== undefined && loginUrl.searchParams.values().some((value) => value.includes(path));
  return hasReturnPath ? "certain" : "possible";
}
