// Sends an API's cookies back to it, as a browser would, with the matching CSRF header.

import { LRUCache } from "lru-cache";
import type { HeaderRecord } from "../http/headers.ts";
import type { NameValuePair } from "../http/query.ts";
import type { HttpResponse } from "../http/response.ts";
import type { Redactor } from "../redaction/redactor.ts";
import { CookieStore, decodeCookie, isCsrfName, type StoredCookie } from "./cookie-store.ts";
import type { Credential } from "./credential.ts";
import type { AuthTarget, SendWithCredential, SubjectToken } from "./strategy.ts";

const MAX_COOKIE_JAR_COUNT = 2000;
export const CSRF_HEADER = "x-csrf-token";

/** Django has its own header. Laravel, Spring and Angular share one, and most other frameworks use `CSRF_HEADER`. */
function getCsrfHeaderName(cookieName: string): string {
  if (/csrftoken$/i.test(cookieName)) return "x-csrftoken";
  return /xsrf-token$/i.test(cookieName) ? "x-xsrf-token" : CSRF_HEADER;
}

function buildCsrfHeaders(cookies: StoredCookie[], { method, base }: AuthTarget): HeaderRecord {
  const headers: HeaderRecord = {};
  for (const { key, value } of cookies) {
    const token = decodeCookie(value);
    // Flask sets a second CSRF cookie, which is only for refreshing a token.
    if (isCsrfName(key) && !/refresh/i.test(key) && /^[ -~]+$/.test(token)) headers[getCsrfHeaderName(key)] ??= token;
  }
  // Over HTTPS, Django also requires a same-origin `Referer` on writes.
  if (headers["x-csrftoken"] && method !== "GET" && method !== "HEAD") headers.referer = `${base.origin}/`;
  return headers;
}

export function formatTargetUrl({ base, path = "" }: AuthTarget): string {
  return base.origin + (base.path ?? "") + path;
}

/** Adds `stored` to `credential`. Cookies and headers set by the operator or the program take precedence. */
export function addStoredCookies(credential: Credential, stored: StoredCookie[], target: AuthTarget): Credential {
  if (stored.length === 0) return credential;
  const explicitPairs = `${credential.headers.cookie ?? ""};${target.headers?.cookie ?? ""}`.split(";");
  const explicitNames = explicitPairs.map((pair) => pair.split("=")[0]?.trim());
  explicitNames.push(...credential.cookies.map(([name]) => name));
  const added = stored.filter(({ key }) => !explicitNames.includes(key));
  return {
    ...credential,
    headers: { ...buildCsrfHeaders(added, target), ...credential.headers },
    cookies: [...credential.cookies, ...added.map(({ key, value }): NameValuePair => [key, value])],
  };
}

interface CookieOptions {
  caller?: string;
  credential?: string | null | SubjectToken;
  interceptor?: { isDryRun: boolean };
}

/** Maps each dry run's interceptor to its copies of the stores. */
const dryRunStores = new WeakMap<object, Map<CookieStore, CookieStore>>();

/** A dry run uses a copy of `store`, so that the cookies it receives never reach a real request. */
function selectStore(store: CookieStore, { interceptor }: CookieOptions): CookieStore {
  if (!interceptor?.isDryRun) return store;
  return dryRunStores.getOrInsert(interceptor, new Map()).getOrInsertComputed(store, () => new CookieStore(store));
}

/** A token that the server renews is not part of the key. One that a caller sends is, as it may be another account's. */
function getJarKey({ caller, credential }: CookieOptions): string {
  return JSON.stringify([caller, typeof credential, typeof credential === "string" && credential]);
}

/** A session or CSRF cookie is always the latest. Any other is from `ownStore`, or else from the login. */
function listCookies(url: string, login?: CookieStore, caller?: CookieStore, ownStore = caller): StoredCookie[] {
  const findSource = (name: string) =>
    [login, caller].find((store) => store?.hasCredentialCookie(name)) ?? (ownStore?.hasCookie(name) ? ownStore : login);
  return [...new Set([login, caller, ownStore])].flatMap(
    (store) => store?.getCookies(url).filter(({ key }) => findSource(key) === store) ?? [],
  );
}

interface CookieContext {
  options: CookieOptions;
  secrets: Redactor;
  /** Copies of the caller's jar that no other program changes. A request uses the first, and its response updates all. */
  cookieSnapshots: CookieStore[];
}

/** One API's cookie jars, one for each caller. */
export class CookieJarRegistry {
  readonly #jars = new LRUCache<string, CookieStore>({ max: MAX_COOKIE_JAR_COUNT });

  createSnapshot(options: CookieOptions): CookieStore {
    return new CookieStore(this.#jars.get(getJarKey(options)));
  }

  /** Sends a request with the cookies of the caller and of the login, and stores those that the response sets. */
  async sendWithCookies(
    target: AuthTarget,
    credential: Credential,
    sendWith: SendWithCredential,
    { options, secrets, cookieSnapshots }: CookieContext,
  ): Promise<HttpResponse> {
    if (credential.omitsStoredCookies) return sendWith(credential);
    const jarKey = getJarKey(options);
    const url = formatTargetUrl(target);
    const openStore = (store: CookieStore): CookieStore => {
      const selected = selectStore(store, options);
      secrets.includeRedactor(selected.redactor);
      return selected;
    };
    const loginStore = credential.login && openStore(credential.login.cookies);
    const existingStore = this.#jars.get(jarKey);
    const [snapshot] = cookieSnapshots;
    if (snapshot) secrets.includeRedactor(snapshot.redactor);
    const stored = listCookies(url, loginStore, existingStore && openStore(existingStore), snapshot);

    const response = await sendWith(addStoredCookies(credential, stored, target));
    if (!response.setCookies?.length) return response;

    if (!this.#jars.has(jarKey)) this.#jars.set(jarKey, new CookieStore());
    const callerStore = openStore(this.#jars.get(jarKey) as CookieStore);
    for (const line of response.setCookies) {
      const name = line.slice(0, line.indexOf("=")).trim();
      // A login's session is the credential itself, so its new value applies to every user of that login.
      const stores = loginStore?.hasCredentialCookie(name) ? [loginStore] : [callerStore, ...cookieSnapshots];
      for (const store of stores) await store.storeCookies([line], url, loginStore?.hasCookie(name) ? "/" : undefined);
    }
    return response;
  }
}
