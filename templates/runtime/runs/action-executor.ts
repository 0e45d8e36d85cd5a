import type { Settings } from "../core/settings/settings.ts";
import { MB } from "../core/utils/bytes.ts";
import type { Session } from "../gateway/session/options.ts";
import { decodeCall } from "../sandbox/protocol/call-codec.ts";
import type { FrameBody } from "../sandbox/protocol/frames.ts";
import {
  assertValidMessage,
  formatLimitExceeded,
  MAX_TIMER_COUNT,
  type ProgramAction,
  type ProgramEvent,
  requireBinaryBody,
  requireNumberPairs,
  requireTextBody,
} from "../sandbox/protocol/messages.ts";
import { computeActionFingerprint, type Journal } from "./journal.ts";
import type { VirtualClock } from "./virtual-clock.ts";

export interface ActionListener {
  /** Called for an action that is not a replay. `bytes` estimates its size in the journal. */
  onActionRecorded(bytes: number): void;
  onEvent(event: ProgramEvent, body?: FrameBody): void;
  stop(reason: string): void;
}

/** The approximate memory use of a call with its reply's headers, and of a timer, excluding bodies. */
const CALL_OVERHEAD_BYTES = 1_024;
const TIMER_OVERHEAD_BYTES = 128;
const CLOCK_READING_BYTES = 64;

export const REPLAY_DIVERGED_MESSAGE =
  "The program had to be run again from its recorded replies, and then did something else, so it was stopped.";

/** Executes a program's calls and timers, each exactly once however often the program is replayed. */
export class ActionExecutor {
  readonly #session: Session | undefined;
  readonly #journal: Journal;
  readonly #settings: Settings;
  readonly #listener: ActionListener;
  readonly #clock: VirtualClock;
  readonly #pendingCalls = new Map<number, unknown>();
  /** The delay that the program gave each pending timer. */
  readonly #timerDelays = new Map<number, number>();
  #attachments: Uint8Array[] = [];
  /** The totals since the program last started. */
  #sentTotals = { calls: 0, bytes: 0 };

  /** `session` is undefined for a program without API access. */
  constructor(
    session: Session | undefined,
    journal: Journal,
    clock: VirtualClock,
    settings: Settings,
    listener: ActionListener,
  ) {
    this.#session = session;
    this.#journal = journal;
    this.#clock = clock;
    this.#settings = settings;
    this.#listener = listener;
  }

  get hasPendingActions(): boolean {
    return this.#pendingCalls.size + this.#clock.timerCount > 0;
  }

  get pendingCallCount(): number {
    return this.#pendingCalls.size;
  }

  /** Repeats the calls and timers that `original`, another run of the same program, is still waiting for. */
  adoptPendingActions(original: ActionExecutor): void {
    for (const [id, call] of original.#pendingCalls) this.#sendCall(id, call);
    for (const [id, remainingMs] of original.#clock.getRemainingDelays())
      this.#setTimer(id, original.#timerDelays.get(id) as number, remainingMs);
  }

  resetForReplay(): void {
    this.#attachments = [];
    this.#sentTotals = { calls: 0, bytes: 0 };
  }

  addAttachment(body: FrameBody): void {
    if (this.#chargeTransferQuota(body)) this.#attachments.push(requireBinaryBody(body));
  }

  executeAction(action: ProgramAction, body: FrameBody): void {
    requireNumberPairs(action.clock);
    if (action.type === "call") this.#executeCall(action, requireTextBody(body));
    else this.#updateTimers(action);
  }

  // The session enforces these limits too, but a program that never awaits its replies would exhaust memory first.
  #chargeTransferQuota(body: FrameBody): boolean {
    this.#sentTotals.bytes += body.length + TIMER_OVERHEAD_BYTES;
    if (this.#sentTotals.bytes <= this.#settings.limits.transfer * MB) return true;
    this.#listener.stop(formatLimitExceeded(this.#settings.describeLimit("transfer")));
    return false;
  }

  #recordAction({ clock }: ProgramAction, fingerprint: string, bytes: number): boolean {
    const status = this.#journal.addAction(fingerprint, clock);
    if (status === "different") this.#listener.stop(REPLAY_DIVERGED_MESSAGE);
    if (status === "new") this.#listener.onActionRecorded(bytes + clock.length * CLOCK_READING_BYTES);
    return status === "new";
  }

  #executeCall(action: ProgramAction & { type: "call" }, text: string): void {
    const { id } = action;
    assertValidMessage(this.#session !== undefined && Number.isSafeInteger(id));
    if (!this.#chargeTransferQuota(text)) return;
    if (++this.#sentTotals.calls > this.#settings.limits.requests) {
      this.#listener.stop(formatLimitExceeded(this.#settings.describeLimit("requests")));
      return;
    }
    const attachments = this.#attachments.splice(0);
    const call = decodeCall(text, attachments);
    const fingerprint = computeActionFingerprint(`${id} ${text}`, attachments);
    if (this.#recordAction(action, fingerprint, CALL_OVERHEAD_BYTES)) this.#sendCall(id, call);
  }

  #sendCall(id: number, call: unknown): void {
    this.#pendingCalls.set(id, call);
    void this.#session?.send(call).then(({ body, ...reply }) => {
      this.#pendingCalls.delete(id);
      this.#listener.onEvent({ type: "reply", id, reply }, body);
    });
  }

  #updateTimers(action: ProgramAction & { type: "timers" }): void {
    const { set, cleared } = action;
    assertValidMessage(Array.isArray(cleared) && requireNumberPairs(set).length <= MAX_TIMER_COUNT);
    const fingerprint = computeActionFingerprint(JSON.stringify([set, cleared]));
    if (!this.#recordAction(action, fingerprint, (set.length + 1) * TIMER_OVERHEAD_BYTES)) return;
    for (const id of cleared) {
      this.#clock.clearTimer(id);
      this.#timerDelays.delete(id);
    }
    for (const [id, delayMs] of set) {
      assertValidMessage(this.#clock.timerCount < MAX_TIMER_COUNT && !this.#clock.hasTimer(id));
      this.#setTimer(id, delayMs);
    }
  }

  #setTimer(id: number, delay: number, remainingMs = delay): void {
    this.#timerDelays.set(id, delay);
    this.#clock.setTimer(id, remainingMs, () => {
      this.#timerDelays.delete(id);
      this.#listener.onEvent({ type: "timer", id, delay });
    });
  }
}
