// A program is replayed by restarting it and delivering the same events in the same order. Its random numbers are seeded
// and its clock readings are recorded, so it performs the same actions, and none is executed twice.

import { createHash } from "node:crypto";
import type { FrameBody } from "../sandbox/protocol/frames.ts";
import type { ClockReading, EventOrder, EventReference, ProgramEvent } from "../sandbox/protocol/messages.ts";
import type { JournalPosition } from "./approval/dry-run.ts";

type JournalEntry = { event: ProgramEvent | EventOrder; body: FrameBody };

/** What a run needs to repeat its preview's requests, besides the seed that they share. */
export type PreviewSchedule = { order: EventOrder; clock: ClockReading[] };

/** Text of up to this length is cheaper to store than to hash. */
const MAX_UNHASHED_LENGTH = 200;

export function computeActionFingerprint(text: string, attachments: Uint8Array[] = []): string {
  if (text.length <= MAX_UNHASHED_LENGTH && attachments.length === 0) return text;
  const hash = createHash("sha256").update(text);
  for (const bytes of attachments) hash.update(`${bytes.length}:`).update(bytes);
  return hash.digest("base64");
}

/** Records a program's actions and the events delivered to it. */
export class Journal {
  /** Whether the journal reaches back to the program's start, so that it can be replayed. */
  isComplete = true;
  #entries: JournalEntry[] = [];
  #clockReadings: ClockReading[] = [];
  /** The readings of the approved preview, from the program's start. */
  #previewReadings: ClockReading[] = [];
  /** In a preview's journal, the events since it was cloned. */
  #previewEvents: EventReference[] | undefined;
  #actionFingerprints: string[] = [];
  /** Both counts restart with each replay. */
  #deliveredEntryCount = 0;
  #performedActionCount = 0;
  /** The number of entries that have ever been delivered, which are all that a replay needs. */
  #replayEntryCount = 0;

  cloneForPreview(): Journal {
    const copy = new Journal();
    copy.#clockReadings = [...this.#clockReadings];
    copy.#entries = [...this.#entries];
    copy.#actionFingerprints = [...this.#actionFingerprints];
    copy.#replayEntryCount = this.#replayEntryCount;
    copy.#previewEvents = [];
    // This cancels the order of an earlier preview, at the index where `applySchedule` will replace it.
    copy.#entries.push({ event: { type: "order", events: [], enforcedCount: 0 }, body: "" });
    return copy;
  }

  get position(): JournalPosition {
    return { eventCount: this.#previewEvents?.length ?? 0, readingCount: this.#clockReadings.length };
  }

  /** Returns this preview's schedule up to `position`. */
  getSchedule({ eventCount, readingCount }: JournalPosition): PreviewSchedule {
    const order: EventOrder = { type: "order", events: this.#previewEvents ?? [], enforcedCount: eventCount };
    return { order, clock: this.#clockReadings.slice(0, readingCount) };
  }

  /** Returns whether the program must be replayed, because it gets its clock readings when it starts. */
  applySchedule({ order, clock }: PreviewSchedule): boolean {
    const hadUnusedReadings = this.#listUnusedReadings().length > 0;
    this.#entries.push({ event: order, body: "" });
    this.#previewReadings = clock;
    return this.isComplete && (hadUnusedReadings || this.#listUnusedReadings().length > 0);
  }

  /** Returns the readings for a program that starts: its own, and then its preview's. */
  listClockReadings(): ClockReading[] {
    return this.#clockReadings.concat(this.#listUnusedReadings());
  }

  #listUnusedReadings(): ClockReading[] {
    const usedCount = this.#clockReadings.at(-1)?.[0] ?? 0;
    return this.#previewReadings.filter(([count]) => count > usedCount);
  }

  resetForReplay(): void {
    this.#deliveredEntryCount = 0;
    this.#performedActionCount = 0;
  }

  addEvent(event: ProgramEvent, body: FrameBody = ""): void {
    this.#entries.push({ event, body });
    this.#previewEvents?.push(event.type === "reply" ? { type: "reply", id: event.id } : event);
  }

  /** Returns the undelivered events. New events are withheld until a replay has ended. */
  takeEvents(): JournalEntry[] {
    if (!this.isComplete) return this.#entries.splice(0);
    if (!this.isReplaying) this.#replayEntryCount = this.#entries.length;
    const entries = this.#entries.slice(this.#deliveredEntryCount, this.#replayEntryCount);
    this.#deliveredEntryCount = this.#replayEntryCount;
    return entries;
  }

  get hasUndeliveredEvents(): boolean {
    return this.#entries.length > (this.isComplete ? this.#deliveredEntryCount : 0);
  }

  get isReplaying(): boolean {
    return this.#performedActionCount < this.#actionFingerprints.length;
  }

  /** During a replay, compares the action with the one recorded at the same index. */
  addAction(fingerprint: string, clock: ClockReading[]): "new" | "repeated" | "different" {
    if (this.isReplaying)
      return this.#actionFingerprints[this.#performedActionCount++] === fingerprint ? "repeated" : "different";
    if (!this.isComplete) return "new";
    this.#performedActionCount = this.#actionFingerprints.push(fingerprint);
    for (const reading of clock) this.#clockReadings.push(reading);
    return "new";
  }

  /** Frees the delivered events, and stops recording. */
  discardHistory(): void {
    if (!this.isComplete) return;
    this.isComplete = false;
    this.#entries = this.#entries.slice(this.#deliveredEntryCount);
  }
}
