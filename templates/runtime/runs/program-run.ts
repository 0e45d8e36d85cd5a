import { randomBytes } from "node:crypto";
import type { Settings } from "../core/settings/settings.ts";
import type { Session, SessionOptions } from "../gateway/session/options.ts";
import { type PoolTask, PROCESS_KILLED_MESSAGE, type SendToProgram } from "../sandbox/pool/assignment.ts";
import type { WorkerPool } from "../sandbox/pool/worker-pool.ts";
import type { FrameBody } from "../sandbox/protocol/frames.ts";
import {
  formatLimitExceeded,
  type MessageFromProgram,
  type ProgramEvent,
  type ProgramOptions,
  requireTextBody,
} from "../sandbox/protocol/messages.ts";
import { ActionExecutor, REPLAY_DIVERGED_MESSAGE } from "./action-executor.ts";
import type { ApprovalInterceptor } from "./approval/approval-interceptor.ts";
import type { DryRunInterceptor, JournalPosition } from "./approval/dry-run.ts";
import { Journal, type PreviewSchedule } from "./journal.ts";
import { type JournalQuota, JournalUsage } from "./journal-quota.ts";
import { OutputCollector, type RunOutcome } from "./outcome.ts";
import { PausableTimer, ResettableLatch } from "./synchronization.ts";
import { VirtualClock } from "./virtual-clock.ts";

export interface ProgramDefinition {
  code: string;
  caller: string | undefined;
  /** Each saved result that `code` references, as JSON or as the reason that it is unavailable. */
  savedResults: [id: string, json: string | Error][];
  options: Omit<ProgramOptions, "api" | "seed" | "reportsWaiting">;
  /** Undefined for a program without API access. */
  openSession?: (options: SessionOptions) => Session;
  /** Tells the model how to resume after a pause. Without it, the program is stopped instead of paused. */
  resumeHint?: string;
  /** `dryRun` and `approvals` are mutually exclusive. */
  dryRun?: DryRunInterceptor;
  approvals?: ApprovalInterceptor;
}

type RunServices = { settings: Settings; pool: WorkerPool; journalQuota: JournalQuota };

/** The queue timeout exceeds the execution timeout by this, so that a short limit still lets a program start. */
const QUEUE_GRACE_MS = 10_000;
/** A program that is executing at the time limit gets this long to reach its next `await`. */
const STEP_GRACE_MS = 400;
const GRACE_POLL_MS = 25;
/** A blocked write waits this long for the calls in flight. After that, approval is requested without a preview. */
const IN_FLIGHT_TIMEOUT_MS = 5_000;
/** After this many unexplained crashes without progress a program gets a dedicated worker. Twice as many stop it. */
const CRASH_ISOLATION_THRESHOLD = 3;

/** The server-side state of one program. It owns the clock, and outlives the worker processes that run the program. */
export class ProgramRun implements PoolTask {
  readonly program: ProgramDefinition;
  readonly output: OutputCollector;
  readonly caller: string | undefined;
  readonly session: Session | undefined;
  readonly isHighPriority: boolean;
  isPaused = false;
  remainingTimeAtPauseMs = 0;

  readonly #services: RunServices;
  readonly #seed: string;
  readonly #journal: Journal;
  readonly #clock: VirtualClock;
  readonly #journalUsage: JournalUsage;
  readonly #actions: ActionExecutor;
  readonly #abortController = new AbortController();
  /** Closed while the program is paused. It blocks events and requests. */
  readonly #pauseLatch = new ResettableLatch();
  /** `executionTimeout` runs while the program is assigned to a worker; `queueTimeout` runs while it is queued. */
  readonly #executionTimeout = new PausableTimer(() => this.#onExecutionTimeout(STEP_GRACE_MS));
  readonly #queueTimeout = new PausableTimer(() => this.#pauseOrStop("processes"));
  /** Runs while a blocked write waits for the calls in flight, one of which may be waiting for that write. */
  readonly #inFlightTimeout: PausableTimer = new PausableTimer(() => {
    this.#inFlightTimeout.reset(0);
    this.#pauseForApproval();
  });
  #graceTimer: NodeJS.Timeout | undefined;
  #sendToProgram: SendToProgram | undefined;
  /** The messages from `start` onwards: those sent to the current worker, and those that it has reported as handled. */
  #messageCounts = { sent: 0, handled: 0 };
  #unexplainedCrashCount = 0;
  #finalOutcome: Partial<RunOutcome> | undefined;
  /** Resolves when the ended program's in-flight requests have finished. */
  #drainPromise: Promise<unknown> | undefined;
  #resolveOutcome: ((outcome: RunOutcome) => void) | undefined;

  /** With `original`, this run continues from that run's current state. */
  constructor(program: ProgramDefinition, services: RunServices, original?: ProgramRun) {
    const { dryRun, approvals } = program;
    this.caller = program.caller;
    this.isHighPriority = program.openSession === undefined;
    this.program = program;
    this.#services = services;
    this.#seed = original ? original.#seed : randomBytes(32).toString("hex");
    this.#journal = original ? original.#journal.cloneForPreview() : new Journal();
    this.#clock = new VirtualClock(original ? original.#clock : undefined);
    this.#journalUsage = new JournalUsage(this, this.#journal, services.journalQuota, services.pool);
    this.output = new OutputCollector(program.options.maxOutputLength);
    this.session = program.openSession?.({
      signal: this.#abortController.signal,
      interceptor: dryRun ?? approvals,
      original: original?.session,
      getDeadline: () => performance.now() + this.#executionTimeout.remainingMs,
      waitWhilePaused: () => this.#pauseLatch.pendingOpen,
      onReceived: (bytes) => {
        this.#journalUsage.addBytes(bytes);
        return this.#journalUsage.downloadLatch.pendingOpen;
      },
    });
    this.#actions = new ActionExecutor(this.session, this.#journal, this.#clock, services.settings, {
      onActionRecorded: (bytes) => {
        this.#unexplainedCrashCount = 0;
        this.#journalUsage.addBytes(bytes);
      },
      onEvent: (event, body) => this.#enqueueEvent(event, body),
      stop: (reason) => this.stop(reason),
    });
    if (dryRun) {
      dryRun.onLoopDetected = (reason) => this.stop(reason);
      dryRun.getJournalPosition = () => this.#journal.position;
    }
    if (approvals) {
      this.#inFlightTimeout.reset(IN_FLIGHT_TIMEOUT_MS);
      approvals.onWritePending = () => {
        this.#clock.pause();
        this.#pauseForApproval();
      };
    }
    if (!original) return;
    this.#clock.pause();
    this.#actions.adoptPendingActions(original.#actions);
  }

  get hasEnded(): boolean {
    return this.#finalOutcome !== undefined;
  }

  /** Whether the program has handled all its events, so that every action it can take without another is known. */
  get #isWaiting(): boolean {
    return this.#sendToProgram !== undefined && this.#messageCounts.handled === this.#messageCounts.sent;
  }

  get #hasCallsInFlight(): boolean {
    return this.#actions.pendingCallCount > (this.program.approvals?.pendingWrites.length ?? 0);
  }

  /** Resolves when the program has ended or paused. */
  startOrResume(timeoutMs = this.#services.settings.limits.time): Promise<RunOutcome> {
    const { promise: outcome, resolve } = Promise.withResolvers<RunOutcome>();
    this.#resolveOutcome = resolve;
    this.isPaused = false;
    this.#executionTimeout.reset(timeoutMs);
    this.#queueTimeout.reset(timeoutMs + QUEUE_GRACE_MS);
    this.#pauseLatch.open();
    if (this.#finalOutcome) {
      void this.#reportAfterDrain();
      return outcome;
    }
    if (this.#journalUsage.bytes === 0) {
      const texts = [this.program.code, ...this.program.savedResults.map(([, json]) => json)];
      this.#journalUsage.addBytes(texts.reduce((sum, text) => sum + (typeof text === "string" ? text.length : 0), 0));
    }
    this.#services.pool.addTask(this);
    // A program that kept its worker during the pause gets no `onAssigned` call.
    if (this.#sendToProgram) this.#journalUsage.downloadLatch.open();
    this.#deliverEvents();
    this.#updateTimeouts();
    this.#pauseForApproval();
    return outcome;
  }

  /** Returns a dry run that continues from this program's state, unless that state cannot be reproduced. */
  cloneAsDryRun(dryRun: DryRunInterceptor): ProgramRun | undefined {
    if (!this.#journal.isComplete || this.#hasCallsInFlight) return undefined;
    const options = { ...this.program.options, maxSavedBytes: 0 };
    const program = { ...this.program, options, dryRun, approvals: undefined, resumeHint: undefined };
    return new ProgramRun(program, this.#services, this);
  }

  getSchedule(position: JournalPosition): PreviewSchedule {
    return this.#journal.getSchedule(position);
  }

  /** Applies the preview's clock readings and event order to this paused run. */
  applySchedule(schedule: PreviewSchedule): void {
    if (!this.#journal.applySchedule(schedule)) return;
    this.#sendToProgram = undefined;
    this.#journal.resetForReplay();
    this.#services.pool.removeTask(this, false);
  }

  stop(reason: string): void {
    this.#abortController.abort();
    this.#finishRun({ ok: false, text: reason }, false);
  }

  onAssigned(send: SendToProgram): void {
    const { code, savedResults, dryRun, approvals } = this.program;
    this.#sendToProgram = send;
    this.#messageCounts = { sent: 1, handled: 0 };
    this.#journal.resetForReplay();
    this.output.resetForReplay();
    this.#actions.resetForReplay();
    for (const [id, json] of savedResults) {
      if (typeof json === "string") send({ type: "savedResult", id }, json);
      else send({ type: "savedResultError", id, reason: json.message });
    }
    const reportsWaiting = (dryRun ?? approvals) !== undefined;
    const options = { ...this.program.options, api: this.session !== undefined, seed: this.#seed, reportsWaiting };
    send({ type: "start", options, clock: this.#journal.listClockReadings(), ...this.#clock.offset }, code);
    this.#deliverEvents();
    this.#journalUsage.downloadLatch.open();
    this.#updateTimeouts();
  }

  onUnassigned(isUnexplained: boolean): void {
    this.#sendToProgram = undefined;
    this.#clock.pause();
    if (isUnexplained) this.#unexplainedCrashCount++;
    if (!this.#journal.isComplete || this.#unexplainedCrashCount >= CRASH_ISOLATION_THRESHOLD * 2)
      this.stop(PROCESS_KILLED_MESSAGE);
    else if (this.#unexplainedCrashCount >= CRASH_ISOLATION_THRESHOLD) this.#services.pool.requestDedicatedWorker(this);
    this.#updateTimeouts();
  }

  handleMessage(message: MessageFromProgram, body: FrameBody): void {
    if (message.type === "call" || message.type === "timers") {
      const wasReplaying = this.#journal.isReplaying;
      this.#actions.executeAction(message, body);
      if (wasReplaying && !this.#finalOutcome) this.#deliverEvents();
    } else if (message.type === "bytes") this.#actions.addAttachment(body);
    else if (message.type === "waiting") this.#onWaiting(message.messageCount);
    else if (message.type !== "done") this.output.handleMessage(message.type, body);
    else if (message.ok === true && this.#journal.isReplaying)
      this.#finishRun({ ok: false, text: REPLAY_DIVERGED_MESSAGE }, true);
    else {
      const result = typeof body === "string" ? { text: body } : { text: `[${body.length} bytes]`, bytes: body };
      const truncationNote = message.truncationNote === undefined ? undefined : requireTextBody(message.truncationNote);
      const droppedLogs = Number(message.droppedLogs) || 0;
      this.#finishRun({ ...result, ok: message.ok === true, truncationNote, droppedLogs }, true);
    }
  }

  #onWaiting(messageCount: number): void {
    this.#messageCounts.handled = messageCount;
    // A dry run need not wait for the effect of a mocked write.
    if (this.#isWaiting && this.#actions.pendingCallCount === 0 && this.program.dryRun?.isLastReplyMocked)
      this.#clock.skipToNextTimer();
    this.#pauseForApproval();
  }

  #updateTimeouts(): void {
    if (this.isPaused || this.#finalOutcome) return;
    (this.#sendToProgram ? this.#queueTimeout : this.#executionTimeout).pause();
    (this.#sendToProgram ? this.#executionTimeout : this.#queueTimeout).start();
  }

  #enqueueEvent(event: ProgramEvent, body?: FrameBody): void {
    if (this.#finalOutcome) return;
    this.#journal.addEvent({ ...event, arrivedAt: this.#clock.getTime() }, body);
    this.#deliverEvents();
    this.#pauseForApproval();
  }

  /** The virtual clock is paused whenever events are withheld, so no timer becomes due during that time. */
  #deliverEvents(): void {
    if (!this.#sendToProgram || this.#pauseLatch.pendingOpen || this.program.approvals?.pendingWrites.length) return;
    if (!this.#journal.isReplaying) this.#clock.resume();
    for (const { event, body } of this.#journal.takeEvents()) {
      this.#messageCounts.sent++;
      this.#sendToProgram({ ...event, ...this.#clock.offset }, body);
    }
  }

  /** Once a write is blocked, the program gets no more events. It pauses when it is waiting only for blocked writes. */
  #pauseForApproval(): void {
    const { approvals } = this.program;
    if (!approvals?.pendingWrites.length || this.isPaused || !this.#isWaiting) return;
    if (this.#hasCallsInFlight && !approvals.hasPendingRedirect && this.#inFlightTimeout.remainingMs > 0) {
      this.#inFlightTimeout.start();
      return;
    }
    this.#inFlightTimeout.reset(IN_FLIGHT_TIMEOUT_MS);
    this.#pause({ awaitsApproval: true });
  }

  /** Pauses a program that is awaiting an event, and stops one that is computing. */
  #onExecutionTimeout(graceMs: number): void {
    const { pool, settings } = this.#services;
    const timeoutMessage = formatLimitExceeded(settings.describeLimit("time"));
    if (this.#finalOutcome || !this.program.resumeHint) {
      this.stop(timeoutMessage);
      return;
    }
    this.#pauseLatch.close();
    this.#clock.pause();
    const expectsEvents =
      this.#actions.hasPendingActions || this.#journal.hasUndeliveredEvents || this.#journal.isReplaying;
    if (!this.#sendToProgram || (expectsEvents && !pool.isExecuting(this))) this.#pauseOrStop("time");
    else if (graceMs <= 0) this.stop(timeoutMessage);
    else this.#graceTimer = setTimeout(() => this.#onExecutionTimeout(graceMs - GRACE_POLL_MS), GRACE_POLL_MS);
  }

  #pauseOrStop(limit: "time" | "processes"): void {
    const { settings } = this.#services;
    const { resumeHint } = this.program;
    const reached = settings.describeLimit(limit);
    const message = formatLimitExceeded(reached);
    if (!resumeHint) this.stop(message);
    else if (this.#journal.isComplete) this.#pause({ text: `The program is paused at ${reached}. ${resumeHint}` });
    else this.stop(`${message} It could not pause, because it exceeds ${settings.describeLimit("journals")}.`);
  }

  #pause(fields: Partial<RunOutcome>): void {
    const { pool, settings } = this.#services;
    this.isPaused = true;
    this.#pauseLatch.close();
    this.#clock.pause();
    this.#pauseTimeouts();
    this.remainingTimeAtPauseMs = this.#executionTimeout.remainingMs;
    // In-flight requests use this timeout to decide whether a retry fits.
    this.#executionTimeout.reset(settings.limits.time);
    pool.onTaskPaused(this);
    this.#reportOutcome(fields);
  }

  #pauseTimeouts(): void {
    this.#executionTimeout.pause();
    this.#queueTimeout.pause();
    this.#inFlightTimeout.pause();
    clearTimeout(this.#graceTimer);
  }

  /** `hasCompleted` means that the program ended by itself. Its in-flight requests then get its remaining time. */
  #finishRun(fields: Partial<RunOutcome>, hasCompleted: boolean): void {
    if (this.#finalOutcome) return;
    this.#finalOutcome = fields;
    this.#sendToProgram = undefined;
    this.#pauseTimeouts();
    this.#clock.clearTimers();
    this.#journalUsage.discardJournal();
    this.program.approvals?.rejectPendingWrites();
    this.#drainPromise = this.session?.drain();
    this.#pauseLatch.open();
    this.#services.pool.removeTask(this, hasCompleted);
    if (!this.isPaused) void this.#reportAfterDrain();
  }

  async #reportAfterDrain(): Promise<void> {
    if (this.#actions.hasPendingActions) this.#executionTimeout.start();
    await this.#drainPromise;
    this.#executionTimeout.pause();
    this.#reportOutcome(this.#finalOutcome as Partial<RunOutcome>);
  }

  #reportOutcome(fields: Partial<RunOutcome>): void {
    this.#resolveOutcome?.(this.output.buildOutcome(fields));
    this.#resolveOutcome = undefined;
  }
}
