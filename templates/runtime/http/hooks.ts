import { existsSync } from "node:fs";
import { UNNAMED_API } from "../core/catalog/qualified-names.ts";
import { CallError } from "../core/errors.ts";
import type { Settings } from "../core/settings/settings.ts";
import { toRecord } from "../core/utils/records.ts";
import type { Redactor } from "../redaction/redactor.ts";
import { getSecrecyOverride, type HeaderRecord, isConfiguredSecret } from "./headers.ts";
import type { HttpResponse } from "./response.ts";
import type { OutgoingRequest } from "./transport.ts";

/** A validated, authenticated request. A hook mutates it in place. */
export interface HookRequest {
  /** The name of the API that the request is for, in a package of several. */
  readonly api?: string;
  /** The operation's name within its API. An undeclared path has none. */
  readonly operation?: string;
  /** The caller's credential, if each caller supplies one. */
  readonly credential?: string;
  method: string;
  url: URL;
  /** Names are in lower case. */
  headers: Record<string, string>;
  body?: Uint8Array;
}

export type HookRequestInfo = Pick<HookRequest, "operation" | "credential">;

/** A response as the API sent it, with no secret redacted. A hook may change its headers and body. */
export interface HookResponse {
  readonly status: number;
  /** Names are in lower case. */
  headers: Record<string, string>;
  /** Unavailable if a download exceeds `MAX_RESPONSE_MB`. */
  body: Uint8Array;
}

export interface Hooks {
  beforeRequest?(request: HookRequest): void | Promise<void>;
  /** Returns `{ retry: true }` to resend the request once, or `{ body }` to replace the body. */
  afterResponse?(response: HookResponse, request: HookRequest): unknown;
  /** These identify the API, and which added headers are secret. */
  settings: Settings;
}

const HOOK_NAMES = ["beforeRequest", "afterResponse"];

function throwHookError(error: unknown): never {
  throw new CallError(`The server's hooks.js refused it: ${error instanceof Error ? error.message : error}`);
}

function toHookRequest(outgoing: OutgoingRequest, info: HookRequestInfo, { api }: Settings): HookRequest {
  const { method, origin, path, headers, body } = outgoing;
  const request = { ...info, method, url: new URL(origin + path), headers: { ...headers }, body };
  return api === UNNAMED_API ? request : { api, ...request };
}

function normalizeHeaders(headers: HeaderRecord): HeaderRecord {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), String(value)]));
}

export async function loadHooks(file: URL, settings: Settings): Promise<Hooks | undefined> {
  if (!existsSync(file)) return undefined;
  const exported = await import(file.href).catch((error) => {
    throw new CallError(`The server's hooks.js cannot be loaded: ${error.message}`);
  });
  if (Object.keys(exported).length === 0) return undefined;
  // A misspelled hook would be silently ignored.
  for (const [name, value] of Object.entries(exported)) {
    if (HOOK_NAMES.includes(name) && typeof value === "function") continue;
    const rule = `It must export a function named ${HOOK_NAMES.join(" or ")}, and nothing else.`;
    throw new CallError(`The server's hooks.js exports ${name}, which is not a hook. ${rule}`);
  }
  return { beforeRequest: exported.beforeRequest, afterResponse: exported.afterResponse, settings };
}

/** Secrets that the hook adds are registered with `redactor`, as those in `HEADERS` are. */
export async function runBeforeRequestHook(
  { beforeRequest, settings }: Hooks,
  outgoing: OutgoingRequest,
  info: HookRequestInfo,
  redactor: Redactor,
): Promise<OutgoingRequest> {
  if (!beforeRequest) return outgoing;
  const request = toHookRequest(outgoing, info, settings);
  const { api } = request;
  let wasApiRead = api === undefined;
  function readApi(): string | undefined {
    wasApiRead = true;
    return api;
  }
  if (!wasApiRead) Object.defineProperty(request, "api", { get: readApi });
  // A hook that was written for one API would send that API's token to all of them.
  function assertApiWasRead(name: string): void {
    if (wasApiRead) return;
    const problem = `The server's hooks.js put a secret in ${name} without reading request.api, so every API would get it.`;
    throw new CallError(`${problem} The package's maintainer must make the hook check request.api first.`);
  }
  const queryValuesBefore = new Set(request.url.searchParams.values());
  await Promise.try(beforeRequest, request).catch(throwHookError);

  const url = new URL(request.url);
  const headers = normalizeHeaders(request.headers);
  for (const [name, value] of Object.entries(headers)) {
    if (value === outgoing.headers[name] || !isConfiguredSecret(settings, name, value)) continue;
    redactor.addHeader(name, value, getSecrecyOverride(settings, name));
    assertApiWasRead(name);
  }
  for (const [name, value] of url.searchParams) {
    if (queryValuesBefore.has(value) || !isConfiguredSecret(settings, name, value)) continue;
    redactor.addNamedSecret(name, value, getSecrecyOverride(settings, name));
    assertApiWasRead(name);
  }
  return { method: request.method, origin: url.origin, path: url.pathname + url.search, headers, body: request.body };
}

function throwResponseHookError(problem: string): never {
  throw new CallError(`The afterResponse hook in the server's hooks.js ${problem}`);
}

function encodeHookBody(body: unknown): Buffer {
  if (typeof body === "string" || body instanceof Uint8Array) return Buffer.from(body);
  const type = Object.prototype.toString.call(body).slice("[object ".length, -1);
  if (type === "Object" || type === "Array") return Buffer.from(JSON.stringify(body));
  throwResponseHookError(`set body to a value of type ${type}. It must be bytes, a string, an object or an array.`);
}

function replaceBody(response: HttpResponse, body: unknown): HttpResponse {
  const bytes = encodeHookBody(body);
  if (bytes.equals(response.bytes)) return response;
  const headers = { ...response.headers };
  if (response.status === 206 && /^bytes/i.test(headers["content-range"] ?? "")) {
    throwResponseHookError("changed the body of a byte range, which invalidates its offsets. Omit the Range header.");
  }
  if (headers["content-length"]) headers["content-length"] = String(bytes.length);
  if (headers["content-type"] && !(body instanceof Uint8Array)) {
    headers["content-type"] = headers["content-type"].replace(/charset=[^;]*/i, "charset=utf-8");
  }
  return { ...response, headers, bytes };
}

/** Returns `response` with the hook's changes. A change that cannot be applied is an error, as it may hide data. */
export async function runAfterResponseHook(
  { afterResponse = () => {}, settings }: Hooks,
  outgoing: OutgoingRequest,
  response: HttpResponse,
  info: HookRequestInfo,
): Promise<HttpResponse & { isRetryRequested: boolean }> {
  const { status, headers, bytes, sinkByteCount } = response;
  // Assigning a field to the bytes, as if they were parsed JSON, then throws.
  const body = Object.preventExtensions(Buffer.from(sinkByteCount ? [] : bytes));
  const hookResponse = { status, headers: { ...headers }, body };
  let wasBodyAccessed = false;
  function accessBody(): Buffer {
    wasBodyAccessed = true;
    return body;
  }
  if (sinkByteCount) Object.defineProperty(hookResponse, "body", { get: accessBody, set: accessBody });
  const request = toHookRequest(outgoing, info, settings);
  const result = toRecord(
    // An error that the empty body caused is replaced below.
    await Promise.try(afterResponse, hookResponse, request).catch((error) => wasBodyAccessed || throwHookError(error)),
  );

  if (wasBodyAccessed || (sinkByteCount && result.body !== undefined)) {
    throwResponseHookError(`uses the body, which exceeds ${settings.describeLimit("response")}. Nothing was saved.`);
  }
  if (hookResponse.status !== status) throwResponseHookError(`changed status from ${status}, but it is read-only.`);
  const withHeaders = { ...response, headers: normalizeHeaders(hookResponse.headers) };
  const newBody = result.body === undefined && !sinkByteCount ? hookResponse.body : result.body;
  return {
    ...(sinkByteCount ? withHeaders : replaceBody(withHeaders, newBody)),
    isRetryRequested: result.retry === true,
  };
}
