// Preloaded into a server by `connectWithTimeSkipping`. Each number that arrives on `SKIP_TIME_SOCKET` advances
// `performance.now` and the pending timeouts by that many milliseconds.
import { createServer } from "node:net";

const native = { setTimeout, clearTimeout, now: performance.now.bind(performance) };
/** Keyed by the handle that the caller has. A skip replaces `timeout`. */
const pendingTimers = new Map();
let skippedMs = 0;

performance.now = () => native.now() + skippedMs;

globalThis.setTimeout = (callback, delayMs = 0, ...args) => {
  const runCallback = () => {
    pendingTimers.delete(timeout);
    callback(...args);
  };
  const timeout = native.setTimeout(runCallback, delayMs);
  pendingTimers.set(timeout, { timeout, runCallback, dueAt: performance.now() + delayMs });
  return timeout;
};

globalThis.clearTimeout = (handle) => {
  native.clearTimeout(pendingTimers.get(handle)?.timeout ?? handle);
  pendingTimers.delete(handle);
};

function skipTime(ms) {
  skippedMs += ms;
  for (const timer of pendingTimers.values()) {
    // Unreferenced timeouts supervise processes and sockets, which stay in real time.
    if (!timer.timeout.hasRef()) continue;
    native.clearTimeout(timer.timeout);
    timer.timeout = native.setTimeout(timer.runCallback, Math.max(timer.dueAt - performance.now(), 0));
  }
}

createServer((socket) =>
  socket.once("data", (text) => {
    skipTime(Number(text));
    native.setTimeout(() => socket.end(), 1);
  }),
)
  .listen(process.env.SKIP_TIME_SOCKET)
  .unref();
