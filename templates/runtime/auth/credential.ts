import { BEARER_SCHEME, type KeyScheme, usesAuthorizationHeader } from "../core/catalog/auth.ts";
import { encodeHeaderValue, type HeaderRecord } from "../http/headers.ts";
import { type NameValuePair, percentEncode } from "../http/query.ts";
import type { Redactor } from "../redaction/redactor.ts";
import type { CookieStore } from "./cookie-store.ts";

/** The values added to a request to authenticate it. The pairs are already encoded. */
export interface Credential {
  headers: HeaderRecord;
  query: NameValuePair[];
  cookies: NameValuePair[];
  /** Computes `Authorization` for each attempt, from its method and its path with the query. */
  createAuthorization?(method: string, path: string): string;
  /** The login session that issued it. */
  login?: { cookies: CookieStore };
  /** Set for a request that must be anonymous, which a stored session cookie would authenticate. */
  omitsStoredCookies?: boolean;
}

export const NO_CREDENTIAL: Credential = { headers: {}, query: [], cookies: [] };

/** If both have the same header, `second` takes precedence. */
export function combineCredentials(first: Credential, second: Credential): Credential {
  return {
    headers: { ...first.headers, ...second.headers },
    query: [...first.query, ...second.query],
    cookies: [...first.cookies, ...second.cookies],
    createAuthorization: second.createAuthorization ?? first.createAuthorization,
    login: second.login ?? first.login,
    omitsStoredCookies: second.omitsStoredCookies,
  };
}

export function createKeyCredential({ in: location, key }: KeyScheme, value: string): Credential {
  if (location === "header")
    return { ...NO_CREDENTIAL, headers: { [key.toLowerCase()]: encodeHeaderValue(key, value) } };
  if (location === "query") return { ...NO_CREDENTIAL, query: [[percentEncode(key), percentEncode(value)]] };
  // A cookie's value needs encoding only for these characters (RFC 6265, 4.1.1).
  return { ...NO_CREDENTIAL, cookies: [[key, value.replace(/[^!-~]|[;,\\]/gu, percentEncode)]] };
}

export function createBasicCredential(username: string, password: string, redactor: Redactor): Credential {
  return createKeyCredential(BEARER_SCHEME, `Basic ${redactor.addBasicCredentials(username, password)}`);
}

/** Whether `token` is a complete `Authorization` value, such as `Bearer abc`, which users often paste. */
export function hasAuthSchemePrefix(token: string): boolean {
  return /^[A-Za-z][\w-]* +\S/.test(token);
}

/** Returns one credential for each of `prefixes`, in order. */
export function createPrefixedCredentials(scheme: KeyScheme, token: string, prefixes = scheme.prefixes): Credential[] {
  if (usesAuthorizationHeader(scheme) && hasAuthSchemePrefix(token)) return [createKeyCredential(scheme, token)];
  return prefixes.map((prefix) => createKeyCredential(scheme, token.startsWith(prefix) ? token : prefix + token));
}
