// The policies for assigning programs to processes, and for choosing which to stop on a crash or a memory shortage.

import { availableParallelism } from "node:os";
import type { Settings } from "../../core/settings/settings.ts";
import type { FrameBody } from "../protocol/frames.ts";
import { formatLimitExceeded, type MessageFromProgram, type MessageToProgram } from "../protocol/messages.ts";
import type { ExitCause, SandboxProcess } from "./process.ts";

export type SendToProgram = (message: MessageToProgram, body?: FrameBody) => void;

/** The pool's view of a program. The pool may unassign it at any time, and then assigns it to another worker. */
export interface PoolTask {
  /** Identifies the client, if the server has several. */
  readonly caller: string | undefined;
  /** True for a search, which bypasses the queue. */
  readonly isHighPriority: boolean;
  /** A paused task stays assigned only until its worker is needed, and is not queued again. */
  readonly isPaused: boolean;
  /** The program must start from the beginning. */
  onAssigned(send: SendToProgram): void;
  /** `isUnexplained` means that its process crashed, and no task is known to be the cause. */
  onUnassigned(isUnexplained: boolean): void;
  /** Throws on a message that violates the protocol. */
  handleMessage(message: MessageFromProgram, body: FrameBody): void;
  /** `reason` is a sentence for the model. The task then removes itself from the pool. */
  stop(reason: string): void;
}

export const PROCESS_KILLED_MESSAGE = "The sandbox process was killed externally, possibly for lack of memory.";

export interface WorkerState {
  process: SandboxProcess;
  /** Keyed by assignment id. */
  tasks: Map<number, PoolTask>;
  /** The tasks that have sent no message since they were assigned. */
  startingTasks: Set<PoolTask>;
  /** Undefined if the process is shared. */
  dedicatedTask?: PoolTask;
  idleTimer?: NodeJS.Timeout;
}

type QueueLengths = Record<"shared" | "dedicated", number>;

/** A worker with this many starting tasks gets no more, so that another worker can take them. */
const MAX_STARTING_TASK_COUNT = 48;
/** At this queue length, another process is worth its startup time. */
const SCALE_UP_QUEUE_LENGTH = 200;

function listSharedWorkers(workers: WorkerState[]): WorkerState[] {
  return workers.filter(({ dedicatedTask, process }) => !dedicatedTask && process.isReady);
}

/** Fills the oldest worker first, so that the others become idle. */
export function selectSharedWorker(workers: WorkerState[], task: PoolTask): WorkerState | undefined {
  const hasCapacity = ({ startingTasks }: WorkerState): boolean => startingTasks.size < MAX_STARTING_TASK_COUNT;
  return listSharedWorkers(workers).find((worker) => task.isHighPriority || hasCapacity(worker));
}

function needsSharedWorker(workers: WorkerState[], queueLength: number, maxProcesses: number): boolean {
  const shared = listSharedWorkers(workers);
  if (!shared[0]) return queueLength > 0;
  // A busy isolated-vm process uses two cores, because it creates isolates on a second thread.
  const coresPerWorker = shared[0].process.engine === "isolated-vm" ? 2 : 1;
  const maxSharedCount = Math.min(availableParallelism() / coresPerWorker, maxProcesses / 2);
  return queueLength > SCALE_UP_QUEUE_LENGTH && shared.length < maxSharedCount;
}

/** Selects a worker whose other tasks must be evicted only if no process can be added. */
export function selectWorkerToDedicate(workers: WorkerState[], maxProcesses: number): WorkerState | undefined {
  const [leastLoaded] = listSharedWorkers(workers).sort((a, b) => a.tasks.size - b.tasks.size);
  const expectsAnotherWorker = workers.length < maxProcesses || workers.some(({ process }) => !process.isReady);
  return leastLoaded?.tasks.size === 0 || !expectsAnotherWorker ? leastLoaded : undefined;
}

function countDedicatedWorkers(workers: WorkerState[], caller: string | undefined): number {
  return workers.filter(({ dedicatedTask: task }) => task && !task.isPaused && task.caller === caller).length;
}

/** If `maxProcesses` is at least 2, one process is reserved for sharing. */
function countFreeDedicatedSlots(workers: WorkerState[], maxProcesses: number): number {
  return Math.max(maxProcesses - 1, 1) - workers.filter(({ dedicatedTask }) => dedicatedTask).length;
}

/** With several callers, the last dedicated slot is reserved for a caller that has none. */
export function canDedicateWorker({ caller }: PoolTask, workers: WorkerState[], maxProcesses: number): boolean {
  const reservedCount = caller !== undefined && countDedicatedWorkers(workers, caller) > 0 ? 1 : 0;
  return countFreeDedicatedSlots(workers, maxProcesses) > reservedCount;
}

/** Selects the oldest queued task of the caller that has the fewest dedicated workers. */
export function selectNextDedicatedTask(queue: Iterable<PoolTask>, workers: WorkerState[]): PoolTask | undefined {
  const getCount = ({ caller }: PoolTask): number => countDedicatedWorkers(workers, caller);
  return [...queue].sort((a, b) => getCount(a) - getCount(b))[0];
}

/** Counts the workers that the queues require, beyond those that are starting or empty. */
export function countWorkersToSpawn(workers: WorkerState[], queueLengths: QueueLengths, maxProcesses: number): number {
  let requiredCount = Math.min(queueLengths.dedicated, countFreeDedicatedSlots(workers, maxProcesses));
  if (needsSharedWorker(workers, queueLengths.shared, maxProcesses)) requiredCount++;
  const availableCount = workers.filter(({ process, tasks }) => !process.isReady || tasks.size === 0).length;
  return Math.max(requiredCount - availableCount, 0);
}

export function findCrashCause(
  { process, tasks }: WorkerState,
  cause: ExitCause,
  settings: Settings,
): { task: PoolTask; reason: string } | undefined {
  const { assignmentId, isBlocked } = process.status;
  const reasons: Record<ExitCause, string | undefined> = {
    terminated: undefined,
    memory: formatLimitExceeded(settings.describeLimit("memory")),
    malformed: "The sandbox sent a malformed message.",
    unknown: isBlocked ? PROCESS_KILLED_MESSAGE : undefined,
  };
  const reason = reasons[cause];
  const [first] = tasks.values();
  const task = tasks.size === 1 ? first : tasks.get(assignmentId);
  return task && reason !== undefined ? { task, reason } : undefined;
}
