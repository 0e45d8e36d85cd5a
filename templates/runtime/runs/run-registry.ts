import { EventEmitter, once } from "node:events";
import { formatExcerpt } from "../core/errors.ts";
import type { Settings } from "../core/settings/settings.ts";
import { type ApprovableRun, type ApprovalResponse, applyApprovalDecision } from "./approval-requests.ts";
import { isFromThisReplica } from "./ids.ts";

/** A program's access to the API. Each level includes the previous one. */
const ACCESS_LEVELS = ["none", "read", "write"] as const;
export type AccessLevel = (typeof ACCESS_LEVELS)[number];

export interface RegisteredRun extends ApprovableRun {
  id: string;
  access: AccessLevel;
  /** Set while the program is paused and no call is waiting for it. */
  expiryTimer?: NodeJS.Timeout;
}

/** The programs that are running or paused. */
export class RunRegistry {
  readonly #settings: Settings;
  readonly #entries = new Map<string, RegisteredRun>();
  /** Emits the id of each removed run. */
  readonly #removals = new EventEmitter().setMaxListeners(0);

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  /** Returns the limit that another program of `caller` would exceed, if any, with its error message. */
  findReachedLimit(caller: string | undefined, { includePaused }: { includePaused: boolean }) {
    const { limits } = this.#settings;
    if (this.#entries.size < Math.min(limits.caller, limits.programs)) return undefined;
    const counted = [...this.#entries.values()].filter(({ expiryTimer }) => includePaused || !expiryTimer);
    const isCallerAtLimit = caller && counted.filter(({ run }) => run.caller === caller).length >= limits.caller;
    if (!isCallerAtLimit && counted.length < limits.programs) return undefined;
    const [limit, subject] = isCallerAtLimit
      ? (["caller", "You are"] as const)
      : (["programs", "The server is"] as const);
    const hint = "Nothing was run: try again when a program has ended.";
    return { limit, message: `${subject} at ${this.#settings.describeLimit(limit)}. ${hint}` };
  }

  registerRun(entry: RegisteredRun): RegisteredRun {
    this.#entries.set(entry.id, entry);
    return entry;
  }

  /** Removes a program that has ended, and retains a paused one until it expires. */
  releaseRun(entry: RegisteredRun): void {
    const removeEntry = (): void => {
      this.#entries.delete(entry.id);
      this.#removals.emit(entry.id);
    };
    const expireEntry = (): void => {
      removeEntry();
      applyApprovalDecision(entry, "expired");
      entry.run.stop("The pause expired.");
    };
    if (entry.run.isPaused) entry.expiryTimer = setTimeout(expireEntry, this.#settings.limits.pause).unref();
    else removeEntry();
  }

  /** Resolves when the currently registered programs have ended, regardless of any that start later. */
  async waitForCurrentRuns(): Promise<void> {
    for (const id of [...this.#entries.keys()]) if (this.#entries.has(id)) await once(this.#removals, id);
  }

  /** Throws unless `request` may resume the paused program `id`. */
  acquirePausedRun(id: string, request: { caller?: string; access: AccessLevel; dryRun?: boolean }): RegisteredRun {
    const entry = this.#entries.get(id);
    if (!entry || entry.run.caller !== request.caller) this.#throwNotFound(id, "is not among your paused programs");
    if (ACCESS_LEVELS.indexOf(request.access) < ACCESS_LEVELS.indexOf(entry.access)) {
      throw new Error(`${id} may do more than this tool allows. Resume it with the tool that started it.`);
    }
    if (request.dryRun && !entry.run.program.dryRun) throw new Error(`${id} is not a dry run, and cannot become one.`);
    this.#cancelExpiry(entry);
    // Resuming approves nothing, so a program that awaits approval requests it again.
    entry.approvalRequest = undefined;
    return entry;
  }

  /** Throws unless `response` matches a pending approval request of `caller`. */
  acquireRunForApproval({ requestId, channel, summary }: ApprovalResponse, caller: string | undefined): RegisteredRun {
    const entry = this.#entries.values().find(({ approvalRequest }) => approvalRequest?.id === requestId);
    if (!entry?.approvalRequest || entry.run.caller !== caller) {
      this.#throwNotFound(requestId, "is not among your pending approval requests, so nothing was approved");
    }
    const expected = entry.approvalRequest;
    if (expected.channel.type !== channel.type || expected.channel.callHash !== channel.callHash) {
      throw new Error("This approval response belongs to another call. Nothing was approved.");
    }
    if (channel.type === "tool" && summary !== expected.summary) {
      throw new Error(`Nothing was approved, because summary must be exactly: ${JSON.stringify(expected.summary)}`);
    }
    this.#cancelExpiry(entry);
    return entry;
  }

  #cancelExpiry(entry: RegisteredRun): void {
    if (!entry.expiryTimer) throw new Error(`${entry.id} is running already, in an earlier call.`);
    clearTimeout(entry.expiryTimer);
    entry.expiryTimer = undefined;
  }

  #throwNotFound(id: string, problem: string): never {
    const cause = isFromThisReplica(id)
      ? `It has been used, or has expired at ${this.#settings.describeLimit("pause")}`
      : "It may be from another replica of this server, or from before a restart";
    const hint = "Check what the program has done before you run it again.";
    throw new Error(`${formatExcerpt(id, 64)} ${problem}. ${cause}. ${hint}`);
  }
}
