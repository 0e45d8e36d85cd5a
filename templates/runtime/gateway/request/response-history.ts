import type { CallReply } from "../../core/calls.ts";
import { tryParseJson } from "../../core/utils/parse-json.ts";
import { type UnknownRecord, visitContainers } from "../../core/utils/records.ts";

const MAX_LENGTH_PER_OPERATION = 1_000_000;

/** `keyLists` caches the distinct key lists of the objects in `text`. */
type StoredResponse = { path: string; text: string; keyLists?: string[][] };

function collectKeyLists(text: string): string[][] {
  const keyLists = new Map<string, string[]>();
  visitContainers({ "": tryParseJson(text) }, (container) => {
    const keys = Array.isArray(container) ? [] : Object.keys(container);
    keyLists.set(keys.join(), keys);
  });
  return [...keyLists.values()];
}

/** Stores each operation's latest JSON responses, to recognize a record that a program reads and writes back. */
export class ResponseHistory {
  readonly #byOperation = new Map<string | undefined, { responses: StoredResponse[]; charCount: number }>();
  readonly #parent: ResponseHistory | undefined;

  /** Lookups include the responses of `parent`. */
  constructor(parent?: ResponseHistory) {
    this.#parent = parent;
  }

  addResponse(path: string, { operation, body, format, error }: CallReply): void {
    if (error !== undefined || format !== "json" || typeof body !== "string") return;
    const entry = this.#byOperation.getOrInsert(operation, { responses: [], charCount: 0 });
    entry.responses.push({ path, text: body });
    entry.charCount += body.length;
    while (entry.charCount > MAX_LENGTH_PER_OPERATION && entry.responses.length > 1) {
      entry.charCount -= (entry.responses.shift() as StoredResponse).text.length;
    }
  }

  /** Returns whether the API returned `name` at `path`, or in an object most of whose keys are in `fields`. */
  hasReturnedField(name: string, fields: UnknownRecord, path: string): boolean {
    const isCopied = (keys: string[]) => keys.filter((key) => Object.hasOwn(fields, key)).length > keys.length / 2;
    const hasField = (response: StoredResponse): boolean => {
      response.keyLists ??= collectKeyLists(response.text);
      return response.keyLists.some((keys) => keys.includes(name) && (response.path === path || isCopied(keys)));
    };
    if (this.#parent?.hasReturnedField(name, fields, path)) return true;
    return this.#byOperation.values().some(({ responses }) => responses.some(hasField));
  }
}
