import type { AuditEntry } from "./audit-log.ts";
import type { HookRequestInfo } from "./hooks.ts";
import type { ReadOptions } from "./response.ts";
import type { ExternalKind, OutgoingRequest } from "./transport.ts";

export type ApplyHook = (outgoing: OutgoingRequest) => Promise<OutgoingRequest>;

/** The input of the pipeline's innermost stages. */
export interface SerializedRequest {
  outgoing: OutgoingRequest;
  externalKind?: ExternalKind;
  /** Hooks run only if this is set. */
  hookFields?: HookRequestInfo;
  /** Adds a body that comes from files, and applies the hook to the result. */
  attachFiles?(applyHook: ApplyHook | undefined): Promise<OutgoingRequest>;
  getAuditFields?(): AuditEntry;
  getReadOptions(): ReadOptions;
  formatNetworkError(cause: string): string;
}

/** Returns the read options of a request that belongs to no program. */
export function createReadOptions(maxBytes: number, signal: AbortSignal): ReadOptions {
  return { signal, maxBytes, createSizeError: () => new Error(`its response exceeds ${maxBytes} bytes`) };
}
