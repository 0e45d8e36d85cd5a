import { toByteView, toExactArrayBuffer } from "../../core/utils/bytes.ts";
import type { ErrorTracker, IsolateData, ProgramFailure, RecipeModule } from "../protocol/services.ts";
import type { IsolateBackend } from "./client-backend.ts";
import { callDataService, callService, stringify } from "./host-bridge.ts";
import { PLACEHOLDER_REPLACERS, serializeValue } from "./serialize.ts";
import type { UnhandledErrorTracker } from "./unhandled-errors.ts";

export type ProgramFunction = ((errors: ErrorTracker) => Promise<unknown>) & { recipes?: RecipeModule[] };

const MAX_CAUSE_COUNT = 5;
const MAX_UNHANDLED_ERROR_COUNT = 5;
const UNSERIALIZABLE_FAILURE: ProgramFailure = { name: "Thrown", message: "a value that cannot be shown", stack: "" };

function serializeThrownValue(thrown: unknown): ProgramFailure {
  if (!(thrown instanceof Error)) {
    const message = typeof thrown === "string" ? stringify(thrown) : `${serializeValue(thrown, PLACEHOLDER_REPLACERS)}`;
    return { name: "Thrown", message, stack: "" };
  }
  // The message of an aggregate or wrapping error is uninformative without its causes.
  const causes = thrown instanceof AggregateError ? thrown.errors.slice(0, MAX_CAUSE_COUNT) : [thrown.cause];
  const lines = causes.filter((cause) => cause instanceof Error).map((cause) => `\nCaused by ${cause}`);
  return { name: `${thrown.name}`, message: `${thrown.message}${lines.join("")}`, stack: `${thrown.stack}` };
}

export function createProgramLifecycle(backend: IsolateBackend, errorTracker: UnhandledErrorTracker) {
  /** Cached by buffer and range, because the host emits an image on every `emitBytes` call. */
  const bytePlaceholders = new Map<ArrayBufferLike, Map<string, string>>();
  const addNote = (text: string): void => callService("addNote", text);

  function replaceBytes(bytes: Uint8Array): string {
    const views = bytePlaceholders.get(bytes.buffer) ?? new Map<string, string>();
    const range = `${bytes.byteOffset}+${bytes.length}`;
    const placeholder = views.get(range) ?? callDataService("emitBytes", toExactArrayBuffer(bytes));
    bytePlaceholders.set(bytes.buffer, views.set(range, placeholder));
    return placeholder;
  }

  /** Waits for pending calls, then serializes `value` with its nested promises awaited. */
  async function serializeResult(value: unknown, rawBytes: boolean): Promise<IsolateData> {
    const resolvedValues = new Map<Promise<unknown>, unknown>();
    for (;;) {
      await backend.waitUntilIdle();
      if (value === undefined) return "";
      if (rawBytes && (value instanceof Uint8Array || value instanceof ArrayBuffer)) {
        return toExactArrayBuffer(toByteView(value) as Uint8Array);
      }
      const pending = new Set<Promise<unknown>>();
      const replacePromise = (promise: Promise<unknown>): unknown => {
        if (!resolvedValues.has(promise)) pending.add(promise);
        return resolvedValues.get(promise);
      };
      const json = serializeValue(value, { replaceBytes, replacePromise });
      if (pending.size === 0) return json ?? "null";
      addNote("The result contained promises, which were awaited for you. Use await, or Promise.all for an array.");
      await Promise.all([...pending].map(async (promise) => resolvedValues.set(promise, await promise)));
    }
  }

  function reportUnhandledErrors(): void {
    const errors = [...errorTracker.errors];
    for (const { name, message } of errors.slice(0, MAX_UNHANDLED_ERROR_COUNT).map(serializeThrownValue)) {
      if (message.startsWith("api.")) addNote(`A call that was not awaited failed: ${message}`);
      else addNote(`A promise failed while nothing awaited it: ${name}: ${message}`);
    }
    if (errors.length > MAX_UNHANDLED_ERROR_COUNT) addNote(`In total, ${errors.length} unawaited promises failed.`);
  }

  function reportFailure(thrown: unknown): void {
    try {
      // A missing await typically causes a TypeError, by using a promise instead of its value.
      if (thrown instanceof TypeError) backend.reportUnawaitedCalls();
      backend.responses.explainFailure(thrown);
      callService("reportFailure", serializeThrownValue(thrown));
    } catch {
      callService("reportFailure", UNSERIALIZABLE_FAILURE);
    }
  }

  async function runProgram(program: ProgramFunction, rawBytes: boolean): Promise<void> {
    try {
      const value = await program(errorTracker);
      const result = await serializeResult(value, rawBytes);
      backend.reportUnawaitedCalls();
      reportUnhandledErrors();
      backend.responses.explainResult(value);
      callDataService("reportResult", result);
    } catch (thrown) {
      reportFailure(thrown);
    }
  }

  return { runProgram, reportFailure };
}
