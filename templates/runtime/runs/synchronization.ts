/** A timer that fires once its accumulated running time reaches the timeout. */
export class PausableTimer {
  readonly #onTimeout: () => void;
  #remainingMs = 0;
  #startedAt = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(onTimeout: () => void) {
    this.#onTimeout = onTimeout;
  }

  get remainingMs(): number {
    return this.#timer ? this.#remainingMs - (performance.now() - this.#startedAt) : this.#remainingMs;
  }

  /** Pauses the timer, and sets a new timeout. */
  reset(ms: number): void {
    this.pause();
    this.#remainingMs = ms;
  }

  start(): void {
    if (this.#timer) return;
    this.#startedAt = performance.now();
    this.#timer = setTimeout(this.#onTimeout, Math.max(this.#remainingMs, 0));
  }

  pause(): void {
    this.#remainingMs = this.remainingMs;
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }
}

export class ResettableLatch {
  #deferred: PromiseWithResolvers<void> | undefined;

  /** While the latch is closed, a promise that resolves when it opens. */
  get pendingOpen(): Promise<void> | undefined {
    return this.#deferred?.promise;
  }

  close(): void {
    this.#deferred ??= Promise.withResolvers();
  }

  open(): void {
    this.#deferred?.resolve();
    this.#deferred = undefined;
  }
}
