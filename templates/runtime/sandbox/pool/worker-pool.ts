import type { Settings } from "../../core/settings/settings.ts";
import type { FrameBody } from "../protocol/frames.ts";
import {
  assertValidMessage,
  type EngineName,
  formatLimitExceeded,
  type MessageFromWorker,
} from "../protocol/messages.ts";
import {
  canDedicateWorker,
  countWorkersToSpawn,
  findCrashCause,
  type PoolTask,
  selectNextDedicatedTask,
  selectSharedWorker,
  selectWorkerToDedicate,
  type WorkerState,
} from "./assignment.ts";
import { createLaunchConfig, type LaunchConfig } from "./launch.ts";
import { collectGarbage, type ExitCause, SandboxProcess } from "./process.ts";

interface Assignment {
  worker: WorkerState;
  id: number;
  memoryMb: number;
}

/** The last worker uses `IDLE_MS` instead. */
const SPARE_WORKER_IDLE_TIMEOUT_MS = 30_000;
/** After this many consecutive startup failures, the queued tasks fail. */
const MAX_FAILED_START_COUNT = 3;

/** Programs share a process, until one blocks its thread or has much data. That one gets a dedicated process. */
export class WorkerPool {
  /** Resolves to the engine of the first process when it has started. */
  readonly ready: Promise<EngineName>;
  readonly #settings: Settings;
  readonly #launchConfig: LaunchConfig;
  #workers: WorkerState[] = [];
  readonly #assignments = new Map<PoolTask, Assignment>();
  readonly #tasksNeedingDedicatedWorker = new WeakSet<PoolTask>();
  readonly #sharedQueue = new Set<PoolTask>();
  readonly #dedicatedQueue = new Set<PoolTask>();
  #lastAssignmentId = 0;
  #failedStartCount = 0;
  #isClosed = false;

  constructor(settings: Settings, launchConfig = createLaunchConfig(settings)) {
    this.#settings = settings;
    this.#launchConfig = launchConfig;
    this.ready = this.#spawnWorker();
  }

  preloadSearchIndex(): void {
    this.#workers[0]?.process.sendMessage({ type: "preloadIndex" });
  }

  addTask(task: PoolTask): void {
    if (this.#assignments.has(task)) return;
    const bypassesQueue = task.isHighPriority && !this.#tasksNeedingDedicatedWorker.has(task);
    const worker = bypassesQueue && selectSharedWorker(this.#workers, task);
    if (worker) this.#assignTask(task, worker);
    else this.#enqueueTask(task);
    this.#dispatchTasks();
  }

  /** `hasFinished` means that the program ended by itself, so it is no longer running in its process. */
  removeTask(task: PoolTask, hasFinished: boolean): void {
    this.#dequeueTask(task);
    const assignment = this.#assignments.get(task);
    if (assignment && hasFinished) this.#releaseAssignment(task, assignment);
    else if (assignment) this.#evictTask(task, assignment);
    this.#dispatchTasks();
  }

  /** A paused task leaves the queues, and yields its dedicated worker to a queued task. */
  onTaskPaused(task: PoolTask): void {
    this.#dequeueTask(task);
    const assignment = this.#assignments.get(task);
    if (assignment) this.#scheduleIdleCheck(assignment.worker);
    this.#dispatchTasks();
  }

  requestDedicatedWorker(task: PoolTask): void {
    if (this.#tasksNeedingDedicatedWorker.has(task)) return;
    this.#tasksNeedingDedicatedWorker.add(task);
    const assignment = this.#assignments.get(task);
    if (assignment?.worker.tasks.size === 1 && this.#canDedicateWorker(task)) assignment.worker.dedicatedTask = task;
    else this.#requeueTask(task);
    this.#dispatchTasks();
  }

  hasDedicatedWorker(task: PoolTask): boolean {
    return this.#assignments.get(task)?.worker.dedicatedTask === task;
  }

  /** Whether the watchdog's last report had `task` in a step. */
  isExecuting(task: PoolTask): boolean {
    const assignment = this.#assignments.get(task);
    return assignment !== undefined && assignment.worker.process.status.assignmentId === assignment.id;
  }

  close(): void {
    this.#isClosed = true;
    for (const task of [...this.#assignments.keys(), ...this.#sharedQueue, ...this.#dedicatedQueue]) {
      task.stop("The server stopped.");
    }
    for (const worker of this.#workers) worker.process.terminate();
  }

  #canDedicateWorker(task: PoolTask): boolean {
    return canDedicateWorker(task, this.#workers, this.#settings.limits.processes);
  }

  #enqueueTask(task: PoolTask): void {
    const { limits } = this.#settings;
    if (this.#isClosed) task.stop("The server is stopping.");
    else if (!this.#tasksNeedingDedicatedWorker.has(task)) this.#sharedQueue.add(task);
    else if (this.#dedicatedQueue.size < limits.queue) this.#dedicatedQueue.add(task);
    else task.stop(`The program needs its own process, and the server is at ${this.#settings.describeLimit("queue")}.`);
  }

  #dequeueTask(task: PoolTask): void {
    this.#sharedQueue.delete(task);
    this.#dedicatedQueue.delete(task);
  }

  /** Assigns queued tasks, and spawns the workers that the remaining ones require. */
  #dispatchTasks(): void {
    if (this.#isClosed) return;
    const { processes } = this.#settings.limits;
    for (const task of this.#sharedQueue) {
      const worker = selectSharedWorker(this.#workers, task);
      if (!worker) break;
      this.#assignTask(task, worker);
    }
    while (this.#assignNextDedicatedTask()) {}
    const queueLengths = { shared: this.#sharedQueue.size, dedicated: this.#dedicatedQueue.size };
    const spawnCount = countWorkersToSpawn(this.#workers, queueLengths, processes);
    for (let count = 0; count < spawnCount && this.#workers.length < processes; count++) void this.#spawnWorker();
  }

  #assignNextDedicatedTask(): boolean {
    const task = selectNextDedicatedTask(this.#dedicatedQueue, this.#workers);
    if (!task) return false;
    if (!this.#canDedicateWorker(task)) {
      const pausedWorker = this.#workers.find(({ dedicatedTask }) => dedicatedTask?.isPaused);
      pausedWorker?.process.terminate();
      return false;
    }
    const worker = selectWorkerToDedicate(this.#workers, this.#settings.limits.processes);
    if (!worker) return false;
    this.#assignTask(task, worker);
    this.#dedicateWorker(worker, task);
    return true;
  }

  #assignTask(task: PoolTask, worker: WorkerState): void {
    const id = ++this.#lastAssignmentId;
    this.#dequeueTask(task);
    this.#assignments.set(task, { worker, id, memoryMb: 0 });
    worker.tasks.set(id, task);
    worker.startingTasks.add(task);
    task.onAssigned((message, body) => worker.process.sendMessage({ ...message, assignmentId: id }, body));
  }

  #dedicateWorker(worker: WorkerState, dedicatedTask: PoolTask): void {
    worker.dedicatedTask = dedicatedTask;
    for (const task of [...worker.tasks.values()]) if (task !== dedicatedTask) this.#requeueTask(task);
  }

  #releaseAssignment(task: PoolTask, { worker, id }: Assignment): void {
    this.#assignments.delete(task);
    worker.tasks.delete(id);
    worker.startingTasks.delete(task);
    if (worker.dedicatedTask === task) worker.dedicatedTask = undefined;
    this.#scheduleIdleCheck(worker);
  }

  /** Removes `task` from a process in which it may still be running. */
  #evictTask(task: PoolTask, assignment: Assignment): void {
    const { worker, id } = assignment;
    const mayBeBlocked = worker.dedicatedTask === task || (worker.tasks.size === 1 && this.isExecuting(task));
    this.#releaseAssignment(task, assignment);
    if (mayBeBlocked) worker.process.terminate();
    else worker.process.sendMessage({ type: "drop", assignmentId: id });
  }

  #requeueTask(task: PoolTask, isUnexplained = false): void {
    const assignment = this.#assignments.get(task);
    this.#dequeueTask(task);
    if (assignment) this.#evictTask(task, assignment);
    if (!task.isPaused) this.#enqueueTask(task);
    task.onUnassigned(isUnexplained);
  }

  #scheduleIdleCheck(worker: WorkerState, idleMs = 0): void {
    const { idle } = this.#settings.limits;
    const waitMs = idleMs === 0 ? Math.min(SPARE_WORKER_IDLE_TIMEOUT_MS, idle) : idle - idleMs;
    clearTimeout(worker.idleTimer);
    worker.idleTimer = setTimeout(() => {
      if (worker.tasks.values().some((task) => !task.isPaused)) return;
      const isSpare = this.#workers.length > 1 && worker.tasks.size === 0;
      if (isSpare || idleMs + waitMs >= idle) this.#terminateWorker(worker);
      else this.#scheduleIdleCheck(worker, idleMs + waitMs);
      if (this.#workers.length === 0) collectGarbage();
    }, waitMs).unref();
  }

  /** Does not spawn a replacement. */
  #terminateWorker(worker: WorkerState): void {
    this.#workers = this.#workers.filter((other) => other !== worker);
    worker.process.terminate();
  }

  #spawnWorker(): Promise<EngineName> {
    const process = new SandboxProcess(this.#launchConfig, this.#settings, {
      onMessage: (message, body) => this.#handleMessage(worker, message, body),
      onStatusChanged: () => this.#onStatusChanged(worker),
      onExit: (cause) => this.#onWorkerExit(worker, cause),
    });
    const worker: WorkerState = { process, tasks: new Map(), startingTasks: new Set() };
    this.#workers.push(worker);
    process.ready.then(
      () => {
        this.#failedStartCount = 0;
        this.#scheduleIdleCheck(worker);
        this.#dispatchTasks();
      },
      (error: Error) => (process.wasKilled ? this.#dispatchTasks() : this.#onStartFailed(error)),
    );
    return process.ready;
  }

  #onStartFailed(error: Error): void {
    if (++this.#failedStartCount >= MAX_FAILED_START_COUNT) {
      this.#failedStartCount = 0;
      const queuedTasks = [...this.#sharedQueue, ...this.#dedicatedQueue];
      for (const task of queuedTasks) this.#dequeueTask(task);
      for (const task of queuedTasks) task.stop(error.message);
    }
    this.#dispatchTasks();
  }

  #handleMessage(worker: WorkerState, message: MessageFromWorker, body: FrameBody): void {
    assertValidMessage(message.type !== "ready" && message.type !== "startupFailed");
    if (message.type === "recycle") {
      if (message.immediately || worker.tasks.size === 0) worker.process.terminate();
      return;
    }
    const task = worker.tasks.get(message.assignmentId);
    // A message may arrive after its task was evicted.
    if (!task) return;
    if (worker.startingTasks.delete(task) && this.#sharedQueue.size > 0) queueMicrotask(() => this.#dispatchTasks());
    if (message.type === "memory") this.#recordMemoryUsage(task, Number(message.mb) || 0);
    else if (message.type !== "interrupted") task.handleMessage(message, body);
    else {
      this.#tasksNeedingDedicatedWorker.add(task);
      this.#releaseAssignment(task, this.#assignments.get(task) as Assignment);
      this.#requeueTask(task);
      this.#dispatchTasks();
    }
  }

  #onStatusChanged(worker: WorkerState): void {
    const { assignmentId, isBlocked, mb } = worker.process.status;
    const task = worker.tasks.get(assignmentId);
    if (isBlocked && !(task && worker.dedicatedTask === task)) {
      // An uninterruptible program keeps its process if the limits allow, so that its work is not lost.
      if (task) this.#tasksNeedingDedicatedWorker.add(task);
      if (task && !task.isPaused && this.#canDedicateWorker(task)) this.#dedicateWorker(worker, task);
      else worker.process.terminate();
      this.#dispatchTasks();
    }
    if (task) this.#recordMemoryUsage(task, mb);
  }

  /** Stops a task that exceeds the per-program limit, or the largest task if the total exceeds its limit. */
  #recordMemoryUsage(task: PoolTask, mb: number): void {
    const assignment = this.#assignments.get(task);
    if (!assignment) return;
    assignment.memoryMb = mb;
    let [largestTask, largestMb, totalMb] = [task, mb, 0];
    for (const [other, { memoryMb }] of this.#assignments) {
      totalMb += memoryMb;
      if (memoryMb > largestMb) [largestTask, largestMb] = [other, memoryMb];
    }
    const { limits } = this.#settings;
    const limit = largestMb > limits.memory ? "memory" : "totalMemory";
    if (limit === "totalMemory" && totalMb <= limits.totalMemory) return;
    if (limit === "totalMemory" && largestTask.isPaused) this.#requeueTask(largestTask);
    else largestTask.stop(formatLimitExceeded(this.#settings.describeLimit(limit)));
  }

  /** Stops the task that caused the exit, and requeues the others. */
  #onWorkerExit(worker: WorkerState, cause: ExitCause): void {
    const wasInUse = this.#workers.includes(worker) && worker.process.isReady;
    const tasks = [...worker.tasks.values()];
    const crashCause = findCrashCause(worker, cause, this.#settings);

    this.#workers = this.#workers.filter((other) => other !== worker);
    for (const task of tasks) this.#assignments.delete(task);
    worker.tasks.clear();
    clearTimeout(worker.idleTimer);
    if (wasInUse && this.#workers.length === 0 && !this.#isClosed) void this.#spawnWorker();
    const isUnexplained = cause !== "terminated" && !crashCause;
    for (const task of tasks) if (task !== crashCause?.task) this.#requeueTask(task, isUnexplained);
    crashCause?.task.stop(crashCause.reason);
    if (worker.process.isReady) this.#dispatchTasks();
  }
}
