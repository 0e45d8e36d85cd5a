import { takePrefix } from "../core/utils/text.ts";
import type { FrameBody } from "../sandbox/protocol/frames.ts";
import { detectImageType, isWithinImageLimits } from "../sandbox/protocol/images.ts";
import {
  assertValidMessage,
  MAX_LOG_LENGTH,
  MAX_NOTE_COUNT,
  type MessageFromProgram,
  requireBinaryBody,
  requireTextBody,
} from "../sandbox/protocol/messages.ts";

/** A program's output when it has ended or paused. */
export interface RunOutcome {
  ok: boolean;
  /** The result, or the error. */
  text: string;
  /** The program is paused at a write that needs approval. */
  awaitsApproval?: true;
  /** The binary result of a shell command. */
  bytes?: Uint8Array;
  /** Describes what a truncated result omits. */
  truncationNote?: string;
  /** The untruncated result, if it is small enough to save. */
  fullJson?: string;
  logs: string[];
  droppedLogs: number;
  notes: string[];
  images: Uint8Array[];
}

export function createFailureOutcome(text: string): RunOutcome {
  return { ok: false, text, logs: [], droppedLogs: 0, notes: [], images: [] };
}

/** Collects a program's output. A replay repeats its logs, which are stored only once. */
export class OutputCollector {
  readonly #maxLength: number;
  readonly #logs: string[] = [];
  readonly #notes = new Set<string>();
  #logLength = 0;
  /** The number of log lines since the program last started. */
  #logCount = 0;
  /** The output that earlier pauses have reported. */
  #reportedCounts = { logs: 0, notes: 0 };
  #images: Uint8Array[] = [];
  #fullResultJson: string | undefined;

  constructor(maxLength: number) {
    this.#maxLength = maxLength;
  }

  resetForReplay(): void {
    this.#logCount = 0;
    this.#images = [];
  }

  handleMessage(type: MessageFromProgram["type"], body: FrameBody): void {
    if (type === "log") this.#addLogLine(requireTextBody(body));
    else if (type === "fullResult") this.#fullResultJson = requireTextBody(body);
    else if (type === "note") {
      if (this.#notes.size < MAX_NOTE_COUNT) this.#notes.add(takePrefix(requireTextBody(body), this.#maxLength));
    } else {
      const image = requireBinaryBody(body);
      assertValidMessage(type === "image" && detectImageType(image) !== undefined);
      assertValidMessage(isWithinImageLimits(image, this.#images));
      this.#images.push(image);
    }
  }

  /** Includes only the logs and notes that no earlier outcome had. */
  buildOutcome(fields: Partial<RunOutcome>): RunOutcome {
    const logs = this.#logs.slice(this.#reportedCounts.logs);
    const notes = [...this.#notes].slice(this.#reportedCounts.notes);
    this.#reportedCounts = { logs: this.#logs.length, notes: this.#notes.size };
    const images = fields.ok ? this.#images : [];
    return { ...createFailureOutcome(""), logs, notes, images, fullJson: this.#fullResultJson, ...fields };
  }

  /** Makes the next outcome repeat the previous one's `logs` and `notes`, which did not reach the model. */
  requeueOutput({ logs, notes }: Pick<RunOutcome, "logs" | "notes">): void {
    this.#reportedCounts.logs -= logs.length;
    this.#reportedCounts.notes -= notes.length;
  }

  #addLogLine(line: string): void {
    const isRepeat = this.#logCount++ < this.#logs.length;
    if (isRepeat || this.#logLength > MAX_LOG_LENGTH) return;
    this.#logLength += line.length + 1;
    this.#logs.push(takePrefix(line, MAX_LOG_LENGTH));
  }
}
