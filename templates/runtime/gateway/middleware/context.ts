// The values that pass through the pipeline, and the context from which each stage picks its dependencies.

import type { LRUCache } from "lru-cache";
import type { LimitFunction } from "p-limit";
import type { AuthContext } from "../../auth/auth-context.ts";
import type { CookieStore } from "../../auth/cookie-store.ts";
import type { Credential } from "../../auth/credential.ts";
import type { ReservedParameters } from "../../auth/static-credentials.ts";
import type { CallReply } from "../../core/calls.ts";
import type { Catalog, CatalogView } from "../../core/catalog/catalog.ts";
import type { Settings } from "../../core/settings/settings.ts";
import type { UnknownRecord } from "../../core/utils/records.ts";
import type { AuditWriter } from "../../http/audit-log.ts";
import type { Hooks } from "../../http/hooks.ts";
import type { Middleware } from "../../http/middleware.ts";
import type { HttpResponse } from "../../http/response.ts";
import type { HttpTransport } from "../../http/transport.ts";
import type { Redactor } from "../../redaction/redactor.ts";
import type { LocationAllowlist } from "../policy/location-allowlist.ts";
import type { RequestPolicy } from "../policy/request-policy.ts";
import type { ApiRequest } from "../request/build-request.ts";
import type { NormalizedCall } from "../request/normalize-call.ts";
import type { ResponseHistory } from "../request/response-history.ts";
import type { DecodedBody } from "../response/decode.ts";
import type { DownloadWriter } from "../response/download.ts";
import type { PlannedFile, SessionFiles } from "../session/files.ts";
import type { SessionOptions } from "../session/options.ts";
import type { WriteRecord } from "../session/write-record.ts";

export interface ApiServices {
  catalog: Catalog;
  getPackageCatalog(): CatalogView;
  settings: Settings;
  policy: RequestPolicy;
  reservedParameters: ReservedParameters;
  transport: HttpTransport;
  locations: LocationAllowlist;
  audit: AuditWriter | undefined;
  getHooks(): Promise<Hooks | undefined>;
  userAgent: string;
  /** In a multi-API package, the latest cookies and hook secrets, which are redacted from other APIs' responses too. */
  recentSecrets: Redactor | undefined;
}

/** One program's totals, across all APIs. */
export class SessionUsage {
  callCount = 0;
  byteCount = 0;
  hintCount = 0;
  finishedCount = 0;
  /** Uploaded and downloaded bytes, which do not count toward `byteCount`. */
  fileByteCount = 0;
  isDraining = false;
}

/** The state that one program's calls to one API share. */
export interface SessionContext extends ApiServices {
  options: SessionOptions;
  usage: SessionUsage;
  files: SessionFiles;
  history: ResponseHistory;
  sessionSignal: AbortSignal;
  /** Each API has its own queue, so that an unresponsive API delays no other. */
  queue: LimitFunction;
  /** The next-page URLs from the API's `Link` headers. */
  getNextLinks(): LRUCache<string, true>;
  /** The cookies of a blocked call, and then of its program. Empty without an interceptor. */
  cookieSnapshots: CookieStore[];
  getIdentity(): AuthContext;
  /** Set if a response may contain a token that its request does not use. Resolves when every such token is registered. */
  loadSecrets?(): Promise<unknown>;
  logWrite(write: WriteRecord): void;
}

/** The state of one call. The stages set the optional fields. */
interface CallContext extends SessionContext {
  /** The session's secrets, plus those that hooks and cookies add during this call. */
  secrets: Redactor;
  signal: AbortSignal;
  getDeadline(): number;
  timer?: NodeJS.Timeout;
  operationName?: string;
  write?: WriteRecord;
  /** The target of the option `saveTo`. */
  file?: PlannedFile;
  download?: DownloadWriter;
  /** The option `follow`: whether a stream may be closed before its end. */
  follow?: boolean;
  /** Whether the call has left the queue. */
  hasStarted?: boolean;
  hasRetriedForHook?: boolean;
}

export type StageContext<Key extends keyof CallContext> = Pick<CallContext, Key>;

export type CallStage<Context, In = PreparedCall, Out = CallReply> = Middleware<
  Context,
  PreparedCall,
  CallReply,
  In,
  Out
>;

export type HttpStage<Key extends keyof CallContext, In, NextIn = In> = Middleware<
  StageContext<Key>,
  In,
  HttpResponse,
  NextIn
>;

export interface PreparedCall {
  name: string;
  normalized: NormalizedCall;
  request: ApiRequest;
  options: UnknownRecord;
  isPage: boolean;
  /** The option `headers`. */
  customHeaders?: unknown;
}

/** An external request has no `credential`. */
export interface AuthenticatedRequest {
  request: ApiRequest;
  credential?: Credential;
}

export interface RequestAttempt extends AuthenticatedRequest {
  wasSent: boolean;
  status?: number;
}

/** After a redirect, `request` differs from the call's original request. */
export interface HttpExchange {
  request: ApiRequest;
  response: HttpResponse;
}

export interface FinalResponse extends HttpExchange {
  decoded: DecodedBody;
}
