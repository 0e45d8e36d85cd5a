import { truncateText } from "../../core/utils/text.ts";
import type { FrameBody } from "../protocol/frames.ts";
import { detectImageType, isWithinImageLimits } from "../protocol/images.ts";
import {
  type ClockReading,
  MAX_LOG_LENGTH,
  MAX_NOTE_COUNT,
  type MessageFromProgram,
  type ProgramOptions,
} from "../protocol/messages.ts";
import { truncateJson, truncateMiddle } from "./truncate.ts";

export type SendFromProgram = (message: MessageFromProgram, body?: FrameBody) => void;

/** Sends a program's calls and timer changes to the server, and tracks which are pending. */
export class ActionOutbox {
  readonly pendingCallIds = new Set<number>();
  /** `stepCallIds` and `bufferedMs` are from the step that set the timer. A restarted timer has no `bufferedMs`. */
  readonly pendingTimers = new Map<number, { delay: number; stepCallIds: number[]; bufferedMs?: number }>();
  /** The total time for which any reply has been buffered to keep a preview's order. */
  bufferedMs = 0;
  callCount = 0;
  #stepCallIds: number[] = [];
  readonly #send: SendFromProgram;
  readonly #clockReadings: ClockReading[] = [];
  readonly #newTimers = new Map<number, number>();
  readonly #clearedTimerIds: number[] = [];

  constructor(send: SendFromProgram) {
    this.#send = send;
  }

  recordClockReadings(readings: ClockReading[]): void {
    for (const reading of readings) this.#clockReadings.push(reading);
  }

  sendCall(id: number, encodedCall: string): void {
    this.pendingCallIds.add(id);
    this.#stepCallIds.push(id);
    this.callCount++;
    this.#send({ type: "call", id, clock: this.#clockReadings.splice(0) }, encodedCall);
  }

  setTimer(id: number, delay: number): void {
    this.pendingTimers.set(id, { delay, stepCallIds: this.#stepCallIds, bufferedMs: this.bufferedMs });
    this.#newTimers.set(id, delay);
  }

  /** Sets an expired timer again, without the program's knowledge. */
  restartTimer(id: number, delay: number): void {
    delete this.pendingTimers.get(id)?.bufferedMs;
    this.#newTimers.set(id, delay);
  }

  clearTimer(id: number): void {
    if (this.pendingTimers.delete(id) && !this.#newTimers.delete(id)) this.#clearedTimerIds.push(id);
  }

  /** A timer cannot fire during a step, so timer changes are batched until the step ends. */
  finishStep(): void {
    this.#stepCallIds = [];
    if (this.#newTimers.size === 0 && this.#clearedTimerIds.length === 0) return;
    const cleared = this.#clearedTimerIds.splice(0);
    this.#send({ type: "timers", set: [...this.#newTimers], cleared, clock: this.#clockReadings.splice(0) });
    this.#newTimers.clear();
  }
}

export interface ProgramResult {
  ok: boolean;
  /** The result or the error. */
  body: FrameBody;
  truncationNote?: string;
}

const TRUNCATION_NOTE_LENGTH = 500;
/** A saved result gets only a short preview, because a later program can read all of it. */
const MAX_SAVED_PREVIEW_LENGTH = 6_000;
/** Logs get the length that the result leaves unused, and at least this much. */
const MIN_LOG_BUDGET_LENGTH = 1_000;
const MAX_NOTE_LENGTH = 1_000;
/** The approximate number of characters that the server adds to each note or log line. */
const LINE_OVERHEAD_LENGTH = 16;
const MAX_DESCRIPTION_COUNT = 20;

/** Bounds a program's logs, notes, images and result before they leave the sandbox process. */
export class ProgramOutput {
  droppedLogCount = 0;
  readonly #send: SendFromProgram;
  readonly #options: ProgramOptions;
  readonly #notes = new Set<string>();
  readonly #images: Uint8Array[] = [];
  readonly #descriptions = new Set<string>();
  readonly #sentLengths = { log: 0, note: 0 };

  constructor(send: SendFromProgram, options: ProgramOptions) {
    this.#send = send;
    this.#options = options;
  }

  addLogLine(text: string): void {
    if (this.#sentLengths.log >= MAX_LOG_LENGTH) this.droppedLogCount++;
    else this.#sendLine("log", truncateText(text, MAX_LOG_LENGTH - this.#sentLengths.log));
  }

  addNote(text: string): void {
    if (this.#notes.has(text) || this.#notes.size >= MAX_NOTE_COUNT) return;
    this.#notes.add(text);
    this.#sendLine("note", truncateText(text, MAX_NOTE_LENGTH));
  }

  recordDescription(text: string): string {
    if (this.#descriptions.size < MAX_DESCRIPTION_COUNT) this.#descriptions.add(text);
    return text;
  }

  /** Sends `bytes` if they are an image, and returns their placeholder in the result. */
  emitBytes(bytes: Uint8Array): string {
    const type = detectImageType(bytes);
    const size = `${bytes.length} bytes`;
    if (!type || this.#options.rawBytes) {
      const rawBytesHint = this.#options.rawBytes ? "Return them alone to write them to standard output. " : "";
      const decodingHint = 'Use new TextDecoder().decode(bytes) or Buffer.from(bytes).toString("base64").';
      this.addNote(`Bytes are not shown. ${rawBytesHint}${decodingHint}`);
      return `[Uint8Array, ${size}]`;
    }
    if (!isWithinImageLimits(bytes, this.#images)) return `[${type}, ${size}: exceeds the limit on images in a result]`;
    this.#send({ type: "image" }, bytes);
    return `[${type}, ${size}: image ${this.#images.push(bytes)} below]`;
  }

  /** Formats a string verbatim and any other value as JSON, truncated to `maxOutputLength`. */
  formatResult(json: string): ProgramResult {
    const { maxOutputLength, maxSavedBytes } = this.#options;
    const isText = json.startsWith('"');
    const text: string = isText ? JSON.parse(json) : this.#extractDescriptions(json);
    const reservedLength = this.#sentLengths.note + Math.min(this.#sentLengths.log, MIN_LOG_BUDGET_LENGTH);
    const getAvailableLength = (reserved: number): number =>
      maxOutputLength - Math.min(reserved, Math.floor(maxOutputLength / 2));
    if (text.length <= getAvailableLength(reservedLength)) return { ok: true, body: text };

    let maxLength = getAvailableLength(reservedLength + TRUNCATION_NOTE_LENGTH);
    if (Buffer.byteLength(json) <= maxSavedBytes) {
      this.#send({ type: "fullResult" }, json);
      maxLength = Math.min(maxLength, Math.max(MAX_SAVED_PREVIEW_LENGTH, Math.floor(maxOutputLength / 4)));
    }
    const size = `The result has ${text.length} characters`;
    if (isText)
      return { ok: true, body: truncateMiddle(text, maxLength), truncationNote: `${size}; its middle is omitted` };
    const { json: truncated, omissions } = truncateJson(json, maxLength);
    const details = truncateText(omissions.join("; of "), TRUNCATION_NOTE_LENGTH / 2);
    return { ok: true, body: truncated, truncationNote: `${size}; shown of ${details}` };
  }

  /** Moves declarations, which are hard to read when escaped, after the JSON. A shell's output stays valid JSON. */
  #extractDescriptions(json: string): string {
    if (this.#options.rawBytes || json.length > this.#options.maxOutputLength * 2) return json;
    let result = json;
    const descriptions: string[] = [];
    for (const text of this.#descriptions) {
      const escaped = JSON.stringify(text).slice(1, -1);
      if (escaped === text || !result.includes(escaped)) continue;
      const number = descriptions.length + 1;
      result = result.replaceAll(escaped, `[description ${number} below]`);
      descriptions.push(`// Description ${number}\n${text}`);
    }
    return [result, ...descriptions].join("\n\n");
  }

  #sendLine(type: "log" | "note", text: string): void {
    this.#sentLengths[type] += text.length + LINE_OVERHEAD_LENGTH;
    this.#send({ type }, text);
  }
}
