// The innermost stages, which API calls share with login, token and `doctor` requests.

import { randomUUID } from "node:crypto";
import { CallError, FileError } from "../core/errors.ts";
import type { Settings } from "../core/settings/settings.ts";
import type { Redactor } from "../redaction/redactor.ts";
import { explainNetworkError } from "./agents.ts";
import type { AuditEntry, AuditWriter } from "./audit-log.ts";
import { type Hooks, runAfterResponseHook, runBeforeRequestHook } from "./hooks.ts";
import type { HttpResponse, ReadOptions } from "./response.ts";
import type { ApplyHook, SerializedRequest } from "./serialized-request.ts";
import type { HttpTransport } from "./transport.ts";

export type NextMiddleware<Input, Output> = (input: Input) => Promise<Output>;

/** One stage. `Context` lists what it may use, and it may pass other types to `next` than it takes and returns. */
export type Middleware<Context, Input, Output, NextInput = Input, NextOutput = Output> = (
  input: Input,
  context: Context,
  next: NextMiddleware<NextInput, NextOutput>,
) => Promise<Output>;

type Handler<Context, Input, Output> = (input: Input, context: Context) => Promise<Output>;

/** A handler that requires the context of every stage, or `unknown` if the types of two adjacent stages differ. */
type Composed<Stages> = Stages extends [infer Last]
  ? Last
  : Stages extends [
        (input: infer Input, context: infer Context, next: infer Inner) => Promise<infer Output>,
        ...infer Rest,
      ]
    ? Composed<Rest> extends Handler<infer RestContext, infer RestInput, infer RestOutput>
      ? NextMiddleware<RestInput, RestOutput> extends Inner
        ? Handler<Context & RestContext, Input, Output>
        : unknown
      : unknown
    : unknown;

/** Chains `stages`, outermost first. The last one has no `next`. */
export function compose<Stages extends unknown[]>(...stages: Stages): Composed<Stages> {
  return (stages as Handler<unknown, unknown, unknown>[]).reduceRight(
    (inner, stage: Middleware<unknown, unknown, unknown>) => (input, context) =>
      stage(input, context, (nextInput) => inner(nextInput, context)),
  ) as Composed<Stages>;
}

export type HookedResponse = HttpResponse & { isRetryRequested?: boolean };

type TransportStage<Dependencies> = Middleware<Dependencies, SerializedRequest, HookedResponse>;

type HookContext = { getHooks(): Promise<Hooks | undefined>; secrets: Redactor };

export const runHooks: TransportStage<HookContext> = async (input, context, next) => {
  const { hookFields } = input;
  const hook = hookFields && (await context.getHooks());
  if (!hook) return next(input.attachFiles ? { ...input, outgoing: await input.attachFiles(undefined) } : input);
  const apply: ApplyHook = (outgoing) => runBeforeRequestHook(hook, outgoing, hookFields, context.secrets);
  const outgoing = await (input.attachFiles?.(hook.beforeRequest && apply) ?? apply(input.outgoing));
  if (!hook.afterResponse) return next({ ...input, outgoing });
  // The hook may rewrite a download, so that is buffered up to the limit of any other response.
  const getReadOptions = (): ReadOptions => {
    const options = input.getReadOptions();
    return { ...options, sink: options.sink && { ...options.sink, thresholdBytes: options.maxBytes } };
  };
  return runAfterResponseHook(hook, outgoing, await next({ ...input, outgoing, getReadOptions }), hookFields);
};

/** Replaces a network error with a readable one, whose `cause` is the original. */
export const wrapNetworkError: TransportStage<{ settings: Settings }> = (input, { settings }, next) =>
  next(input).catch((cause) => {
    if (cause instanceof CallError || cause instanceof FileError) throw cause;
    throw Object.assign(new CallError(input.formatNetworkError(explainNetworkError(cause, settings))), { cause });
  });

export const logRequest: TransportStage<{ audit?: AuditWriter; signal: AbortSignal }> = async (
  input,
  context,
  next,
) => {
  const { audit, signal } = context;
  if (!audit) return next(input);
  const startTime = performance.now();
  const { method, origin } = input.outgoing;
  const getFields = (): AuditEntry => ({ method, host: new URL(origin).host, ...input.getAuditFields?.() });
  const { writes, ...request } = getFields();
  const writeId = writes ? randomUUID() : undefined;
  // The process may be killed before the response. This line omits `writes`, so that a reader counts each write once.
  if (writes) audit({ ...request, writeId, sending: true });
  const logEntry = (result: AuditEntry): void =>
    audit({ ...getFields(), writeId, ms: Math.round(performance.now() - startTime), ...result });
  try {
    const response = await next(input);
    logEntry({ status: response.status, bytes: response.sinkByteCount ?? response.bytes.length });
    return response;
  } catch (error) {
    const code = error instanceof CallError ? "limit" : ((error as NodeJS.ErrnoException).code ?? "failed");
    logEntry({ error: signal.aborted ? "aborted" : code });
    throw error;
  }
};

export function dispatchRequest(input: SerializedRequest, { transport }: { transport: HttpTransport }) {
  return transport.sendRequest(input.outgoing, input.getReadOptions(), input.externalKind);
}
