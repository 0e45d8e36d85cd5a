// After an approval, a program receives its replies and timers in the order that its preview did. The result depends
// only on the order in which events arrive, which is journaled, so a replay repeats it.

import type { FrameBody } from "../protocol/frames.ts";
import type { EventOrder, EventReference, ProgramEvent } from "../protocol/messages.ts";
import type { ActionOutbox } from "./output.ts";

export type SequencedEvent = { message: ProgramEvent; body: FrameBody; isPreviewed?: boolean };

function getEventKey({ type, id }: Pick<EventReference, "type" | "id">): string {
  return `${type} ${id}`;
}

/** Buffers the events that arrive before their turn. Without an `EventOrder`, it is first in, first out. */
export class EventSequencer {
  readonly #outbox: ActionOutbox;
  /** In order of arrival. */
  readonly #bufferedEvents = new Map<string, SequencedEvent>();
  readonly #readyEvents: SequencedEvent[] = [];
  /** The rest of the order, reversed. */
  #expectedEvents: EventReference[] = [];
  #previewedTimerIds = new Set<number>();
  /** The program's call count before a timer that was released out of order. */
  #callCountBeforeTimer: number | undefined;
  #lastArrivalTime = 0;

  constructor(outbox: ActionOutbox) {
    this.#outbox = outbox;
  }

  setOrder({ events, enforcedCount }: EventOrder): void {
    this.#cancelOrder();
    this.#expectedEvents = events.slice(0, enforcedCount).reverse();
    this.#previewedTimerIds = new Set(events.filter(({ type }) => type === "timer").map(({ id }) => id));
  }

  addEvent(event: SequencedEvent): void {
    const { arrivedAt = 0 } = event.message;
    if (this.#bufferedEvents.values().some(({ message }) => message.type === "reply"))
      this.#outbox.bufferedMs += arrivedAt - this.#lastArrivalTime;
    this.#lastArrivalTime = arrivedAt;
    this.#bufferedEvents.set(getEventKey(event.message), event);
    if (this.#isCallTimeout(event.message)) this.#cancelOrder();
  }

  /** Call this only between steps, when the program's pending calls and timers are known. */
  hasReadyEvent(): boolean {
    if (this.#readyEvents.length === 0) this.#releaseNextEvent();
    return this.#readyEvents.length > 0;
  }

  takeEvent(): SequencedEvent | undefined {
    const event = this.hasReadyEvent() ? this.#readyEvents.shift() : undefined;
    return event && !event.isPreviewed && this.#postponeTimer(event.message) ? undefined : event;
  }

  /** Adds the time that replies were buffered to a timer, and returns whether it did. A limit of once keeps deadlines. */
  #postponeTimer({ type, id, arrivedAt = 0 }: ProgramEvent): boolean {
    const { pendingCallIds, pendingTimers, bufferedMs } = this.#outbox;
    const timer = type === "timer" ? pendingTimers.get(id) : undefined;
    if (timer?.bufferedMs === undefined) return false;
    // Buffering has not delayed a task whose first call is still in flight.
    if (timer.stepCallIds.length > 0 && timer.stepCallIds.every((callId) => pendingCallIds.has(callId))) return false;
    const remainingMs = Math.ceil(arrivedAt - this.#lastArrivalTime + (bufferedMs - timer.bufferedMs));
    if (remainingMs > 0) this.#outbox.restartTimer(id, remainingMs);
    return remainingMs > 0;
  }

  #releaseNextEvent(): void {
    const { callCount } = this.#outbox;
    // The timer made the program send a call, so the program no longer follows its preview.
    if (callCount > (this.#callCountBeforeTimer ?? callCount)) this.#expectedEvents = [];
    this.#callCountBeforeTimer = undefined;

    const expected = this.#findExpectedEvent();
    const [oldest] = this.#bufferedEvents.values();
    if (!expected) this.#cancelOrder();
    else if (this.#releaseEvent(expected, true)) this.#expectedEvents.pop();
    else if (oldest?.message.type === "timer" && !this.#previewedTimerIds.has(oldest.message.id)) {
      // The preview ended before this timer was due. It may be a deadline, and it precedes every buffered reply.
      this.#releaseEvent(oldest.message);
      this.#callCountBeforeTimer = callCount;
    }
  }

  /** Skips the events that the program is not waiting for, since they will never arrive. */
  #findExpectedEvent(): EventReference | undefined {
    const { pendingCallIds, pendingTimers } = this.#outbox;
    for (let event = this.#expectedEvents.at(-1); event; event = this.#expectedEvents.at(-1)) {
      if (event.type === "reply" ? pendingCallIds.has(event.id) : pendingTimers.get(event.id)?.delay === event.delay)
        return event;
      this.#expectedEvents.pop();
    }
    return undefined;
  }

  /** Whether `event` is a timer that expired out of order, while a call from the step that set it has no reply. */
  #isCallTimeout(event: EventReference): boolean {
    const expected = this.#expectedEvents.at(-1);
    if (event.type !== "timer" || !expected || getEventKey(expected) === getEventKey(event)) return false;
    const { pendingCallIds, pendingTimers } = this.#outbox;
    const hasNoReply = (id: number): boolean =>
      pendingCallIds.has(id) && !this.#bufferedEvents.has(getEventKey({ type: "reply", id }));
    return pendingTimers.get(event.id)?.stepCallIds.some(hasNoReply) ?? false;
  }

  /** Returns whether the event has arrived. */
  #releaseEvent(reference: EventReference, isPreviewed = false): boolean {
    const event = this.#bufferedEvents.get(getEventKey(reference));
    if (event) this.#readyEvents.push({ ...event, isPreviewed });
    return this.#bufferedEvents.delete(getEventKey(reference));
  }

  #cancelOrder(): void {
    this.#expectedEvents = [];
    for (const { message } of this.#bufferedEvents.values()) this.#releaseEvent(message);
  }
}
