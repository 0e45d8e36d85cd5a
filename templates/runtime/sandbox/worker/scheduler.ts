import type { FrameBody } from "../protocol/frames.ts";
import type { MessageToProgram } from "../protocol/messages.ts";
import { IsolatePool } from "./isolate-pool.ts";
import { type WorkerContext, WorkerProgram } from "./program.ts";
import { MEMORY_REPORT_THRESHOLD_MB, Watchdog } from "./watchdog.ts";

/** In a shared process, a step that exceeds this is interrupted, and its program moves to a dedicated process. */
const MAX_SHARED_STEP_MS = 100;
/** The process reads its input again after running steps for this long. */
const ROUND_DURATION_MS = 5;
const ESTIMATED_ISOLATE_MB = 1.7;
const MAX_PREALLOCATED_COUNT = 24;
/** The fraction of a program's memory limit that `#preallocateIsolates` may use. */
const PREALLOCATION_MEMORY_FRACTION = 1 / 12;
/** With this many running programs, starts are throttled, so that finishing programs free memory during a burst. */
const THROTTLE_PROGRAM_COUNT = 500;
const THROTTLED_START_INTERVAL_MS = 20;
/** An engine rarely releases memory, so a process that has grown by this much is replaced. */
const RECYCLE_GROWTH_MB = 200;
const INITIAL_MESSAGE_TYPES = new Set(["start", "savedResult", "savedResultError"]);

/** Schedules the programs of a sandbox process round-robin, one event per step. */
export class ProgramScheduler {
  readonly #context: WorkerContext;
  readonly #isolatePool: IsolatePool;
  readonly #watchdog: Watchdog;
  readonly #programs = new Map<number, WorkerProgram>();
  /** The programs that have a queued event. A new search program is added immediately. */
  readonly #readyQueue = new Set<WorkerProgram>();
  /** Starting costs more than most steps, so new programs that use the API have a separate queue. */
  readonly #startQueue = new Set<WorkerProgram>();
  #nextRound: NodeJS.Immediate | undefined;
  #throttleTimer: NodeJS.Timeout | undefined;

  constructor(context: WorkerContext) {
    this.#context = context;
    this.#isolatePool = new IsolatePool(context.engine);
    this.#watchdog = new Watchdog(context.options.memoryMb, context.bundles);
  }

  handleMessage(assignmentId: number, message: MessageToProgram, body: FrameBody): void {
    const program = INITIAL_MESSAGE_TYPES.has(message.type)
      ? this.#programs.getOrInsertComputed(assignmentId, () => new WorkerProgram(assignmentId, this.#context))
      : this.#programs.get(assignmentId);
    // A message may arrive after its program has ended.
    if (!program) return;
    if (message.type === "drop") {
      this.#removeProgram(program);
      return;
    }
    program.handleMessage(message, body);
    if (message.type === "start" && message.options.api) this.#startQueue.add(program);
    else if (message.type === "start" || program.isolate) this.#readyQueue.add(program);
  }

  runRound(): void {
    const deadline = performance.now() + ROUND_DURATION_MS;
    for (const program of this.#readyQueue) {
      this.#runStep(program);
      if (performance.now() > deadline) break;
    }
    if (this.#startQueue.size > 0) this.#preallocateIsolates();
    // Each round starts at least one program, even after `deadline`.
    for (const program of this.#startQueue) {
      if (!this.#canStartProgram()) break;
      this.#runStep(program);
      if (this.#isThrottled()) this.#delayNextStart();
      if (performance.now() > deadline) break;
    }
    if (this.#readyQueue.size > 0 || (this.#startQueue.size > 0 && this.#canStartProgram())) this.#scheduleRound();
  }

  /**
   * Memory that the factory thread allocates during a step is attributed to the running program. To bound that error,
   * isolates are preallocated only up to `maxPreallocationMb`, and only while the programs use less than that.
   */
  #preallocateIsolates(): void {
    const maxPreallocationMb = this.#context.options.memoryMb * PREALLOCATION_MEMORY_FRACTION;
    let usedMb = 0;
    for (const { reportedMb } of this.#programs.values()) usedMb += reportedMb;
    if (usedMb > maxPreallocationMb) return;
    const maxCount = Math.min(MAX_PREALLOCATED_COUNT, Math.floor(maxPreallocationMb / ESTIMATED_ISOLATE_MB));
    this.#isolatePool.preallocateIsolates(Math.min(this.#startQueue.size, maxCount));
  }

  #isThrottled(): boolean {
    return this.#programs.size - this.#startQueue.size >= THROTTLE_PROGRAM_COUNT;
  }

  #canStartProgram(): boolean {
    return this.#throttleTimer === undefined || !this.#isThrottled();
  }

  #delayNextStart(): void {
    this.#throttleTimer ??= setTimeout(() => {
      this.#throttleTimer = undefined;
      this.runRound();
    }, THROTTLED_START_INTERVAL_MS);
  }

  #scheduleRound(): void {
    this.#nextRound ??= setImmediate(() => {
      this.#nextRound = undefined;
      this.runRound();
    });
  }

  #runStep(program: WorkerProgram): void {
    const { assignmentId } = program;
    this.#readyQueue.delete(program);
    this.#startQueue.delete(program);
    program.isolate ??= this.#isolatePool.acquireIsolate();
    const timeoutMs = this.#programs.size > 1 ? MAX_SHARED_STEP_MS : undefined;
    program.memoryKb = this.#watchdog.measureStep(assignmentId, program.memoryKb, () => program.runStep(timeoutMs));
    const mb = Math.round(program.memoryKb / 1024);
    if (program.hasEnded) {
      this.#removeProgram(program);
      return;
    }
    if (Math.abs(mb - program.reportedMb) >= MEMORY_REPORT_THRESHOLD_MB) {
      program.reportedMb = mb;
      this.#context.sendMessage({ type: "memory", assignmentId, mb });
    }
    if (program.hasWork) this.#readyQueue.add(program);
  }

  #removeProgram(program: WorkerProgram): void {
    this.#programs.delete(program.assignmentId);
    this.#readyQueue.delete(program);
    this.#startQueue.delete(program);
    if (program.hasEngineFailed) {
      this.#context.sendMessage({ type: "recycle", immediately: true });
      return;
    }
    if (program.isolate) this.#isolatePool.releaseIsolate(program.isolate);
    if (this.#programs.size === 0 && this.#watchdog.getMemoryGrowthMb() > RECYCLE_GROWTH_MB) {
      this.#context.sendMessage({ type: "recycle", immediately: false });
    }
  }
}
