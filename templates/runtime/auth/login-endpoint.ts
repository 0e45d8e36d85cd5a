import { isPossibleSecretName, type KeyScheme, type LoginOperation } from "../core/catalog/auth.ts";
import { CallError, formatExcerpt } from "../core/errors.ts";
import { MB } from "../core/utils/bytes.ts";
import type { HeaderRecord } from "../http/headers.ts";
import { joinPairs } from "../http/query.ts";
import type { HttpResponse } from "../http/response.ts";
import { createReadOptions, type SerializedRequest } from "../http/serialized-request.ts";
import { Redactor } from "../redaction/redactor.ts";
import { isLikelySecret } from "../redaction/secret-detection.ts";
import { TOKEN_REQUEST_TIMEOUT_MS } from "./authorization-server.ts";
import { addStoredCookies, CSRF_HEADER, formatTargetUrl } from "./cookie-jars.ts";
import { addCookieSecret, CookieStore, isCsrfName, isSessionCookie, type StoredCookie } from "./cookie-store.ts";
import { type Credential, combineCredentials, createKeyCredential, NO_CREDENTIAL } from "./credential.ts";
import {
  buildLoginRequest,
  findSchemeValue,
  type LoginRequest,
  type LoginResponse,
  parseLoginResponse,
  type UserCredentials,
} from "./login-messages.ts";
import { LoginFailureError } from "./refresh.ts";
import type { AuthServices } from "./services.ts";
import { findLoginRedirect, formatSettingsHint, isWebPage, readBodyPrefix } from "./strategy.ts";

export interface LoginSession extends Pick<LoginResponse, "token" | "tokenHeader" | "renewAt"> {
  /** The session's cookies, CSRF token and values for `suppliedSchemes`, which are sent with every request. */
  credential: Credential;
  /** The schemes for which the response has a value other than `token`. */
  suppliedSchemes: KeyScheme[];
}

interface LoginAttempt {
  cookies: CookieStore;
  csrfToken?: string;
}

/** Frameworks check the CSRF token before the password, so such a response does not indicate a wrong password. */
function requiresCsrfToken(response: HttpResponse): boolean {
  const { status } = response;
  return status === 419 || ([400, 403, 422].includes(status) && isCsrfName(readBodyPrefix(response)));
}

function createCsrfCredential(csrfToken: string | undefined): Credential {
  return csrfToken ? { ...NO_CREDENTIAL, headers: { [CSRF_HEADER]: csrfToken } } : NO_CREDENTIAL;
}

/** If there is no token and no name identifies a session cookie, any `HttpOnly` or random-looking cookie counts. */
function selectSessionCookies(cookies: StoredCookie[], hasToken: boolean): StoredCookie[] {
  const isIdentified = hasToken || cookies.some(isSessionCookie);
  return cookies.filter((cookie) => {
    if (isCsrfName(cookie.key)) return false;
    const indicators = [cookie.httpOnly, isLikelySecret(cookie.key, cookie.value)];
    return isSessionCookie(cookie) || (isIdentified ? indicators.every(Boolean) : indicators.some(Boolean));
  });
}

export interface LoginEndpoint {
  /** The operation's path, including the base path. */
  fullPath: string;
  /** Throws `LoginFailureError` if the API may have rejected the password. */
  logIn(): Promise<LoginSession>;
}

/**
 * Wraps the `--login` operation, whose response may have values for `keySchemes`. `commonCredential` is sent with each
 * request, and issued secrets go to `redactor`.
 */
export function createLoginEndpoint(
  login: LoginOperation,
  user: UserCredentials,
  services: AuthServices,
  keySchemes: KeyScheme[],
  commonCredential: Credential,
  redactor: Redactor,
): LoginEndpoint {
  const { settings, baseUrls } = services;
  const fullPath = (baseUrls.find(login.server)?.path ?? "") + login.path;
  let needsCsrfToken = login.csrfPath !== undefined;
  let previousResult = { hasToken: false, hasSessionCookie: false };

  /** Sends `request`, or a GET without one. Redirects are not followed, so the password reaches only this URL. */
  async function sendRequest(attempt: LoginAttempt, path: string, request?: LoginRequest) {
    const target = { method: request ? login.method : "GET", base: baseUrls.get(login.server), path };
    const { method, base } = target;
    const url = formatTargetUrl(target);
    const baseCredential = combineCredentials(commonCredential, createCsrfCredential(attempt.csrfToken));
    const credential = addStoredCookies(baseCredential, attempt.cookies.getCookies(url), target);
    const defaultHeaders = { "user-agent": services.userAgent, accept: "application/json, */*;q=0.5" };
    const headers: HeaderRecord = { ...defaultHeaders, ...credential.headers, ...request?.headers };
    const cookie = [headers.cookie, joinPairs(credential.cookies, "; ")].filter(Boolean).join("; ");
    if (cookie) headers.cookie = cookie;
    const query = [request?.query, joinPairs(credential.query)].filter(Boolean).join("&");
    const search = query && (path.includes("?") ? "&" : "?") + query;
    const operation = request && login.name;
    const signal = AbortSignal.timeout(TOKEN_REQUEST_TIMEOUT_MS);
    const serialized: SerializedRequest = {
      outgoing: { method, origin: base.origin, path: base.path + path + search, headers, body: request?.body },
      hookFields: { operation },
      getAuditFields: () => ({ operation, path }),
      getReadOptions: () => createReadOptions(4 * MB, signal),
      formatNetworkError: (cause) => `Signing in at ${new URL(url).host} failed: ${cause}.`,
    };
    const response = await services.sendLoginRequest(serialized, { signal, secrets: redactor });
    return { response, cookies: await attempt.cookies.storeCookies(response.setCookies ?? [], url, "/") };
  }

  async function fetchCsrfToken(attempt: LoginAttempt): Promise<void> {
    for (const path of [login.csrfPath, login.path, "/"].filter((path) => path !== undefined)) {
      const { response, cookies } = await sendRequest(attempt, path);
      const { csrfToken, token } = parseLoginResponse(response);
      attempt.csrfToken = csrfToken ?? (path === login.csrfPath ? token : undefined);
      if (attempt.csrfToken || cookies.some(({ key }) => isCsrfName(key))) return;
    }
  }

  function createLoginError(response: HttpResponse, problem: string, isRejection: boolean): CallError {
    const { status } = response;
    // An error may quote the request, so even a short password is redacted here.
    const errorRedactor = new Redactor(redactor);
    errorRedactor.addUnconditionalSecret(user.password);
    // The body of a successful response may contain a token under an unrecognized name.
    const isQuoted = status >= 400 && !response.headers["content-type"]?.includes("html");
    const excerpt = isQuoted ? formatExcerpt(errorRedactor.redact(response.bytes.toString()), 300) : "";
    const message = `Signing in at ${login.method} ${login.path} ${problem} (${status}${excerpt && `: ${excerpt}`}).`;

    if (status >= 500 || status === 429 || status === 408) return new CallError(message);
    if (requiresCsrfToken(response)) return new CallError(`${message} It requires a CSRF token, and none was found.`);
    const isWrongUrl = [301, 307, 308, 404, 405].includes(status);
    if (isWrongUrl) return new CallError(`${message} ${formatSettingsHint(settings, "BASE_URL")}`);
    return new LoginFailureError(message, formatSettingsHint(settings, "USERNAME", "PASSWORD"), isRejection);
  }

  function readSchemeCredentials(response: HttpResponse, token: string | undefined) {
    return keySchemes.flatMap((scheme) => {
      const name = scheme.key.toLowerCase();
      const value = findSchemeValue(response, scheme);
      if (!value || value === token || name in commonCredential.headers) return [];
      if (isPossibleSecretName(name)) redactor.addHeader(name, value);
      return { scheme, credential: createKeyCredential(scheme, value) };
    });
  }

  function createSession(response: HttpResponse, cookies: StoredCookie[], attempt: LoginAttempt): LoginSession {
    const parsed = parseLoginResponse(response, cookies.some(isSessionCookie));
    const { token, tokenHeader, renewAt } = parsed;
    const sessionCookies = selectSessionCookies(cookies, token !== undefined);
    const csrfCookies = cookies.filter(({ key }) => isCsrfName(key));
    for (const secret of [...parsed.otherTokens, parsed.csrfToken]) redactor.addSecret(secret);
    if (token) redactor.addHeader("authorization", token);
    for (const cookie of [...sessionCookies, ...csrfCookies]) {
      attempt.cookies.secretNames.add(cookie.key);
      addCookieSecret(attempt.cookies.redactor, cookie);
      addCookieSecret(redactor, cookie);
    }

    const { origin } = baseUrls.get(login.server);
    // A form login redirects to another page on success, and to the login page on failure.
    const isLoginRedirect = findLoginRedirect(response, origin, fullPath) !== undefined;
    const isSuccessRedirect = [302, 303].includes(response.status) && !isLoginRedirect;
    const isRejection = parsed.isFailure || isLoginRedirect || !(isSuccessRedirect || isWebPage(response));
    const hasFailed = (response.status >= 300 && !isSuccessRedirect) || parsed.isFailure;
    if (hasFailed) throw createLoginError(response, "failed", isRejection);

    const supplied = readSchemeCredentials(response, token);
    // PHP and others may authenticate the existing session without setting a new cookie.
    const stored = attempt.cookies.getCookies(origin + fullPath).filter(({ key }) => !isCsrfName(key));
    const result = { hasToken: Boolean(token), hasSessionCookie: [...stored, ...cookies].some(isSessionCookie) };
    // A maintenance page may set a load balancer's cookie, so a login must return what the previous one did.
    const isIncomplete = previousResult.hasToken || (previousResult.hasSessionCookie && !result.hasSessionCookie);
    const hasCredential = token || (!isIncomplete && [...supplied, ...stored, ...sessionCookies].length > 0);
    if (!hasCredential) throw createLoginError(response, "returned no token or session cookie", isRejection);
    previousResult = result;

    // A login often rotates the CSRF token, which invalidates the previous one.
    const csrf = createCsrfCredential(parsed.csrfToken ?? (csrfCookies.length > 0 ? undefined : attempt.csrfToken));
    const keys = supplied.map(({ credential }) => credential).reduce(combineCredentials, csrf);
    const credential = { ...keys, login: { cookies: attempt.cookies } };
    return { token, tokenHeader, renewAt, credential, suppliedSchemes: supplied.map(({ scheme }) => scheme) };
  }

  async function logIn(): Promise<LoginSession> {
    const attempt: LoginAttempt = { cookies: new CookieStore() };
    const request = await buildLoginRequest(login, user, redactor);
    if (needsCsrfToken) await fetchCsrfToken(attempt);
    let result = await sendRequest(attempt, login.path, request);
    if (requiresCsrfToken(result.response) && !needsCsrfToken) {
      needsCsrfToken = true;
      await fetchCsrfToken(attempt);
      result = await sendRequest(attempt, login.path, request);
    }
    return createSession(result.response, result.cookies, attempt);
  }
  return { fullPath, logIn };
}
