import { addAbortListener } from "node:events";
import { UNNAMED_API } from "../core/catalog/qualified-names.ts";
import type { Settings } from "../core/settings/settings.ts";
import { MB } from "../core/utils/bytes.ts";
import type { PackageGateway } from "../gateway/package-gateway.ts";
import type { PackageSessionOptions, Session } from "../gateway/session/options.ts";
import { DRY_RUN_REASON } from "../gateway/session/write-record.ts";
import type { WorkerPool } from "../sandbox/pool/worker-pool.ts";
import { ApprovalInterceptor } from "./approval/approval-interceptor.ts";
import { type ConfirmRule, readConfirmRule } from "./approval/confirm-rule.ts";
import { DryRunInterceptor } from "./approval/dry-run.ts";
import {
  type ApprovalChannel,
  type ApprovalRequest,
  type ApprovalResponse,
  applyApprovalDecision,
  CANCELLED_MESSAGE,
  formatApprovalRequiredMessage,
  proposeWrites,
} from "./approval-requests.ts";
import { formatToolResult, type ResultFormatOptions, type ToolResult } from "./format-result.ts";
import { formatResumeProgram, generateId, parseResumeId } from "./ids.ts";
import { JournalQuota } from "./journal-quota.ts";
import { createFailureOutcome, type RunOutcome } from "./outcome.ts";
import { type ProgramDefinition, ProgramRun } from "./program-run.ts";
import { type AccessLevel, type RegisteredRun, RunRegistry } from "./run-registry.ts";
import { SavedResultStore } from "./saved-results.ts";

export type Caller = Pick<PackageSessionOptions, "caller" | "credentials">;

/** The options of one tool call or shell command. */
export interface CallOptions extends Caller {
  signal?: AbortSignal;
  /** Called each second while the program is queued or running. */
  onProgress?: (seconds: number, message: string) => void;
  /** Without it, a write that needs approval stops the program. */
  approvalChannel?: ApprovalChannel;
}

type RunRequest = CallOptions & { code: string; access: AccessLevel; dryRun?: boolean };

export interface RunReply extends ToolResult {
  /** The binary result of a shell command. */
  bytes?: Uint8Array;
  /** Whether any write is not known to be done, other than those that a dry run withheld. */
  hasUnfinishedWrites?: boolean;
  approvalRequest?: ApprovalRequest;
}

export interface ServerServices {
  settings: Settings;
  pool: WorkerPool;
  gateway: PackageGateway;
}

const READ_TOOL_REASON = "This tool only reads. Run the program with the execute tool.";

function formatProgress(session: Session | undefined): string {
  const requests = `Requests made: ${session?.completedCallCount ?? 0}`;
  const fileBytes = session?.transferredFileBytes;
  return fileBytes ? `${requests}. Files moved: ${(fileBytes / MB).toFixed(1)} MB` : requests;
}

/** Runs programs from request to reply, for every transport. */
export class ProgramRunner {
  readonly registry: RunRegistry;
  /** The services that new programs use. Change them with `replaceServices`. */
  services: ServerServices;
  #confirmRule: ConfirmRule | undefined;
  /** A shell command exits after one program, so it can neither save a result nor pause. */
  readonly #isShell: boolean;
  readonly #journalQuota: JournalQuota;
  readonly #savedResults: SavedResultStore;

  /** Throws a `SettingError` if `CONFIRM` is invalid. */
  constructor(services: ServerServices, mode: "server" | "shell" = "server") {
    this.services = services;
    this.registry = new RunRegistry(services.settings);
    this.#confirmRule = readConfirmRule(services.gateway);
    this.#isShell = mode === "shell";
    this.#journalQuota = new JournalQuota(services.settings);
    this.#savedResults = new SavedResultStore(services.settings);
  }

  get gateway(): PackageGateway {
    return this.services.gateway;
  }

  get requiresApproval(): boolean {
    return this.#confirmRule !== undefined;
  }

  /** Resolves when the programs that use the previous services have ended. Throws if `CONFIRM` is now invalid. */
  replaceServices(services: ServerServices): Promise<void> {
    this.#confirmRule = readConfirmRule(services.gateway);
    this.services = services;
    return this.registry.waitForCurrentRuns();
  }

  async runProgram(request: RunRequest): Promise<RunReply> {
    try {
      const id = parseResumeId(request.code);
      return this.#continueRun(id ? this.registry.acquirePausedRun(id, request) : this.#createRun(request), request);
    } catch (error) {
      return this.#buildErrorReply(error, request);
    }
  }

  /** Resumes or stops the program that `response` refers to. */
  async handleApproval(response: ApprovalResponse, options: CallOptions): Promise<RunReply> {
    const { decision, remainingTimeMs } = response;
    let entry: RegisteredRun;
    try {
      entry = this.registry.acquireRunForApproval(response, options.caller);
    } catch (error) {
      return this.#buildErrorReply(error, options);
    }
    applyApprovalDecision(entry, decision);
    if (decision !== "approved" || remainingTimeMs !== 0) return this.#continueRun(entry, options, remainingTimeMs);
    // This call may have timed out in the host, so the writes are deferred to a new call.
    const text = `A person approved the writes, and none has been sent yet. To make them, run: ${formatResumeProgram(entry.id)}`;
    return this.#finishCall(entry, createFailureOutcome(text));
  }

  #createRun({ code, access, dryRun, caller, credentials }: RunRequest): RegisteredRun {
    const { settings, pool, gateway } = this.services;
    if (code.length > settings.limits.code) {
      throw new Error(`The code has ${code.length} characters, which exceeds ${settings.describeLimit("code")}.`);
    }
    const reached = this.registry.findReachedLimit(caller, { includePaused: true });
    if (reached) throw new Error(reached.message);
    const id = generateId("p");
    const savedResults = this.#savedResults.loadReferencedResults(code, caller);
    const maxSavedBytes = this.#isShell ? 0 : this.#savedResults.capacityBytes;
    const options = { maxOutputLength: settings.limits.result, maxSavedBytes, rawBytes: this.#isShell };
    const program: ProgramDefinition = { code, caller, savedResults, options };
    if (!this.#isShell) {
      program.resumeHint = `Requests in flight will finish, and no new one is sent. To continue, run: ${formatResumeProgram(id)}`;
    }
    if (access !== "none") {
      const readOnlyReason = access === "read" ? READ_TOOL_REASON : undefined;
      program.openSession = (base) => gateway.createSession({ ...base, readOnlyReason, caller, credentials });
    }
    if (access === "write" && dryRun) program.dryRun = new DryRunInterceptor();
    else if (access === "write" && this.#confirmRule) program.approvals = new ApprovalInterceptor(this.#confirmRule);

    const run = new ProgramRun(program, { settings, pool, journalQuota: this.#journalQuota });
    return this.registry.registerRun({ id, access, gateway, run });
  }

  /** Runs a program for the duration of one call, with that call's progress reporting and cancellation. */
  async #continueRun(entry: RegisteredRun, options: CallOptions, timeoutMs?: number): Promise<RunReply> {
    const { run } = entry;
    const { signal, onProgress } = options;
    let seconds = 0;
    using _interval = onProgress && setInterval(() => onProgress(++seconds, formatProgress(run.session)), 1_000);
    using _listener = signal && addAbortListener(signal, () => run.stop(CANCELLED_MESSAGE));
    // For an aborted signal the listener runs in a microtask, after approved writes could have been sent.
    if (signal?.aborted) run.stop(CANCELLED_MESSAGE);

    const outcome = await run.startOrResume(timeoutMs);
    return this.#finishCall(
      entry,
      outcome.awaitsApproval ? await this.#requestApproval(entry, outcome, options) : outcome,
    );
  }

  /** Attaches an approval request to `entry`, or stops its program if the call has no approval channel. */
  async #requestApproval(entry: RegisteredRun, paused: RunOutcome, options: CallOptions): Promise<RunOutcome> {
    const { run, gateway } = entry;
    const proposal = await proposeWrites(entry, options.signal);
    const { logs, notes } = paused;
    if (options.approvalChannel && !run.hasEnded) {
      entry.approvalRequest = { ...proposal, id: generateId("q"), channel: options.approvalChannel, logs, notes };
      return { ...paused, text: formatApprovalRequiredMessage(entry.approvalRequest) };
    }
    const api = run.program.approvals?.pendingWrites[0]?.call.api ?? UNNAMED_API;
    const setting = gateway.settings.getApiSettings(api).getVariableName("CONFIRM");
    run.stop(`${setting} needs a person's approval, and no approval prompt is available here.\n${proposal.summary}`);
    run.output.requeueOutput(paused);
    return run.startOrResume();
  }

  #finishCall(entry: RegisteredRun, outcome: RunOutcome): RunReply {
    const { run, approvalRequest } = entry;
    this.registry.releaseRun(entry);
    // A paused program's queued writes have been neither sent nor abandoned, so they are not reported.
    const writes = run.session?.writes.filter((write) => !run.isPaused || write.outcome !== "unsent" || write.reason);
    const unusedApprovals = run.hasEnded ? run.program.approvals?.listUnusedApprovals() : undefined;
    const options = { ...this.#createFormatOptions(run.caller), dryRun: run.program.dryRun, unusedApprovals };
    const bytes = this.#isShell ? outcome.bytes : undefined;
    const hasUnfinishedWrites = writes?.some((write) => write.outcome !== "done" && write.reason !== DRY_RUN_REASON);
    return { ...formatToolResult(outcome, writes ?? [], options), approvalRequest, bytes, hasUnfinishedWrites };
  }

  #buildErrorReply(error: unknown, { caller }: Caller): RunReply {
    return formatToolResult(createFailureOutcome((error as Error).message), [], this.#createFormatOptions(caller));
  }

  #createFormatOptions(caller: string | undefined): ResultFormatOptions {
    const { settings } = this.services;
    const saveOverflow = (json: string | undefined): string => {
      if (this.#isShell) return `Return less, or raise ${settings.describeLimit("result")}.`;
      const id = json === undefined ? undefined : this.#savedResults.saveResult(json, caller);
      if (id === undefined) return `It exceeds ${settings.describeLimit("saved")}, so it was not saved. Return less.`;
      return `In your next program, saved("${id}") returns all of it with no new request.`;
    };
    return { maxLength: settings.limits.result, saveOverflow };
  }
}
