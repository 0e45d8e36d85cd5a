import type { Settings } from "../core/settings/settings.ts";
import { MB } from "../core/utils/bytes.ts";
import { generateId, isFromThisReplica } from "./ids.ts";

const RESULT_ID_PATTERN = /\br[0-9a-f]{28}\b/g;
const MAX_REFERENCED_RESULT_COUNT = 32;

/** Stores truncated results in full, so that no request has to be repeated. */
export class SavedResultStore {
  readonly #settings: Settings;
  /** The least recently used is first. */
  readonly #results = new Map<string, { caller: string | undefined; json: string; bytes: number }>();
  #totalBytes = 0;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  get capacityBytes(): number {
    return this.#settings.limits.saved * MB;
  }

  /** Returns the id, unless `json` exceeds the capacity. */
  saveResult(json: string, caller: string | undefined): string | undefined {
    const bytes = Buffer.byteLength(json);
    if (bytes > this.capacityBytes) return undefined;
    // A caller's own results are evicted before those of other callers.
    for (const includeOtherCallers of [false, true]) {
      for (const [id, result] of this.#results) {
        if (this.#totalBytes + bytes <= this.capacityBytes) break;
        if (!includeOtherCallers && result.caller !== caller) continue;
        this.#results.delete(id);
        this.#totalBytes -= result.bytes;
      }
    }
    const id = generateId("r");
    this.#results.set(id, { caller, json, bytes });
    this.#totalBytes += bytes;
    return id;
  }

  /** `saved` is synchronous, so the results that `code` references are sent to the sandbox in advance. */
  loadReferencedResults(code: string, caller: string | undefined): [id: string, json: string | Error][] {
    return [...new Set(code.match(RESULT_ID_PATTERN))]
      .slice(0, MAX_REFERENCED_RESULT_COUNT)
      .map((id) => [id, this.#loadResult(id, caller)]);
  }

  #loadResult(id: string, caller: string | undefined): string | Error {
    const result = this.#results.get(id);
    if (result && result.caller === caller) {
      this.#results.delete(id);
      this.#results.set(id, result);
      return result.json;
    }
    const cause = isFromThisReplica(id)
      ? `is not among your saved results. The oldest are dropped at ${this.#settings.describeLimit("saved")}`
      : "was saved by another replica of this server, or before it restarted";
    return new Error(`${id} ${cause}. Fetch the data again, and reduce it in the same program.`);
  }
}
