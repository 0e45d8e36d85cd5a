// Graceful shutdown. A proxy can safely resend a request only if its connection was refused, so every accepted
// connection is served.
import type { Server } from "node:http";
import { Server as NetServer } from "node:net";
import { setTimeout as delay, setImmediate } from "node:timers/promises";
import { promisify } from "node:util";

/** How long an open connection may still deliver a request. */
const DRAIN_IDLE_TIMEOUT_MS = 1_000;
const DRAIN_POLL_INTERVAL_MS = 25;
const MAX_EVENT_LOOP_ITERATION_COUNT = 5_000;

/**
 * Closing the socket resets connections that the kernel has accepted and Node has not. Node accepts one per event loop
 * iteration, so this waits for an iteration with none. Defer new requests meanwhile, or a busy server never has one.
 */
export async function stopListening(server: Server): Promise<void> {
  let accepted = true;
  server.on("connection", () => {
    accepted = true;
  });
  await setImmediate();
  for (let iteration = 0; accepted && iteration < MAX_EVENT_LOOP_ITERATION_COUNT; iteration++) {
    accepted = false;
    await setImmediate();
  }
  // `http.Server.close` would also drop open connections whose request is still in transit.
  NetServer.prototype.close.call(server);
}

export async function drainConnections(server: Server, isBusy: () => boolean): Promise<void> {
  const countConnections = promisify(server.getConnections.bind(server));
  for (let idleMs = 0; idleMs < DRAIN_IDLE_TIMEOUT_MS && (await countConnections()) > 0;) {
    await delay(DRAIN_POLL_INTERVAL_MS);
    idleMs = isBusy() ? 0 : idleMs + DRAIN_POLL_INTERVAL_MS;
  }
  server.closeAllConnections();
}
