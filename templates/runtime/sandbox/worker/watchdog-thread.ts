// Keeps running while a program blocks the main thread, and reports that program to the server. It also monitors
// resident memory, because an isolate's limit is approximate, and kills the process when the server has exited.
import { writeSync } from "node:fs";
import { workerData } from "node:worker_threads";
import { WATCHDOG_STATUS_PREFIX, type WatchdogStatus } from "../protocol/messages.ts";
import { getResidentKb, MEMORY_REPORT_THRESHOLD_MB, StateIndex, type WatchdogData } from "./watchdog.ts";

const { state, memoryMb, serverPid }: WatchdogData = workerData;

const TICK_INTERVAL_MS = 10;
/** Waking this thread delays a program, so it keeps polling for this many ticks after the last step. */
const MAX_IDLE_TICK_COUNT = 100;
/** Well above `MAX_SHARED_STEP_MS`, after which the engine interrupts a step if it can. */
const BLOCKED_THRESHOLD_MS = 200;
const IDLE_STATUS: WatchdogStatus = { assignmentId: 0, isBlocked: false, mb: 0 };

let lastStepCount = 0;
let stepStartTime = 0;
let idleTickCount = 0;
let reported = IDLE_STATUS;

/** Ignores a step that does not span two ticks, so that short steps are not reported. */
function readStatus(): WatchdogStatus {
  const assignmentId = Atomics.load(state, StateIndex.assignmentId);
  const mb = assignmentId === 0 ? 0 : Math.round((getResidentKb() - Atomics.load(state, StateIndex.baselineKb)) / 1024);
  const stepCount = Atomics.load(state, StateIndex.stepCount);
  const isBlocked = performance.now() - stepStartTime > BLOCKED_THRESHOLD_MS;
  if (stepCount === lastStepCount) return assignmentId === 0 ? IDLE_STATUS : { assignmentId, isBlocked, mb };
  lastStepCount = stepCount;
  stepStartTime = performance.now();
  idleTickCount = 0;
  return IDLE_STATUS;
}

function shouldReportStatus({ assignmentId, isBlocked, mb }: WatchdogStatus): boolean {
  if (assignmentId !== reported.assignmentId || isBlocked !== reported.isBlocked) return true;
  return mb > memoryMb || Math.abs(mb - reported.mb) >= MEMORY_REPORT_THRESHOLD_MB;
}

try {
  while (reported.mb <= memoryMb && process.ppid === serverPid) {
    if (reported.assignmentId === 0 && ++idleTickCount > MAX_IDLE_TICK_COUNT)
      Atomics.wait(state, StateIndex.stepCount, lastStepCount);
    Atomics.wait(state, StateIndex.sleep, 0, TICK_INTERVAL_MS);
    const status = readStatus();
    if (!shouldReportStatus(status)) continue;
    reported = status;
    writeSync(2, `${WATCHDOG_STATUS_PREFIX}${JSON.stringify(status)}\n`);
  }
} finally {
  process.kill(process.pid, "SIGKILL");
}
