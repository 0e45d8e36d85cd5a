import { type ChildProcess, spawn } from "node:child_process";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { SettingError, type Settings } from "../../core/settings/settings.ts";
import { MB } from "../../core/utils/bytes.ts";
import { createFrameReader, encodeFrame, type FrameBody } from "../protocol/frames.ts";
import {
  type EngineName,
  MESSAGES_FD,
  type MessageFromWorker,
  type MessageToWorker,
  WATCHDOG_STATUS_PREFIX,
  type WatchdogStatus,
} from "../protocol/messages.ts";
import { getMaxFrameBytes, type LaunchConfig } from "./launch.ts";

/** `terminated` means that the pool ended the process, and `malformed` that it violated the protocol. */
export type ExitCause = "terminated" | "memory" | "malformed" | "unknown";

export interface ProcessEvents {
  /** Throws on an invalid message, which terminates the process. */
  onMessage(message: MessageFromWorker, body: FrameBody): void;
  onStatusChanged(): void;
  onExit(cause: ExitCause): void;
}

/** V8 and isolated-vm print one of these when they abort on running out of memory. */
const OUT_OF_MEMORY_PATTERN = /out of memory|invalid (table )?size|allocation failed|is_heap_oom|invalid array length/i;
const STARTUP_TIMEOUT_MS = 30_000;
const STARTUP_TIMEOUT_MESSAGE = `timed out after ${STARTUP_TIMEOUT_MS} ms`;
const MAX_STDERR_LENGTH = 2_000;
/** A frame's head contains the clock readings, of which there may be one per millisecond. */
const MAX_FRAME_HEAD_BYTES = 8 * MB;

/** The server's handle to one sandbox process. No output of the process can make it throw. */
export class SandboxProcess {
  readonly #startup = Promise.withResolvers<EngineName>();
  readonly ready = this.#startup.promise;
  engine: EngineName | undefined;
  /** Whether it received SIGKILL from another process than this server. */
  wasKilled = false;
  status: WatchdogStatus = { assignmentId: 0, isBlocked: false, mb: 0 };

  readonly #child: ChildProcess;
  readonly #settings: Settings;
  readonly #events: ProcessEvents;
  readonly #startTimer: NodeJS.Timeout;
  #isAlive = true;
  #partialLine = "";
  #stderrText = "";

  constructor({ args, env, descriptors }: LaunchConfig, settings: Settings, events: ProcessEvents) {
    this.#settings = settings;
    this.#events = events;
    this.#startTimer = setTimeout(() => this.#failStartup(STARTUP_TIMEOUT_MESSAGE), STARTUP_TIMEOUT_MS).unref();
    this.#child = spawn(process.execPath, args, {
      env,
      stdio: ["pipe", "ignore", "pipe", "pipe", ...descriptors],
      windowsHide: true,
    });

    const readChunk = createFrameReader(
      (head, body) => this.#handleMessage(head as MessageFromWorker, body),
      getMaxFrameBytes(settings) + MAX_FRAME_HEAD_BYTES,
    );
    this.#child.on("error", (error) => this.#failStartup(error.message));
    this.#child.on("close", (_code, signal) => {
      this.wasKilled = this.#isAlive && signal === "SIGKILL";
      this.terminate("unknown");
    });
    // If file descriptors are exhausted, the streams are missing and the "error" event follows.
    this.#child.stdin?.on("error", () => {});
    this.#child.stderr?.setEncoding("utf8").on("data", (text: string) => this.#readStderr(text));
    this.#child.stdio?.[MESSAGES_FD]?.on("data", (chunk: Buffer) => {
      try {
        if (this.#isAlive) readChunk(chunk);
      } catch {
        this.terminate("malformed");
      }
    });
  }

  get isReady(): boolean {
    return this.engine !== undefined;
  }

  sendMessage(message: MessageToWorker, body?: FrameBody): void {
    if (this.#isAlive) this.#child.stdin?.write(encodeFrame(message, body));
  }

  terminate(cause: ExitCause = "terminated"): void {
    if (!this.#isAlive) return;
    this.#isAlive = false;
    clearTimeout(this.#startTimer);
    this.#child.kill("SIGKILL");
    this.#startup.reject(new Error(`The sandbox could not start: ${this.#stderrText.trim() || "its process ended"}`));
    this.#events.onExit(cause);
  }

  #failStartup(reason: string): void {
    this.#stderrText = reason;
    this.terminate("unknown");
  }

  #handleMessage(message: MessageFromWorker, body: FrameBody): void {
    if (!this.#isAlive) return;
    if (this.isReady) {
      this.#events.onMessage(message, body);
      return;
    }
    clearTimeout(this.#startTimer);
    if (message.type === "ready") {
      this.engine = message.engine;
      this.#startup.resolve(message.engine);
      return;
    }
    const requestedEngine = this.#settings.getString("SANDBOX");
    const subject = requestedEngine
      ? `${this.#settings.getVariableName("SANDBOX")} is ${requestedEngine}, which`
      : "The sandbox engine";
    this.#startup.reject(new SettingError(`${subject} cannot be loaded: ${String(body).split("\n")[0]}`));
    this.terminate("unknown");
  }

  #readStderr(text: string): void {
    const lines = (this.#partialLine + text).split("\n");
    this.#partialLine = (lines.pop() as string).slice(-MAX_STDERR_LENGTH);
    for (const line of lines) {
      if (!this.#isAlive) return;
      if (line.startsWith(WATCHDOG_STATUS_PREFIX)) this.#readStatus(line.slice(WATCHDOG_STATUS_PREFIX.length));
      else if (OUT_OF_MEMORY_PATTERN.test(line)) this.terminate("memory");
      else this.#stderrText = `${this.#stderrText}${line}\n`.slice(-MAX_STDERR_LENGTH);
    }
  }

  #readStatus(json: string): void {
    try {
      const { assignmentId, isBlocked, mb } = JSON.parse(json);
      this.status = { assignmentId: Number(assignmentId), isBlocked: isBlocked === true, mb: Number(mb) || 0 };
    } catch {
      // An engine that is aborting may write into the middle of the line.
      return;
    }
    if (this.status.mb > this.#settings.limits.memory) this.terminate("memory");
    else this.#events.onStatusChanged();
  }
}

/** V8 does not collect garbage in a process that allocates nothing, so an idle server triggers a collection. */
export function collectGarbage(): void {
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")({ type: "major", execution: "sync", flavor: "last-resort" });
}
