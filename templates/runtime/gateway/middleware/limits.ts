// The stages that enforce the operator's limits on call count, bytes, concurrency and time.

import { setMaxListeners } from "node:events";
import type { CallReply } from "../../core/calls.ts";
import { CallError } from "../../core/errors.ts";
import { MB } from "../../core/utils/bytes.ts";
import type { UnknownRecord } from "../../core/utils/records.ts";
import type { Middleware } from "../../http/middleware.ts";
import type { CallStage, StageContext } from "./context.ts";

/** Settles with `promise`, or rejects when `signal` aborts, because a hook or a shared token request may ignore it. */
export function rejectOnAbort<Value>(promise: Promise<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    // The delay lets a request in flight report its own error first.
    const abort = (): unknown => setImmediate(reject, signal.reason);
    signal.addEventListener("abort", abort);
    promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Returns a signal that aborts with `programSignal`, with a `CallError` as its reason. */
export function createProgramSignal(programSignal: AbortSignal | undefined): AbortSignal {
  const controller = new AbortController();
  const abort = (): void => controller.abort(new CallError("The program was stopped."));
  setMaxListeners(0, controller.signal);
  if (programSignal?.aborted) abort();
  else programSignal?.addEventListener("abort", abort, { once: true });
  return controller.signal;
}

export type QuotaContext = StageContext<"settings" | "options" | "usage" | "sessionSignal">;

export function assertSessionOpen({ sessionSignal, usage }: StageContext<"sessionSignal" | "usage">): void {
  sessionSignal.throwIfAborted();
  if (usage.isDraining) throw new CallError("The program had already ended.");
}

export function countBytes(byteCount: number, { settings, options, usage }: QuotaContext): void {
  usage.byteCount += byteCount;
  if (!options.isLongLived && usage.byteCount > settings.limits.transfer * MB) {
    throw new CallError(`The program has exceeded ${settings.describeLimit("transfer")}.`);
  }
}

export function countCall(context: QuotaContext): void {
  const { settings, options, usage } = context;
  assertSessionOpen(context);
  if (!options.isLongLived && ++usage.callCount > settings.limits.requests) {
    const limit = settings.describeLimit("requests");
    throw new CallError(`The program has exceeded ${limit}. Use larger pages, or split the work.`);
  }
}

export const enforceQuotas: Middleware<QuotaContext, UnknownRecord, CallReply> = (call, context, next) => {
  countCall(context);
  return next(call);
};

type QueueContext = StageContext<"queue" | "usage" | "sessionSignal" | "hasStarted">;

export const limitConcurrency: CallStage<QueueContext> = (call, context, next) => {
  const { queue, usage } = context;
  const mustWait = queue.activeCount >= queue.concurrency;
  return queue(async () => {
    if (mustWait) assertSessionOpen(context);
    context.hasStarted = true;
    try {
      return await next(call);
    } finally {
      usage.finishedCount++;
    }
  });
};

type TimeoutContext = StageContext<"settings" | "options" | "signal" | "getDeadline" | "timer">;

export const applyTimeout: CallStage<TimeoutContext> = async (call, context, next) => {
  const { settings, options } = context;
  const deadline = options.deadline ?? performance.now() + settings.limits.time;
  context.getDeadline = options.getDeadline ?? (() => deadline);
  // A program's own timeout aborts `options.signal`. A call outside a program needs a timer.
  if (!options.signal) {
    const controller = new AbortController();
    const abort = () => controller.abort(new CallError(`It did not end within ${settings.describeLimit("time")}.`));
    context.signal = controller.signal;
    context.timer = setTimeout(abort, deadline - performance.now());
  }
  using _timer = context.timer;
  try {
    return await next(call);
  } catch (error) {
    throw context.signal.aborted && !(error instanceof CallError) ? context.signal.reason : error;
  }
};
