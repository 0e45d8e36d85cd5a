import type { Settings } from "../core/settings/settings.ts";
import { MB } from "../core/utils/bytes.ts";
import type { PoolTask } from "../sandbox/pool/assignment.ts";
import type { WorkerPool } from "../sandbox/pool/worker-pool.ts";
import type { Journal } from "./journal.ts";
import { ResettableLatch } from "./synchronization.ts";

/** Counts the bytes in journals, per caller and in total. */
export class JournalQuota {
  readonly #maxBytes: number;
  readonly #bytesByCaller = new Map<string, number>();
  #totalBytes = 0;

  constructor(settings: Settings) {
    this.#maxBytes = settings.limits.journals * MB;
  }

  /** `bytes` is negative when a journal is freed. */
  addUsage(caller: string | undefined, bytes: number): void {
    this.#totalBytes += bytes;
    if (caller === undefined) return;
    const used = (this.#bytesByCaller.get(caller) ?? 0) + bytes;
    if (used > 0) this.#bytesByCaller.set(caller, used);
    else this.#bytesByCaller.delete(caller);
  }

  /** One caller of a shared server may use half of the quota. */
  isFull(caller: string | undefined): boolean {
    const used = caller === undefined ? 0 : (this.#bytesByCaller.get(caller) ?? 0);
    return this.#totalBytes > this.#maxBytes || used > this.#maxBytes / 2;
  }
}

/** A program with a larger journal gets a dedicated worker. */
const LARGE_JOURNAL_BYTES = 8 * MB;
/** A journal of up to this size is retained even when the quota is full. */
const SMALL_JOURNAL_BYTES = 64 * 1024;

/**
 * Counts the bytes in one program's journal. When the quota is full, the program needs a dedicated worker, which no
 * other program can crash, so that its journal can be discarded. Its downloads wait until it has that worker.
 */
export class JournalUsage {
  bytes = 0;
  readonly downloadLatch = new ResettableLatch();
  readonly #task: PoolTask;
  readonly #journal: Journal;
  readonly #quota: JournalQuota;
  readonly #pool: WorkerPool;

  constructor(task: PoolTask, journal: Journal, quota: JournalQuota, pool: WorkerPool) {
    this.#task = task;
    this.#journal = journal;
    this.#quota = quota;
    this.#pool = pool;
  }

  addBytes(bytes: number): void {
    if (!this.#journal.isComplete) return;
    this.bytes += bytes;
    this.#quota.addUsage(this.#task.caller, bytes);
    const isOverQuota = this.bytes > SMALL_JOURNAL_BYTES && this.#quota.isFull(this.#task.caller);
    if (isOverQuota || this.bytes > LARGE_JOURNAL_BYTES) this.#pool.requestDedicatedWorker(this.#task);
    if (!isOverQuota || !this.#journal.isComplete) return;
    if (this.#task.isPaused || !this.#pool.hasDedicatedWorker(this.#task)) this.downloadLatch.close();
    else this.discardJournal();
  }

  discardJournal(): void {
    this.#journal.discardHistory();
    this.#quota.addUsage(this.#task.caller, -this.bytes);
    this.bytes = 0;
    this.downloadLatch.open();
  }
}
