import { Worker } from "node:worker_threads";
import { createLazyValue } from "../../core/utils/functions.ts";
import type { BundleLoader } from "./bundle-loader.ts";

/** The layout of the array that the main thread shares with the watchdog thread. */
export const StateIndex = {
  /** The executing program, or 0. */
  assignmentId: 0,
  /** Distinguishes one long step from many short ones. */
  stepCount: 1,
  /** The resident size of the process without the executing program. */
  baselineKb: 2,
  /** Never changes, so `Atomics.wait` on it sleeps. */
  sleep: 3,
} as const;
const STATE_BYTES = Object.keys(StateIndex).length * Int32Array.BYTES_PER_ELEMENT;

export interface WatchdogData {
  state: Int32Array;
  memoryMb: number;
  serverPid: number;
}

/** A program's memory is reported when it has changed by this much. */
export const MEMORY_REPORT_THRESHOLD_MB = 4;

export function getResidentKb(): number {
  return Math.round(process.memoryUsage.rss() / 1024);
}

/** Starting the thread delays the server by 30 ms, so it is deferred until this timeout or the first program. */
const START_DELAY_MS = 500;

/** Publishes each step to the watchdog thread. A program's memory is the growth of the process during its steps. */
export class Watchdog {
  readonly #state = new Int32Array(new SharedArrayBuffer(STATE_BYTES));
  readonly #initialResidentKb = getResidentKb();
  readonly #startThread: () => Worker;

  constructor(memoryMb: number, bundles: BundleLoader) {
    const workerData: WatchdogData = { state: this.#state, memoryMb, serverPid: process.ppid };
    const options = { eval: true, workerData, stdout: true, stderr: true };
    this.#startThread = createLazyValue(() => new Worker(bundles.getWorkerSource("watchdog-thread"), options));
    setTimeout(this.#startThread, START_DELAY_MS);
  }

  /** `memoryKb` is the program's memory before `step`. Returns its memory afterwards. */
  measureStep(assignmentId: number, memoryKb: number, step: () => void): number {
    this.#startThread();
    const baselineKb = Math.max(getResidentKb() - memoryKb, this.#initialResidentKb);
    Atomics.add(this.#state, StateIndex.stepCount, 1);
    Atomics.store(this.#state, StateIndex.baselineKb, baselineKb);
    Atomics.store(this.#state, StateIndex.assignmentId, assignmentId);
    Atomics.notify(this.#state, StateIndex.stepCount);
    step();
    Atomics.store(this.#state, StateIndex.assignmentId, 0);
    return Math.max(getResidentKb() - baselineKb, 0);
  }

  getMemoryGrowthMb(): number {
    return (getResidentKb() - this.#initialResidentKb) / 1024;
  }
}
