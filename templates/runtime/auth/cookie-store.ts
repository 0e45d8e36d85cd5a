import type { Cookie, CookieJar } from "tough-cookie";
import { Redactor } from "../redaction/redactor.ts";
import { isSecretCookie } from "../redaction/secret-detection.ts";

/** These approximate a browser's limits for one site. */
const MAX_COOKIE_COUNT = 180;
const MAX_COOKIE_LENGTH = 8192;
const MAX_COOKIE_SECRET_COUNT = 64;
/** Such a value changes with every response, and would evict real secrets from the redactor. */
const COUNTER_OR_TIMESTAMP_PATTERN = /^\d{1,11}$/;

export type StoredCookie = Pick<Cookie, "key" | "value" | "httpOnly">;

export function isCsrfName(name: string): boolean {
  return /[cx]srf/i.test(name);
}

/** A CSRF token does not identify the caller, and a program may have to send it back. */
export function isSessionCookie({ key, value, httpOnly }: StoredCookie): boolean {
  return !isCsrfName(key) && isSecretCookie(key, decodeCookie(value), httpOnly);
}

export function decodeCookie(value: string): string {
  const unquoted = value.replace(/^"(.*)"$/, "$1");
  try {
    return decodeURIComponent(unquoted);
  } catch {
    return unquoted;
  }
}

export function addCookieSecret(redactor: Redactor, { key, value }: StoredCookie): void {
  if (!COUNTER_OR_TIMESTAMP_PATTERN.test(value)) redactor.addNamedSecret(key, decodeCookie(value));
}

/** A cookie jar, with a redactor for its secret values. */
export class CookieStore {
  readonly redactor: Redactor;
  /** The cookies that have contained a secret, whose later values are secret too. */
  readonly secretNames = new Set<string>();
  readonly #names = new Set<string>();
  #jar: CookieJar | undefined;

  /** With `original`, this store starts as a copy of it. */
  constructor(original?: CookieStore) {
    this.redactor = new Redactor(original?.redactor, MAX_COOKIE_SECRET_COUNT);
    if (!original) return;
    for (const name of original.secretNames) this.secretNames.add(name);
    for (const name of original.#names) this.#names.add(name);
    this.#jar = original.#jar?.cloneSync();
  }

  /** Whether the cookie `name` was ever set, even if it has expired. */
  hasCookie(name: string): boolean {
    return this.#names.has(name);
  }

  /** Whether the stored cookie `name` is a session or its CSRF token. */
  hasCredentialCookie(name: string): boolean {
    return this.#names.has(name) && (this.secretNames.has(name) || isCsrfName(name));
  }

  /** Stores the `Set-Cookie` headers of a response from `url`, and returns the unexpired cookies. */
  async storeCookies(lines: string[], url: string, defaultPath?: string): Promise<StoredCookie[]> {
    if (lines.length === 0) return [];
    const { Cookie, CookieJar } = await import("./tough-cookie.ts");
    this.#jar ??= new CookieJar();
    const unexpired: StoredCookie[] = [];
    for (const line of lines) {
      const cookie = line.length <= MAX_COOKIE_LENGTH ? Cookie.parse(line) : undefined;
      if (!cookie) continue;
      const isSecret = isSessionCookie(cookie) || this.secretNames.has(cookie.key);
      if (isSecret) addCookieSecret(this.redactor, cookie);
      if (this.#names.size >= MAX_COOKIE_COUNT && !this.#names.has(cookie.key)) continue;
      cookie.path ??= defaultPath ?? null;
      // tough-cookie measures `Max-Age` from a cookie's last access, so it is converted to `Expires`.
      if (typeof cookie.maxAge === "number") {
        cookie.expires = new Date(Date.now() + Math.min(cookie.maxAge, 2 ** 31) * 1000);
        cookie.maxAge = null;
      }
      if (!this.#jar.setCookieSync(cookie, url, { ignoreError: true })) continue;
      this.#names.add(cookie.key);
      if (isSecret) this.secretNames.add(cookie.key);
      if (cookie.TTL() > 0) unexpired.push(cookie);
    }
    return unexpired;
  }

  getCookies(url: string): StoredCookie[] {
    return this.#jar?.getCookiesSync(url) ?? [];
  }
}
