import { hash } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { RequestTarget } from "./request-target.ts";

/** This many entries take about half a megabyte. */
const MAX_LOCATION_COUNT = 5000;

/** Returns a fixed-length key that does not depend on the order or the encoding of the query. */
function hashLocation(caller: string | undefined, { base, path, query }: RequestTarget): string {
  const parameters = new URLSearchParams(query);
  parameters.sort();
  return hash("sha256", JSON.stringify([caller, base.origin + base.path + path, parameters.toString()]), "base64");
}

/** The URLs from the API's `Location` headers. The caller that received one may read it even if it is undeclared. */
export class LocationAllowlist {
  // Unlike `max`, `maxSize` does not preallocate.
  readonly #keys = new LRUCache<string, true>({ maxSize: MAX_LOCATION_COUNT, sizeCalculation: () => 1 });

  add(caller: string | undefined, target: RequestTarget): void {
    this.#keys.set(hashLocation(caller, target), true);
  }

  has(caller: string | undefined, target: RequestTarget): boolean {
    return this.#keys.has(hashLocation(caller, target));
  }
}
