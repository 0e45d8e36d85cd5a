// A replayed program must read the same times as before. The clock therefore records its readings, and reports them
// before any action that may depend on them.

import type { ClockReading } from "../protocol/messages.ts";
import { defineGlobals } from "./built-ins.ts";
import { callService } from "./host-bridge.ts";

const NativeDate = Date;
const nativeNow = Date.now;

export class ReplayClock {
  /** How far this clock is behind real time: the total duration of the run's pauses. */
  pausedMs = 0;
  #recordedReadings: ClockReading[] = [];
  #replayIndex = 0;
  #readCount = 0;
  /** The number of readings that have been reported to the server. */
  #reportedCount = 0;
  #latestTime = 0;
  /** How far a preview's readings were ahead of this clock, which continues from them. */
  #leadMs = 0;
  /** Contains only the readings whose time differs from the previous one. */
  #unreportedReadings: ClockReading[] = [];

  /** Makes `readTime` return the `recorded` readings, from a journal or a preview, before it returns the current time. */
  replayReadings(recorded: ClockReading[]): void {
    this.#recordedReadings = recorded;
  }

  readTime(): number {
    const now = nativeNow() - this.pausedMs;
    const isRecorded = ++this.#readCount <= (this.#recordedReadings.at(-1)?.[0] ?? 0);
    // A step may still be running when a pause begins, so subtracting `pausedMs` alone could move time backwards.
    const time = isRecorded ? this.#readRecordedTime() : Math.max(now + this.#leadMs, this.#latestTime);
    if (isRecorded) this.#leadMs = Math.max(time - now, 0);
    if (time !== this.#latestTime) this.#unreportedReadings.push([this.#readCount, time]);
    this.#latestTime = time;
    return time;
  }

  reportReadings(): void {
    if (this.#readCount === this.#reportedCount) return;
    // The last entry also conveys `#readCount`.
    if (this.#unreportedReadings.at(-1)?.[0] !== this.#readCount)
      this.#unreportedReadings.push([this.#readCount, this.#latestTime]);
    callService("recordClockReadings", this.#unreportedReadings);
    this.#unreportedReadings = [];
    this.#reportedCount = this.#readCount;
  }

  #readRecordedTime(): number {
    const next = this.#recordedReadings[this.#replayIndex + 1];
    if (next && next[0] <= this.#readCount) this.#replayIndex++;
    return (this.#recordedReadings[this.#replayIndex] as ClockReading)[1];
  }
}

function patchTemporalNow(clock: ReplayClock): void {
  const { Now, Instant } = Temporal;
  const { timeZoneId } = Now;
  const getInstant = (): Temporal.Instant => Instant.fromEpochMilliseconds(clock.readTime());
  const getZonedDateTime = (zone: Temporal.TimeZoneLike = timeZoneId()): Temporal.ZonedDateTime =>
    getInstant().toZonedDateTimeISO(zone);
  Now.instant = getInstant;
  Now.zonedDateTimeISO = getZonedDateTime;
  Now.plainDateTimeISO = (zone) => getZonedDateTime(zone).toPlainDateTime();
  Now.plainDateISO = (zone) => getZonedDateTime(zone).toPlainDate();
  Now.plainTimeISO = (zone) => getZonedDateTime(zone).toPlainTime();
}

/** `format` and `formatToParts` default to the current time. `format` is a getter that returns a bound function. */
function patchDateTimeFormat(clock: ReplayClock): void {
  const { prototype } = Intl.DateTimeFormat;
  const { formatToParts } = prototype;
  const getFormat = Object.getOwnPropertyDescriptor(prototype, "format")?.get as () => (date: unknown) => string;
  Object.defineProperty(prototype, "format", {
    get() {
      const format = getFormat.call(this);
      return (date: unknown = clock.readTime()) => format(date);
    },
  });
  prototype.formatToParts = function (date = clock.readTime()) {
    return formatToParts.call(this, date);
  };
}

/** Makes `Date` read `clock`, and also `Temporal.Now` and `Intl.DateTimeFormat` if the engine has them. */
export function installClock(clock: ReplayClock): void {
  const ClockedDate = new Proxy(NativeDate, {
    construct: (target, args, newTarget) =>
      Reflect.construct(target, args.length > 0 ? args : [clock.readTime()], newTarget),
    apply: () => new NativeDate(clock.readTime()).toString(),
  });
  NativeDate.now = () => clock.readTime();
  NativeDate.prototype.constructor = ClockedDate;
  defineGlobals({ Date: ClockedDate });
  if ("Temporal" in globalThis) patchTemporalNow(clock);
  if ("Intl" in globalThis) patchDateTimeFormat(clock);
}

/** The maximum delay of Node's `setTimeout`. */
const MAX_TIMER_DELAY_MS = 2 ** 31 - 1;

type TimerCallback = (...args: unknown[]) => unknown;

/** The server schedules the timers, so that it can journal their order. The isolate stores only their callbacks. */
export function createTimers(
  clock: ReplayClock,
  onError: (error: unknown) => void,
): { globals: object; runTimer(id: number): void } {
  const callbacks = new Map<number, () => unknown>();
  let lastId = 0;

  const createTimerSetter =
    (isInterval: boolean) =>
    (callback: TimerCallback, delay: unknown = 0, ...args: unknown[]): number => {
      if (typeof callback !== "function") throw new TypeError("A timer takes a function.");
      const id = ++lastId;
      const scheduleTimer = (): void => {
        clock.reportReadings();
        callService("setTimer", id, Math.min(Math.max(Number(delay) || 0, 0), MAX_TIMER_DELAY_MS));
      };
      callbacks.set(id, () => {
        if (isInterval) scheduleTimer();
        else callbacks.delete(id);
        return callback(...args);
      });
      scheduleTimer();
      return id;
    };
  const clearTimer = (id: number): void => {
    if (!callbacks.delete(id)) return;
    clock.reportReadings();
    callService("clearTimer", id);
  };
  const runCallback = async (callback: (() => unknown) | undefined): Promise<void> => {
    try {
      await callback?.();
    } catch (error) {
      onError(error);
    }
  };

  return {
    globals: {
      setTimeout: createTimerSetter(false),
      setInterval: createTimerSetter(true),
      clearTimeout: clearTimer,
      clearInterval: clearTimer,
      queueMicrotask: (callback: TimerCallback) => void Promise.resolve(callback).then(runCallback),
    },
    runTimer: (id) => void runCallback(callbacks.get(id)),
  };
}
