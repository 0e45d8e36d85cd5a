// The messages between client/api/, which programs call, and gateway/. The client also runs in the sandbox, so it uses
// only ECMAScript. The gateway has the credential, validates every call, and sends the request.

import type { Pagination } from "./catalog/operation.ts";
import type { MarkedJson } from "./utils/exact-json.ts";

/** A reference to a file by path. It is a class so that JSON from an API cannot be mistaken for one. */
export class FileHandle {
  readonly file: string;

  constructor(path: string) {
    this.file = path;
  }
}

export interface FileInfo {
  path: string;
  size: number;
}

export type FileMethod = "readText" | "write" | "list";

/** Operation names contain no slash, so a call to `files` cannot collide with `api.files.list`. */
export const FILE_CALL_PREFIX = "files/";

/** Without `link` and `value`, this requests the first page. */
export interface PageRequest {
  link?: string;
  /** The value for the operation's paging parameter. */
  value?: unknown;
  /** The maximum item count over all pages. */
  max?: number;
}

export interface PaginationInfo {
  scheme?: Pagination;
  /** The `rel="next"` target of the `Link` header, or `null` if that header lists other pages but no next one. */
  link?: string | null;
  /** `cursors`, `total` and `pages` come from other response headers. */
  cursors?: string[];
  total?: number;
  pages?: number;
  /** The value that was sent for the paging parameter. */
  position?: string;
  /** The requested page size, else the default. */
  size?: number;
  /** The operation has no scheme, but has an optional numeric parameter that could select a page. */
  hasNumericParameter?: boolean;
  /** The operation has no scheme, but has a parameter named like a page size. */
  hasSizeParameter?: boolean;
  hasNoPositionParameter?: boolean;
}

/** A note with this prefix signals to the server that a dry run read a mock value. */
export const MOCK_ACCESS_NOTE_PREFIX = "The program read a field of the mock response for";

/** Low, because each retry downloads the body again and the API itself often causes the corruption. */
export const MAX_BODY_RETRY_COUNT = 2;

/** The values are JSON, except for those that the call codec encodes. */
export interface ApiCall {
  /** An operation's name, `request` for `api.request`, or a name such as `files/list`. */
  name: string;
  args?: unknown;
  options?: unknown;
  /** The paths, such as `args.owner`, at which the program passed `undefined`, which JSON omits. */
  undefinedPaths?: string[];
  /** Set only by `paginate`. */
  page?: PageRequest;
}

/** Every field except `body` is JSON. */
export interface CallReply extends Omit<MarkedJson, "text"> {
  body: string | Uint8Array;
  /** Why the call was rejected, or failed without a response. If set, the other fields are meaningless. */
  failure?: string;
  /** The message of the `ApiError` to throw. */
  error?: string;
  /** The operation's name, or `request` for an undeclared path. */
  operation?: string;
  status?: number;
  headers?: Record<string, string>;
  /** How to parse `body`. If absent, it is returned unchanged. */
  format?: "json" | "lines" | "none";
  /** The body is a read's large JSON, which the server has not parsed. If it is malformed, the client retries the call. */
  isUnparsedRead?: true;
  /** The body is a prefix of a stream that had not ended. */
  incomplete?: true;
  /** The call was a write, and the response does not confirm that it succeeded. */
  unconfirmed?: true;
  notes?: string[];
  /** Reports the `Location` header to a program that did not request the headers. */
  locationNote?: string;
  /** Quotes a sign of failure in the successful response to a read. */
  failureNote?: string;
  paging?: PaginationInfo;
  /** Present only on a dry run's mock reply. */
  trustedMockFields?: string[];
}

export interface ParsedReply extends Omit<CallReply, "body"> {
  body: unknown;
}
