import type { CatalogView } from "../../core/catalog/catalog.ts";
import { toExactArrayBuffer } from "../../core/utils/bytes.ts";
import { truncateText } from "../../core/utils/text.ts";
import type { FrameBody } from "../protocol/frames.ts";
import {
  type EventOrder,
  formatLimitExceeded,
  MAX_TIMER_COUNT,
  type MessageFromProgram,
  type MessageFromWorker,
  type MessageToProgram,
  type ProgramEvent,
  type ProgramOptions,
} from "../protocol/messages.ts";
import {
  type CatalogServices,
  type ClockOffset,
  type HostCallback,
  type IsolateData,
  type IsolateEvent,
  type ProgramFailure,
  RAW_SERVICES,
  SERVICE_ERROR_PREFIX,
  type WorkerServices,
} from "../protocol/services.ts";
import type { WorkerOptions } from "../protocol/worker-options.ts";
import type { BundleLoader } from "./bundle-loader.ts";
import type { Isolate, SandboxEngine, StepResult } from "./engines/engine.ts";
import { EventSequencer } from "./event-sequencer.ts";
import {
  findProgramLineNumber,
  formatFailureLocation,
  getFailureHint,
  OUT_OF_MEMORY_PATTERN,
} from "./format-failure.ts";
import { ActionOutbox, ProgramOutput, type ProgramResult } from "./output.ts";
import { type LinkedRecipeFile, linkRecipes, type RecipeLoader } from "./recipes.ts";
import { ProgramError } from "./source/errors.ts";
import { prepareSource } from "./source/prepare.ts";
import { createWebServices } from "./web-services.ts";

export interface WorkerContext {
  options: WorkerOptions;
  engine: SandboxEngine;
  bundles: BundleLoader;
  catalog: CatalogView;
  catalogServices: CatalogServices;
  recipes: RecipeLoader;
  sendMessage(message: MessageFromWorker, body?: FrameBody): void;
}

type StartMessage = Extract<MessageToProgram, { type: "start" }> & ClockOffset;
type QueuedEvent = { message: (StartMessage | ProgramEvent | EventOrder) & ClockOffset; body: FrameBody };

/** The first half of the seed is for `Math.random`, whose state can be inferred from its output. */
const RANDOM_SEED_LENGTH = 32;

/** One program in a sandbox process: its isolate, its queued events and its services. */
export class WorkerProgram {
  readonly assignmentId: number;
  isolate: Isolate | undefined;
  memoryKb = 0;
  reportedMb = 0;
  hasEnded = false;
  /** Whether the engine failed, so that the process must be replaced. */
  hasEngineFailed = false;

  readonly #context: WorkerContext;
  /** The JSON of each saved result that the program references, or the error from loading it. */
  readonly #savedResults = new Map<string, string | Error>();
  readonly #inbox: QueuedEvent[] = [];
  readonly #outbox = new ActionOutbox((message, body) => this.#sendMessage(message, body));
  readonly #sequencer = new EventSequencer(this.#outbox);
  #handledMessageCount = 0;
  /** From the latest message, since the offset in a buffered event may predate a pause. */
  #pausedMs: number | undefined;
  #code = "";
  #recipeFiles: LinkedRecipeFile[] = [];
  #options!: ProgramOptions;
  #output!: ProgramOutput;
  #services!: WorkerServices;
  #isAwaitingIdle = false;
  #result: ProgramResult | undefined;

  constructor(assignmentId: number, context: WorkerContext) {
    this.assignmentId = assignmentId;
    this.#context = context;
  }

  get hasWork(): boolean {
    return this.#inbox.length > 0 || this.#sequencer.hasReadyEvent();
  }

  handleMessage(message: Exclude<MessageToProgram, { type: "drop" }>, body: FrameBody): void {
    if (message.type === "savedResult") this.#savedResults.set(message.id, body as string);
    else if (message.type === "savedResultError") this.#savedResults.set(message.id, new Error(message.reason));
    else this.#inbox.push({ message, body });
  }

  /** Dispatches the next event, then notifies the server if the program has ended or can never end. */
  runStep(timeoutMs: number | undefined): void {
    const { pendingCallIds } = this.#outbox;
    let stepResult: StepResult = "finished";
    try {
      stepResult = this.#handleNextEvent(timeoutMs);
      while (stepResult === "finished" && !this.#result && this.#isAwaitingIdle && pendingCallIds.size === 0) {
        this.#isAwaitingIdle = false;
        stepResult = this.#dispatchEvent({ type: "idle" }, "", timeoutMs);
      }
    } catch (thrown) {
      this.#handleHostError(thrown as Error);
    }
    if (stepResult === "interrupted") {
      this.hasEnded = true;
      this.#context.sendMessage({ type: "interrupted", assignmentId: this.assignmentId });
      return;
    }
    this.#validatePendingActions();
    if (!this.#result) {
      this.#outbox.finishStep();
      if (this.#options.reportsWaiting && !this.hasWork)
        this.#sendMessage({ type: "waiting", messageCount: this.#handledMessageCount });
      return;
    }
    this.hasEnded = true;
    const { body, ...result } = this.#result;
    this.#sendMessage({ type: "done", ...result, droppedLogs: this.#output.droppedLogCount }, body);
  }

  #handleNextEvent(timeoutMs: number | undefined): StepResult {
    if (!this.#sequencer.hasReadyEvent()) {
      const { message, body } = this.#inbox.shift() as QueuedEvent;
      this.#handledMessageCount++;
      this.#pausedMs = message.pausedMs;
      if (message.type === "start") return this.#startProgram(message, body as string, timeoutMs);
      if (message.type === "order") this.#sequencer.setOrder(message);
      else this.#sequencer.addEvent({ message, body });
    }
    const event = this.#sequencer.takeEvent();
    if (!event) return "finished";
    const { message, body } = event;
    const pending = message.type === "reply" ? this.#outbox.pendingCallIds : this.#outbox.pendingTimers;
    // A timer may have fired in the server concurrently with being cleared.
    if (!pending.delete(message.id)) return "finished";
    const data = typeof body === "string" ? body : toExactArrayBuffer(body);
    return this.#dispatchEvent({ ...message, pausedMs: this.#pausedMs }, data, timeoutMs);
  }

  #startProgram({ options, clock, pausedMs }: StartMessage, code: string, timeoutMs: number | undefined): StepResult {
    const { api, rawBytes, seed } = options;
    this.#code = code;
    this.#options = options;
    this.#output = new ProgramOutput((message, body) => this.#sendMessage(message, body), options);
    this.#services = this.#createServices();
    const { catalog, bundles, recipes } = this.#context;
    const stripTypes = (typeScript: string): string => bundles.loadModule("strip-types").stripTypes(typeScript);
    const { source: programSource, tree, warnings } = prepareSource(code, api, catalog, stripTypes);
    const { source, files } = linkRecipes(programSource, tree, recipes, api);
    this.#recipeFiles = files;
    for (const warning of warnings) this.#output.addNote(warning);
    const apiNames = catalog.apiViews && [...catalog.apiViews.keys()];
    const randomSeed = seed.slice(0, RANDOM_SEED_LENGTH);
    const event: IsolateEvent = { type: "start", api, rawBytes, seed: randomSeed, clock, pausedMs, apiNames };
    return (this.isolate as Isolate).startProgram(this.#handleServiceCall, source, JSON.stringify(event), timeoutMs);
  }

  #dispatchEvent(event: IsolateEvent, data: IsolateData, timeoutMs: number | undefined): StepResult {
    return (this.isolate as Isolate).dispatchEvent(JSON.stringify(event), data, timeoutMs);
  }

  #sendMessage(message: MessageFromProgram, body: FrameBody = ""): void {
    this.#context.sendMessage({ ...message, assignmentId: this.assignmentId }, body);
  }

  /** Stops a program that has too many timers, or no pending action that could resume it. */
  #validatePendingActions(): void {
    const { pendingCallIds: calls, pendingTimers: timers } = this.#outbox;
    if (timers.size > MAX_TIMER_COUNT)
      this.#stop(formatLimitExceeded(`the limit of ${MAX_TIMER_COUNT} timers at once`));
    if (this.#result || calls.size + timers.size > 0) return;
    this.#stopIfOutOfMemory();
    const { time } = this.#context.options.limitDescriptions;
    this.#stop(`The program awaits a promise that never settles, so it would reach ${time}.`);
  }

  /** Handles an error that the program did not throw: invalid source, or an engine failure. */
  #handleHostError(error: Error): void {
    const { name, message } = error;
    // The engines differ from the parser in the syntax and nesting depth that they accept.
    this.hasEngineFailed = !(error instanceof ProgramError) && name !== "SyntaxError";
    if (this.hasEngineFailed && name !== "RangeError" && OUT_OF_MEMORY_PATTERN.test(message))
      this.#stopAtLimit("memory");
    else this.#reportFailure({ name, message, stack: "" }, error instanceof ProgramError ? error.line : undefined);
  }

  #reportFailure(failure: ProgramFailure, line = findProgramLineNumber(failure.stack)): void {
    if (failure.name !== "ApiError") this.#stopIfOutOfMemory();
    const name = truncateText(failure.name, 100);
    const message = truncateText(failure.message, Math.floor(this.#options.maxOutputLength / 3));
    const hint = getFailureHint(name, message, this.#context.options.limitDescriptions.memory);
    const location = line && formatFailureLocation(line, this.#code, this.#recipeFiles);
    this.#stop([`${name}: ${message}`, hint, location].filter(Boolean).join("\n"));
  }

  #stopIfOutOfMemory(): void {
    if (!this.#context.engine.isOutOfMemory?.()) return;
    this.hasEngineFailed = true;
    this.#stopAtLimit("memory");
  }

  #stopAtLimit(limit: "memory" | "response"): void {
    this.#stop(formatLimitExceeded(this.#context.options.limitDescriptions[limit]));
  }

  #stop(reason: string): void {
    this.#result ??= { ok: false, body: reason };
  }

  /** The server terminates a process that sends an oversized frame, so this stops only the offending program. */
  #assertWithinFrameLimit(data: IsolateData): void {
    if (Buffer.byteLength(data) <= this.#context.options.maxFrameBytes) return;
    this.#stopAtLimit("response");
    throw new RangeError(`The value exceeds ${this.#context.options.limitDescriptions.response}.`);
  }

  #finishWithResult(result: IsolateData): void {
    const output = this.#output;
    if (this.#outbox.pendingTimers.size > 0) {
      output.addNote("A timer was still waiting when the program returned, and did not fire.");
    }
    if (typeof result !== "string") {
      this.#assertWithinFrameLimit(result);
      this.#result = { ok: true, body: new Uint8Array(result) };
    } else if (result === "") {
      output.addNote("The program returned nothing. Use return to see a value.");
      this.#result = { ok: true, body: "undefined" };
    } else this.#result = output.formatResult(result);
  }

  readonly #handleServiceCall: HostCallback = (name, json, data) => {
    try {
      if (this.#result) throw new Error("The program has ended.");
      if (!Object.hasOwn(this.#services, name)) throw new TypeError(`There is no service named ${name}.`);
      const service = this.#services[name as keyof WorkerServices] as (...args: unknown[]) => unknown;
      const args: unknown[] = JSON.parse(json);
      const result = data === undefined ? service(...args) : service(data, ...args);
      return RAW_SERVICES.includes(name as never) ? (result as IsolateData) : JSON.stringify(result ?? null);
    } catch (thrown) {
      const { name, message } = thrown as Error;
      return SERVICE_ERROR_PREFIX + JSON.stringify([name, message]);
    }
  };

  #createServices(): WorkerServices {
    const { catalogServices, bundles } = this.#context;
    const output = this.#output;
    const outbox = this.#outbox;
    return {
      ...catalogServices,
      ...createWebServices(this.#options.seed.slice(RANDOM_SEED_LENGTH)),
      describe: (...names) => output.recordDescription(catalogServices.describe(...names)),
      getBundleSource: (name) => bundles.getIsolateSource(name),
      addLogLine: (text) => output.addLogLine(`${text}`),
      addNote: (text) => output.addNote(`${text}`),
      emitBytes: (bytes) => output.emitBytes(new Uint8Array(bytes)),
      getSavedResult: (id) => {
        const saved =
          this.#savedResults.get(id) ?? new Error("Pass saved the id from a note, written out in the code.");
        if (saved instanceof Error) throw saved;
        return saved;
      },
      attachBytes: (bytes) => {
        this.#assertWithinFrameLimit(bytes);
        this.#sendMessage({ type: "bytes" }, new Uint8Array(bytes));
      },
      sendCall: (encodedCall, id) => {
        this.#assertWithinFrameLimit(encodedCall);
        outbox.sendCall(id, encodedCall);
      },
      recordClockReadings: (readings) => outbox.recordClockReadings(readings),
      setTimer: (id, delay) => outbox.setTimer(id, delay),
      clearTimer: (id) => outbox.clearTimer(id),
      awaitIdle: () => {
        this.#isAwaitingIdle = true;
        if (outbox.pendingCallIds.size === 0) return;
        output.addNote("The program returned before its calls had ended: await each one. They were allowed to finish.");
      },
      reportResult: (result) => this.#finishWithResult(result),
      reportFailure: (failure) => this.#reportFailure(failure),
    };
  }
}
