import type { ClockOffset } from "../sandbox/protocol/services.ts";

interface Timer {
  id: number;
  /** The virtual time at which `callback` is due. */
  dueAt: number;
  callback: () => void;
}

/** A program's time, which is real time minus `pausedMs`, and the timers that are scheduled on it. */
export class VirtualClock {
  readonly #timers = new Map<number, Timer>();
  /** The earliest first. */
  #queue: Timer[] = [];
  /** For the earliest timer. Only set while the clock runs. */
  #timeout: NodeJS.Timeout | undefined;
  #pausedMs: number;
  #pausedAt: number | undefined;

  /** With `original`, this clock starts at the current time of that clock. */
  constructor(original?: VirtualClock) {
    this.#pausedMs = original?.pausedMs ?? 0;
  }

  /** The total duration of the pauses so far, including the current one, less the time that was skipped. */
  get pausedMs(): number {
    return this.#pausedMs + (this.#pausedAt === undefined ? 0 : Math.floor(performance.now() - this.#pausedAt));
  }

  get offset(): ClockOffset {
    return { pausedMs: this.pausedMs };
  }

  get timerCount(): number {
    return this.#timers.size;
  }

  pause(): void {
    if (this.#pausedAt !== undefined) return;
    this.#pausedAt = performance.now();
    this.#restartTimeout();
  }

  resume(): void {
    if (this.#pausedAt === undefined) return;
    this.#pausedMs = this.pausedMs;
    this.#pausedAt = undefined;
    this.#restartTimeout();
  }

  /** Advances the clock to the earliest timer, and fires it. */
  skipToNextTimer(): void {
    if (!this.#queue[0]) return;
    this.#pausedMs -= this.#getRemainingDelay(this.#queue[0]);
    this.#fireDueTimers();
  }

  /** Returns each timer's id and remaining delay, the earliest first. */
  getRemainingDelays(): [id: number, delayMs: number][] {
    return this.#queue.map((timer) => [timer.id, this.#getRemainingDelay(timer)]);
  }

  hasTimer(id: number): boolean {
    return this.#timers.has(id);
  }

  setTimer(id: number, delayMs: number, callback: () => void): void {
    const timer = { id, dueAt: this.getTime() + delayMs, callback };
    const index = this.#queue.findLastIndex(({ dueAt }) => dueAt <= timer.dueAt) + 1;
    this.#timers.set(id, timer);
    this.#queue.splice(index, 0, timer);
    if (index === 0) this.#restartTimeout();
  }

  clearTimer(id: number): void {
    const index = this.#queue.indexOf(this.#timers.get(id) as Timer);
    if (this.#timers.delete(id)) this.#queue.splice(index, 1);
    if (index === 0) this.#restartTimeout();
  }

  clearTimers(): void {
    this.#timers.clear();
    this.#queue = [];
    this.#restartTimeout();
  }

  getTime(): number {
    return (this.#pausedAt ?? performance.now()) - this.#pausedMs;
  }

  #getRemainingDelay({ dueAt }: Timer): number {
    return Math.max(Math.ceil(dueAt - this.getTime()), 0);
  }

  #restartTimeout(): void {
    clearTimeout(this.#timeout);
    if (this.#queue[0] && this.#pausedAt === undefined)
      this.#timeout = setTimeout(() => this.#fireDueTimers(), this.#getRemainingDelay(this.#queue[0]));
  }

  #fireDueTimers(): void {
    while (this.#queue[0] && this.#getRemainingDelay(this.#queue[0]) === 0) {
      const { id, callback } = this.#queue.shift() as Timer;
      this.#timers.delete(id);
      callback();
    }
    this.#restartTimeout();
  }
}
