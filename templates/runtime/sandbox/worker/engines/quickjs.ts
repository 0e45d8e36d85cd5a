import variant from "@jitl/quickjs-wasmfile-release-sync";
import wasm from "@jitl/quickjs-wasmfile-release-sync/wasm";
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSContext,
  type QuickJSHandle,
  type QuickJSRuntime,
  type QuickJSSyncVariant,
  type QuickJSWASMModule,
} from "quickjs-emscripten-core";
import { MB, toExactArrayBuffer } from "../../../core/utils/bytes.ts";
import type { HostCallback, IsolateData } from "../../protocol/services.ts";
import { type Isolate, PROGRAM_FILENAME, type SandboxEngine, type StepResult } from "./engine.ts";

/** The isolates of a process share one WebAssembly memory, whose growth stops slightly below 2 GB. */
const MAX_WASM_MEMORY_BYTES = 1_800 * MB;
/** With a larger stack the host's stack overflows first, which the isolate cannot catch. */
const MAX_STACK_BYTES = 256 * 1024;

/** The members of the library's Emscripten module that copy a string into WebAssembly memory. */
interface StringWriter {
  HEAPU8: Uint8Array;
  lengthBytesUTF8(text: string): number;
  stringToUTF8(text: string, address: number, size: number): void;
}

/** A C string would lose a NUL, a leading byte order mark, or half of a surrogate pair. */
function isCStringSafe(text: string): boolean {
  return !text.includes("\0") && !text.startsWith("\uFEFF") && !/\p{Surrogate}/u.test(text);
}

/** The library encodes strings one character at a time, which is many times slower than `Buffer`. */
function patchStringEncoding(quickjs: QuickJSWASMModule): void {
  const writer = (quickjs as unknown as { module: StringWriter }).module;
  writer.lengthBytesUTF8 = (text) => Buffer.byteLength(text);
  writer.stringToUTF8 = (text, address, size) => {
    const target = Buffer.from(writer.HEAPU8.buffer, address, size);
    target[target.write(text, 0, size - 1)] = 0;
  };
}

export async function loadQuickJs(bootstrapSource: string): Promise<SandboxEngine> {
  const options = { wasmBinary: toExactArrayBuffer(wasm) };
  const quickjs = await newQuickJSWASMModuleFromVariant(newVariant(variant as unknown as QuickJSSyncVariant, options));
  patchStringEncoding(quickjs);
  return {
    name: "quickjs",
    createIsolate: () => createIsolate(quickjs, bootstrapSource),
    isOutOfMemory: () => quickjs.getWasmMemory().buffer.byteLength > MAX_WASM_MEMORY_BYTES,
  };
}

/**
 * After running jobs, the library looks up their context by a pointer read from a view of the WebAssembly memory. If a
 * job grew the memory, that view is detached and yields `undefined`. The library then leaks a new context, and disposing
 * of the runtime aborts the process. Registering `context` under the key `undefined` prevents that.
 */
function allowMemoryToGrowInJobs(runtime: QuickJSRuntime, context: QuickJSContext): void {
  (runtime as unknown as { contextMap: Map<unknown, QuickJSContext> }).contextMap.set(undefined, context);
}

function createIsolate(quickjs: QuickJSWASMModule, bootstrapSource: string): Isolate {
  const runtime = quickjs.newRuntime({ maxStackSizeBytes: MAX_STACK_BYTES });
  const context = runtime.newContext();
  allowMemoryToGrowInJobs(runtime, context);

  function evaluateSource(source: string, file: string): QuickJSHandle {
    return context.evalCode(source, file, { type: "global" }).unwrap();
  }

  /** Also disposes of `args`. */
  function callFunction(callee: QuickJSHandle, ...args: QuickJSHandle[]): QuickJSHandle {
    const result = context.callFunction(callee, context.undefined, args);
    for (const handle of args) handle.dispose();
    return result.unwrap();
  }

  const parse = evaluateSource("JSON.parse", "isolate");

  function toIsolate(data: IsolateData): QuickJSHandle {
    if (typeof data !== "string") return context.newArrayBuffer(data);
    return isCStringSafe(data) ? context.newString(data) : callFunction(parse, context.newString(JSON.stringify(data)));
  }

  function fromIsolate(handle: QuickJSHandle | undefined): IsolateData | undefined {
    if (!handle || context.typeof(handle) === "undefined") return undefined;
    if (context.typeof(handle) === "string") return context.getString(handle);
    return context.getArrayBuffer(handle).consume((bytes) => bytes.value.slice().buffer);
  }

  let host: HostCallback;
  const hostFunction = context.newFunction("host", (service, json, data) =>
    toIsolate(host(context.getString(service), context.getString(json), fromIsolate(data))),
  );
  const dispatcher = evaluateSource(`(${bootstrapSource})`, "isolate").consume((bootstrap) =>
    callFunction(bootstrap, hostFunction),
  );

  let deadline = Number.POSITIVE_INFINITY;
  let isInterrupted = false;
  runtime.setInterruptHandler(() => {
    isInterrupted ||= performance.now() > deadline;
    return isInterrupted;
  });

  function dispatchEvent(event: string, data: QuickJSHandle, timeoutMs = Number.POSITIVE_INFINITY): StepResult {
    deadline = performance.now() + timeoutMs;
    try {
      callFunction(dispatcher, toIsolate(event), data).dispose();
      runtime.executePendingJobs().unwrap();
    } catch (error) {
      if (!isInterrupted) throw error;
    }
    return isInterrupted ? "interrupted" : "finished";
  }

  return {
    startProgram: (programHost, source, event, timeoutMs) => {
      host = programHost;
      return dispatchEvent(event, evaluateSource(source, PROGRAM_FILENAME), timeoutMs);
    },
    dispatchEvent: (event, data, timeoutMs) => dispatchEvent(event, toIsolate(data), timeoutMs),
    dispose: () => {
      for (const handle of [dispatcher, parse, context, runtime]) handle.dispose();
    },
  };
}
