import { tryParseJson } from "../core/utils/parse-json.ts";
import type { HeaderRecord } from "./headers.ts";

export interface HttpResponse {
  status: number;
  statusText: string;
  headers: HeaderRecord;
  /** The separate `Set-Cookie` headers, which cannot be split once joined. */
  setCookies?: string[];
  bytes: Buffer;
  /** The size of a body that was written to the sink. `bytes` then contains only its prefix. */
  sinkByteCount?: number;
  /** The limit at which a stream was truncated. */
  truncatedBy?: "time" | "size";
}

/** Receives the body of a successful response that is too large to buffer, and has its own limit. */
export interface BodySink extends Pick<ReadOptions, "maxBytes" | "createSizeError"> {
  /** Overrides the size up to which a body is buffered instead. */
  thresholdBytes?: number;
  /** Throws to abort the response, or returns a promise to pause it. */
  write(chunk: Buffer): Promise<void> | undefined;
}

/** Options for reading one response body: abort signal, size limit and progress callbacks. */
export interface ReadOptions {
  signal: AbortSignal;
  maxBytes: number;
  createSizeError(status: number): Error;
  /** Called immediately before the request is sent. */
  onSent?(): void;
  onStatus?(status: number, headers: HeaderRecord): void;
  /** Called with each chunk's size. Throws to abort the response, or returns a promise to pause it. */
  onBytes?(count: number): Promise<void> | undefined;
  sink?: BodySink;
  /** A followed stream is truncated at its timeout or at `maxBytes`. Any other body is complete, or an error. */
  stream?: {
    timeoutMs: number;
    isFollowed(headers: HeaderRecord, readPrefix: () => string): boolean;
  };
}

export function parseJsonOrText(bytes: Buffer): unknown {
  const text = new TextDecoder().decode(bytes).trim();
  const value = tryParseJson(text);
  return value === undefined ? text : value;
}
