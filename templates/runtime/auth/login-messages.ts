// Builds the request of a login operation, and parses its response.

import type { KeyScheme, LoginOperation } from "../core/catalog/auth.ts";
import { isJsonMediaType, isMultipart } from "../core/utils/media-type.ts";
import { isContainer, toRecord } from "../core/utils/records.ts";
import type { HeaderRecord } from "../http/headers.ts";
import { type HttpResponse, parseJsonOrText } from "../http/response.ts";
import type { Redactor } from "../redaction/redactor.ts";
import { isJwt } from "../redaction/secret-detection.ts";
import { isCsrfName } from "./cookie-store.ts";
import { createBasicCredential } from "./credential.ts";
import { computeRefreshTime } from "./refresh.ts";

export interface UserCredentials {
  username: string;
  password: string;
}

export interface LoginRequest {
  headers: HeaderRecord;
  query?: string;
  body?: Uint8Array;
}

export async function buildLoginRequest(login: LoginOperation, user: UserCredentials, redactor: Redactor) {
  const { username, password } = user;
  const { sentAs } = login;
  if (sentAs === "basic") return { headers: createBasicCredential(username, password, redactor).headers };
  const nameField = (username.includes("@") && login.emailField) || login.usernameField;
  const userFields = { ...login.fixedFields, [nameField]: username, [login.passwordField]: password };
  const fields = login.wrapper === undefined ? userFields : { [login.wrapper]: userFields };
  const headers = { "content-type": sentAs };
  if (isJsonMediaType(sentAs)) return { headers, body: Buffer.from(JSON.stringify(fields)) };

  const pairs = new URLSearchParams(fields as Record<string, string>);
  if (sentAs === "query") return { headers: {}, query: pairs.toString() };
  if (!isMultipart(sentAs)) return { headers, body: Buffer.from(pairs.toString()) };
  const form = new FormData();
  for (const [name, value] of pairs) form.set(name, value);
  const encoded = new Response(form);
  return { headers: Object.fromEntries(encoded.headers), body: await encoded.bytes() };
}

/** Matched against `ScalarField.name`, most likely first. */
const TOKEN_FIELD_PATTERNS = [
  /^access(token|jwt)$/,
  /^(auth|authentication|authorization|api|bearer|session|user|jwt)?token$/,
  /^(jwt|access|bearer|authorization)$/,
  /^idtoken$/,
  /^(api|auth|session)?key$/,
];
const TOKEN_HEADER_PATTERN = /^(x-)?(authorization|jwt|((access|auth|api|session|subject)-?)?token)$/;
const TOKEN_VALUE_PATTERN = /^([A-Za-z]+ )?[!-~]+$/;
const MAX_FIELD_DEPTH = 32;

/** `name` and `parent`, the name of the enclosing field, contain only lower-case letters. */
interface ScalarField {
  name: string;
  parent: string;
  value: string;
}

export interface LoginResponse {
  token?: string;
  /** The header that contained `token`, if any. */
  tokenHeader?: string;
  csrfToken?: string;
  /** Tokens that are redacted but never sent, such as a refresh token. */
  otherTokens: string[];
  renewAt?: number;
  /** Whether the body reports a failure, regardless of the status. */
  isFailure: boolean;
}

function normalizeFieldName(name: string): string {
  return name.toLowerCase().replace(/[^a-z]/g, "");
}

/** Returns every string and number in `body`, breadth first. */
export function collectScalarFields(body: unknown): ScalarField[] {
  const fields: ScalarField[] = [];
  const queue = [{ container: body, parent: "", depth: 0 }];
  for (const { container, parent, depth } of queue) {
    if (!isContainer(container) || depth > MAX_FIELD_DEPTH) continue;
    for (const [key, value] of Object.entries(container)) {
      const name = normalizeFieldName(key);
      if (typeof value === "string" || typeof value === "number") fields.push({ name, parent, value: String(value) });
      else queue.push({ container: value, parent: name, depth: depth + 1 });
    }
  }
  return fields;
}

/** If `hasSession`, a cookie may be the only credential, so a nested `key` field is not treated as a token. */
function findTokenInBody(body: unknown, fields: ScalarField[], hasSession: boolean): string | undefined {
  if (typeof body === "string") return /^[\w.~+/=|-]{16,}$/.test(body) ? body : undefined;
  const candidates = fields.filter(({ name, parent, value }) => {
    const isForOtherUse = /refresh|[cx]srf/.test(`${parent} ${name}`);
    const isNestedKey = name === "key" && parent !== "";
    return !isForOtherUse && !(isNestedKey && hasSession) && TOKEN_VALUE_PATTERN.test(value);
  });
  for (const pattern of TOKEN_FIELD_PATTERNS) {
    const field = candidates.find(({ name, parent }) => pattern.test(name === "value" ? parent : name));
    if (field) return field.value;
  }
  return candidates.find(({ value }) => isJwt(value))?.value;
}

/** Uses `exp - iat`, which is independent of the local clock. */
function getJwtLifetimeSeconds(token = ""): number | undefined {
  if (!isJwt(token)) return undefined;
  const { exp, iat } = toRecord(parseJsonOrText(Buffer.from(token.split(".")[1] ?? "", "base64url")));
  return Number(exp) - Number(iat);
}

function isLoginFailureBody(body: unknown, hasToken: boolean): boolean {
  // After a wrong password, a site returns its login form again.
  if (typeof body === "string") return /\stype=["']?password/i.test(body);
  const { ok, success, authenticated, error } = toRecord(body);
  return [ok, success, authenticated].includes(false) || (Boolean(error) && !hasToken);
}

/** Returns the header that `scheme` names or, if it is joined, the body field, such as `userId` for `X-User-Id`. */
export function findSchemeValue({ headers, bytes }: HttpResponse, { key, joined }: KeyScheme): string | undefined {
  const fieldNames = [key, key.replace(/^x-/i, "")].map(normalizeFieldName);
  const fields = joined ? collectScalarFields(parseJsonOrText(bytes)) : [];
  return headers[key.toLowerCase()] || fields.find(({ name }) => fieldNames.includes(name))?.value;
}

export function parseLoginResponse({ headers, bytes }: HttpResponse, hasSession = false): LoginResponse {
  const body = parseJsonOrText(bytes);
  const fields = collectScalarFields(body);
  const bodyToken = findTokenInBody(body, fields, hasSession);
  const headerNames = Object.keys(headers);
  const tokenHeader = bodyToken ? undefined : headerNames.find((name) => TOKEN_HEADER_PATTERN.test(name));
  const token = tokenHeader ? headers[tokenHeader] : bodyToken;

  const csrfField = fields.find(({ name, value }) => /^[cx]srf(token)?$/.test(name) && TOKEN_VALUE_PATTERN.test(value));
  const csrfHeader = headerNames.find(isCsrfName);
  const tokenFields = fields.filter(({ name, value }) => /(token|jwt|refresh)$/.test(name) || isJwt(value));
  const lifetimeSeconds = fields.find(({ name }) => name === "expiresin")?.value ?? getJwtLifetimeSeconds(token);
  return {
    token,
    tokenHeader,
    csrfToken: csrfField?.value ?? (csrfHeader && headers[csrfHeader]),
    otherTokens: tokenFields.map(({ value }) => value),
    renewAt: computeRefreshTime(lifetimeSeconds),
    isFailure: isLoginFailureBody(body, token !== undefined),
  };
}
