import type { Isolate, IsolateFactory, SandboxEngine } from "./engines/engine.ts";

const TARGET_IDLE_COUNT = 2;
/** Lets a result reach the MCP client before this process uses the CPU again. */
const REFILL_DELAY_MS = 5;
/** A process that is never idle disposes of its used isolates in batches of this size. */
const MAX_USED_ISOLATE_COUNT = 8;
/** Opening a factory costs more than it saves for fewer queued programs. */
const MIN_PREALLOCATION_COUNT = 4;
const FACTORY_IDLE_TIMEOUT_MS = 2_000;

/** Preallocates isolates and defers their disposal. Each isolate is used once. */
export class IsolatePool {
  readonly #engine: SandboxEngine;
  readonly #idleIsolates: Isolate[] = [];
  readonly #usedIsolates: Isolate[] = [];
  #refillTimer: NodeJS.Timeout | undefined;
  #factory: IsolateFactory | undefined;
  #factoryTimer: NodeJS.Timeout | undefined;
  #pendingCount = 0;

  constructor(engine: SandboxEngine) {
    this.#engine = engine;
    this.#idleIsolates.push(this.#engine.createIsolate());
  }

  acquireIsolate(): Isolate {
    return this.#idleIsolates.pop() ?? this.#engine.createIsolate();
  }

  /** Creates isolates on another thread, if the engine supports that, until `count` are available. */
  preallocateIsolates(count: number): void {
    if (count < MIN_PREALLOCATION_COUNT) return;
    this.#factory ??= this.#engine.openFactory?.();
    if (!this.#factory) return;
    while (this.#idleIsolates.length + this.#pendingCount < count) void this.#preallocateIsolate(this.#factory);
    this.#factoryTimer ??= setTimeout(() => this.#closeFactory(), FACTORY_IDLE_TIMEOUT_MS);
    this.#factoryTimer.refresh();
  }

  releaseIsolate(isolate: Isolate): void {
    if (this.#usedIsolates.push(isolate) >= MAX_USED_ISOLATE_COUNT) this.#disposeUsedIsolates();
    // With no idle isolate, the next program would have to wait for one.
    this.#scheduleRefill(this.#idleIsolates.length === 0 ? 0 : REFILL_DELAY_MS);
  }

  async #preallocateIsolate(factory: IsolateFactory): Promise<void> {
    this.#pendingCount++;
    this.#idleIsolates.push(await factory.createIsolate());
    this.#pendingCount--;
  }

  #closeFactory(): void {
    // A long step may have blocked this thread from receiving the pending isolates.
    if (this.#pendingCount > 0) {
      this.#factoryTimer?.refresh();
      return;
    }
    this.#factory?.close();
    this.#factory = undefined;
    for (const isolate of this.#idleIsolates.splice(TARGET_IDLE_COUNT)) isolate.dispose();
  }

  #scheduleRefill(delayMs: number): void {
    clearTimeout(this.#refillTimer);
    if (delayMs === 0) setImmediate(() => this.#idleIsolates.length === 0 && this.#refillPool());
    else this.#refillTimer = setTimeout(() => this.#refillPool(), delayMs);
  }

  /** Creates one isolate per call, which bounds the delay for a program that arrives meanwhile. */
  #refillPool(): void {
    this.#disposeUsedIsolates();
    if (this.#idleIsolates.length < TARGET_IDLE_COUNT) this.#idleIsolates.push(this.#engine.createIsolate());
    if (this.#idleIsolates.length < TARGET_IDLE_COUNT) this.#scheduleRefill(REFILL_DELAY_MS);
  }

  #disposeUsedIsolates(): void {
    for (const isolate of this.#usedIsolates.splice(0)) isolate.dispose();
  }
}
