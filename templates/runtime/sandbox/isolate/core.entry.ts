// Runs in each new isolate before its program, on both engines.

import { createClientGlobals } from "../../client/api/client-globals.ts";
import { numberLiteralRegistry } from "../../client/api/number-literal-registry.ts";
import { isRawJSON, rawJSON } from "../../core/utils/raw-json.ts";
import type { IsolateData, IsolateEvent, StartEvent } from "../protocol/services.ts";
import { createSeededRandom, defineGlobals, defineLazyGlobals, patchLocaleMethods } from "./built-ins.ts";
import { createIsolateBackend } from "./client-backend.ts";
import { callRawService, callService, defineBundle, loadBundle, parse } from "./host-bridge.ts";
import { createProgramLifecycle, type ProgramFunction } from "./program-lifecycle.ts";
import type { CreateRecipes } from "./recipes.entry.ts";
import { createConsole } from "./serialize.ts";
import { createMultiApiSpecGlobal, createSpecGlobal } from "./spec.ts";
import { createTimers, installClock, ReplayClock } from "./time.ts";
import { UnhandledErrorTracker } from "./unhandled-errors.ts";

const WEB_GLOBALS = "URL URLSearchParams TextEncoder TextDecoder atob btoa Buffer structuredClone crypto".split(" ");
/** The first two allocate memory outside the isolate's limit, and `Atomics.wait` blocks the thread. */
const REMOVED_GLOBALS = ["WebAssembly", "SharedArrayBuffer", "Atomics"];

/** Makes both engines behave alike, and makes `JSON` preserve the digits of number literals. */
function patchBuiltIns(): void {
  for (const name of REMOVED_GLOBALS) Reflect.deleteProperty(globalThis, name);
  if (!("Intl" in globalThis)) patchLocaleMethods();
  Object.assign(Error, { stackTraceLimit: 50 });
  numberLiteralRegistry.enableSandboxMode();
  Object.assign(JSON, { rawJSON, isRawJSON });
  JSON.parse = (text, reviver) => (reviver ? parse(text, reviver) : numberLiteralRegistry.parse(`${text}`));
  JSON.stringify = numberLiteralRegistry.stringify.bind(numberLiteralRegistry) as typeof JSON.stringify;
}

function defineSearchGlobals(): void {
  defineGlobals({
    console: createConsole(),
    spec: createSpecGlobal(),
    find: (query: unknown, options: unknown = {}) => callService("find", query, options),
    describe: (...names: unknown[]) => callService("describe", ...names),
    saved: (id: string) => numberLiteralRegistry.parse(callRawService("getSavedResult", id)),
    fetch: () => callService("throwUnavailable", "fetch"),
    require: () => callService("throwUnavailable", "require"),
  });
  defineLazyGlobals(WEB_GLOBALS, () => loadBundle("web"));
}

/** Defines the globals, and returns the event dispatcher, which is the isolate's only entry point. */
function bootstrapIsolate(): (json: string, data?: IsolateData | ProgramFunction) => void {
  const clock = new ReplayClock();
  const errors = new UnhandledErrorTracker();
  const backend = createIsolateBackend(clock, errors);
  const lifecycle = createProgramLifecycle(backend, errors);
  const timers = createTimers(clock, lifecycle.reportFailure);
  const clientGlobals = createClientGlobals(backend);

  patchBuiltIns();
  installClock(clock);
  errors.patchPromise();
  defineSearchGlobals();
  defineGlobals(timers.globals);

  function startProgram(event: StartEvent, program: ProgramFunction): void {
    if (event.api) defineGlobals(clientGlobals);
    if (event.apiNames) defineGlobals({ spec: createMultiApiSpecGlobal(event.apiNames) });
    const recipes = program.recipes && loadBundle<CreateRecipes>("recipes")(program.recipes, clientGlobals, errors);
    if (recipes) defineGlobals({ recipes });
    Math.random = createSeededRandom(event.seed);
    clock.replayReadings(event.clock);
    void lifecycle.runProgram(program, event.rawBytes);
  }

  return (json, data) => {
    const event: IsolateEvent = parse(json);
    if ("pausedMs" in event) clock.pausedMs = event.pausedMs ?? 0;
    switch (event.type) {
      case "start":
        return startProgram(event, data as ProgramFunction);
      case "reply":
        return backend.resolveCall(event.id, event.reply, data as IsolateData);
      case "timer":
        return timers.runTimer(event.id);
      case "idle":
        return backend.onIdle();
    }
  };
}

defineBundle(bootstrapIsolate);
