/** A secret that is sent verbatim. A bearer token is a key in `Authorization` with the prefix `Bearer `. */
export interface KeyScheme {
  type: "key";
  name: string;
  in: "header" | "query" | "cookie";
  key: string;
  /** Candidate prefixes of the secret, most likely first. There are several if the spec does not define one. */
  prefixes: string[];
  /** The setting for this scheme's own key, if the API has several schemes. */
  setting?: `TOKEN_FOR_${string}`;
  /** A security requirement combines this scheme with another, so its key is sent with every request. */
  joined?: true;
}

export type OAuthGrant = "client_credentials" | "password" | "authorization_code";

/** The URLs may be relative to the API's base URL. */
export interface OAuthFlow {
  tokenUrl?: string;
  authorizationUrl?: string;
  refreshUrl?: string;
  /** The metadata document that lists the other URLs (OpenID Connect Discovery, RFC 8414). */
  discoveryUrl?: string;
  scopes: string[];
}

export interface OAuthScheme {
  type: "oauth2";
  name: string;
  flows: Partial<Record<OAuthGrant, OAuthFlow>>;
}

export type SecurityScheme =
  KeyScheme | OAuthScheme | { type: "basic"; name: string } | { type: "digest"; name: string };

/** The operation that `--login` named, which the server calls with `USERNAME` and `PASSWORD`. */
export interface LoginOperation {
  name: string;
  method: string;
  path: string;
  server?: string;
  /** The media type of the body that contains the credentials, or `query` or `basic`. */
  sentAs: string;
  usernameField: string;
  /** Replaces `usernameField` if the user name is an email address. */
  emailField?: string;
  passwordField: string;
  /** The other fields that the operation requires, with their values. */
  fixedFields?: Record<string, unknown>;
  /** The body field that wraps the others, such as `user` in `{ user: { email, password } }`. */
  wrapper?: string;
  /** The path of a GET that returns a CSRF token. */
  csrfPath?: string;
}

export interface AuthConfig {
  /** The credential settings, without their prefix, most likely first. */
  settings: { name: string; meaning: string; secret: boolean }[];
  /** `TOKEN` is tried under the first scheme for every operation, because per-operation `security` is often wrong. */
  schemes: SecurityScheme[];
  /** The spec's root `security`: each alternative lists the names of its schemes. */
  security?: string[][];
  /** The spec declares no scheme, so bearer is assumed. */
  assumed?: true;
  /** The names of the challenge-response and signing schemes that require a hook. */
  unsupportedSchemes?: string[];
  login?: LoginOperation;
}

export const BEARER_SCHEME: KeyScheme = {
  type: "key",
  name: "bearer",
  in: "header",
  key: "Authorization",
  prefixes: ["Bearer "],
};

export function usesAuthorizationHeader(scheme: SecurityScheme): boolean {
  return scheme.type !== "key" || scheme.key.toLowerCase() === "authorization";
}

export function allowsAnonymousAccess(security: string[][] | undefined): boolean {
  return security !== undefined && (security.length === 0 || security.some((schemes) => schemes.length === 0));
}

const KEY_NAME = /auth(?!or(?!i))|key|token|secret|passw|session|cookie|signature|credential/i;
/** Exceptions to `KEY_NAME`, such as `X-Auth-Email` and `Idempotency-Key`. */
const NOT_KEY_NAME = /(email|user|username|host)$|^(x-)?idempotency/i;
const PREFERENCE_NAME = /^(accept|content-|cache-|(x-)?idempotency)|^(prefer|origin|referer|from)$/i;
const ID_NAME =
  /(version|agent|id|email|user(name)?|tenant|team|company|account|org(ani[sz]ation)?|project|workspace|region|locale|date|sudo|otp|host|environment)$/i;

export function isKeyName(name: string): boolean {
  return KEY_NAME.test(name) && !NOT_KEY_NAME.test(name);
}

export function isIdOrPreferenceName(name: string): boolean {
  return PREFERENCE_NAME.test(name) || ID_NAME.test(name);
}

/** The value of a security scheme is a secret unless its name indicates otherwise. */
export function isPossibleSecretName(name: string): boolean {
  return isKeyName(name) || !isIdOrPreferenceName(name);
}
