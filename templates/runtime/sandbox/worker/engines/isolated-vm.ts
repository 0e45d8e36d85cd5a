import { createContext, Script } from "node:vm";
import type ivm from "isolated-vm";
import { toExactArrayBuffer } from "../../../core/utils/bytes.ts";
import type { HostCallback, IsolateEvent } from "../../protocol/services.ts";
import type { AddonLocation } from "../../protocol/worker-options.ts";
import { type Isolate, type IsolateFactory, PROGRAM_FILENAME, type SandboxEngine, type StepResult } from "./engine.ts";

// V8 compiles functions lazily in each isolate, which is half the cost of a short program. The process therefore runs
// the isolate code once on a synthetic program, and caches the compiled code.

const WARMUP_REPLY = { operation: "group.method", status: 200, headers: {}, format: "json", paging: {} } as const;
const WARMUP_PROGRAM = `async () => {
  const found = [find("a"), describe("a"), spec.paths.a.get.tags];
  const record = await api.group.method({ id: 1, body: { tags: ["a"] } });
  return { found, record, text: JSON.stringify(record), now: Date.now() };
}`;

function handleWarmupServiceCall(service: string, json: string): string {
  if (service === "getMemberKind") return json.includes(".") ? '"method"' : '"group"';
  return service === "getPaths" ? '{"a":{"get":{"tags":[]}}}' : "null";
}

/** Returns V8's code cache for `bootstrapSource`. It contains no values, and nothing from a real program. */
function createCodeCache(bootstrapSource: string): Buffer {
  const script = new Script(bootstrapSource, { filename: "isolate" });
  const context = createContext({}, { microtaskMode: "afterEvaluate" });
  context.dispatch = script.runInContext(context)(handleWarmupServiceCall);
  const dispatchEvent = (event: IsolateEvent, data: string): unknown =>
    new Script(`dispatch(${JSON.stringify(JSON.stringify(event))}, ${data})`).runInContext(context);
  dispatchEvent({ type: "start", api: true, rawBytes: false, seed: "0".repeat(32), clock: [] }, WARMUP_PROGRAM);
  dispatchEvent({ type: "reply", id: 1, reply: WARMUP_REPLY }, `'{"id":1,"name":"a","items":[{"id":2}]}'`);
  dispatchEvent({ type: "idle" }, '""');
  return script.createCachedData();
}

interface CompiledIsolate {
  isolate: ivm.Isolate;
  context: ivm.Context;
  script: ivm.Script;
}

const TIMEOUT_MESSAGE = "Script execution timed out.";

/** The `Isolate` constructor blocks its thread, so it runs in a factory isolate, which no program can access. */
const FACTORY_SOURCE = `
  const [ivm, limits, bootstrapSource, cachedData] = [$0, { memoryLimit: $1 }, $2, $3];
  return async () => {
    const isolate = new ivm.Isolate(limits);
    const compiling = isolate.compileScript(bootstrapSource, { filename: "isolate", cachedData });
    const [context, script] = await Promise.all([isolate.createContext(), compiling]);
    return { isolate, context, script };
  };`;

function initializeIsolate(addon: typeof ivm, { isolate, context, script }: CompiledIsolate): Isolate {
  let host: HostCallback;
  const callback = new addon.Callback(((service, json, data) => host(service, json, data)) satisfies HostCallback);
  const bootstrap = script.runSync(context, { reference: true });
  const dispatcher = bootstrap.applySync(undefined, [callback], { result: { reference: true } });

  function dispatchEvent(event: string, data: unknown, timeout: number | undefined): StepResult {
    try {
      const copy = data instanceof ArrayBuffer || undefined;
      dispatcher.applySync(undefined, [event, data], { arguments: { copy }, timeout });
    } catch (error) {
      if (isolate.isDisposed) throw error;
      // Any other error is an unhandled rejection, which `UnhandledErrorTracker` reports.
      if (timeout !== undefined && (error as Error | null)?.message === TIMEOUT_MESSAGE) return "interrupted";
    }
    return "finished";
  }

  return {
    startProgram: (programHost, source, event, timeoutMs) => {
      host = programHost;
      const program = context.evalSync(source, { filename: PROGRAM_FILENAME, reference: true });
      return dispatchEvent(event, program.derefInto(), timeoutMs);
    },
    dispatchEvent,
    dispose: () => {
      if (!isolate.isDisposed) isolate.dispose();
    },
  };
}

export function loadIsolatedVm(addon: AddonLocation, memoryMb: number, bootstrapSource: string): SandboxEngine {
  if ("error" in addon) throw new Error(addon.error);
  const module = { exports: {} as { ivm: typeof import("isolated-vm") } };
  process.dlopen(module, addon.path);
  const { ivm } = module.exports;

  const memoryLimit = Math.max(memoryMb, 8);
  let isFirst = true;
  let cachedData: ivm.ExternalCopy<ArrayBuffer> | undefined;

  function getCodeCache(): typeof cachedData {
    // The first isolate skips the cache, whose creation would delay the server's first response.
    if (!isFirst) cachedData ??= new ivm.ExternalCopy(toExactArrayBuffer(createCodeCache(bootstrapSource)));
    isFirst = false;
    return cachedData;
  }

  function createIsolate(): Isolate {
    const isolate = new ivm.Isolate({ memoryLimit });
    const script = isolate.compileScriptSync(bootstrapSource, { filename: "isolate", cachedData: getCodeCache() });
    return initializeIsolate(ivm, { isolate, context: isolate.createContextSync(), script });
  }

  function openFactory(): IsolateFactory {
    const factory = new ivm.Isolate({});
    const args = [ivm, memoryLimit, bootstrapSource, getCodeCache()];
    const context = factory.createContextSync();
    const compileIsolate = context.evalClosureSync(FACTORY_SOURCE, args, { result: { reference: true } });
    return {
      createIsolate: async () => {
        const compiled = await compileIsolate.apply(undefined, [], { result: { promise: true, copy: true } });
        return initializeIsolate(ivm, compiled as CompiledIsolate);
      },
      close: () => factory.dispose(),
    };
  }

  return { name: "isolated-vm", createIsolate, openFactory };
}
