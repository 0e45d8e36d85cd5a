import type { SubjectToken } from "../../auth/strategy.ts";
import type { CallReply } from "../../core/calls.ts";
import type { Operation } from "../../core/catalog/operation.ts";
import type { SchemaLookup } from "../../core/catalog/schema.ts";
import type { WriteRecord } from "./write-record.ts";

/** Maps a file's path to a fingerprint that changes whenever the file does. */
export type FileVersions = Map<string, string>;

/** A request that has passed every check, and has not been sent. */
export interface PlannedCall {
  /** The API's name. Two APIs may have the same base URL and differ only in their credentials. */
  api: string;
  lookup: SchemaLookup;
  operation?: Operation;
  method: string;
  /** The absolute URL with its query, without the credential. */
  url: string;
  content: { body?: unknown; headers?: unknown };
  warnings: string[];
  /** The versions of the uploaded files when the call was made. Files that are not on disk are omitted. */
  initialFileVersions: FileVersions;
  getFileVersions(): FileVersions;
  write?: WriteRecord;
  /** For a redirect, the record of the original call. `write` then describes the new request. */
  originalWrite?: WriteRecord;
  /** Whether `paginate` made this call. */
  isPage?: boolean;
}

/** Implements dry runs and approval. A returned promise delays the request, and rejects if it must not be sent. */
export interface CallInterceptor {
  /** Runs before each call is queued. A returned reply replaces the API's. */
  interceptCall(call: PlannedCall): CallReply | Promise<void> | undefined;
  /** Runs before each redirected write. */
  interceptRedirect(call: PlannedCall): Promise<void> | undefined;
  onReply?(call: PlannedCall, reply: CallReply): void;
  /** Whether writes, including file writes, are only recorded. */
  readonly isDryRun: boolean;
}

export interface SessionOptions {
  /** Aborts the requests in flight, and rejects later calls. */
  signal?: AbortSignal;
  /** When the program times out, on the `performance.now()` clock. */
  deadline?: number;
  /** Overrides `deadline` for a program that can pause, which postpones its deadline. */
  getDeadline?(): number;
  /** Returns a promise while the program is paused. No request, retry or redirect is sent until it resolves. */
  waitWhilePaused?(): Promise<void> | undefined;
  /** Receives the size of each response chunk. A returned promise applies backpressure. */
  onReceived?(byteCount: number): Promise<void> | undefined;
  interceptor?: CallInterceptor;
  /** For a preview, the session whose cookies, next-page URLs and response history it starts with. */
  original?: Session;
  /** If set, API writes and file writes are rejected with this message. */
  readOnlyReason?: string;
  /** The caller's credential, which overrides `TOKEN`. `null` means that one was required and not sent. */
  credential?: string | null | SubjectToken;
  /** Identifies the caller on a shared server. */
  caller?: string;
  /** Set for the exported client, whose session has no quotas and retains no write records. */
  isLongLived?: boolean;
}

export interface PackageSessionOptions extends Omit<SessionOptions, "credential"> {
  /** The caller's credentials, by API name. The other APIs use the operator's. */
  credentials?: Map<string, SessionOptions["credential"]>;
}

/** The API calls of one program, or of one exported client. */
export interface Session {
  /** Never rejects: an error is returned as a reply. */
  send(call: unknown): Promise<CallReply>;
  /** Rejects the unsent calls, and resolves when those in flight have ended. */
  drain(): Promise<void>;
  /** One record for each call that writes, in call order. A record is final once its call has a reply. */
  readonly writes: readonly WriteRecord[];
  readonly completedCallCount: number;
  readonly transferredFileBytes: number;
}
