// "DELETE /invoices/17" is not informative. If the program has read that record, the prompt adds its name.
import { unescape as percentDecode } from "node:querystring";
import type { CallReply } from "../../core/calls.ts";
import { parseVerbatim, unmarkJson } from "../../core/utils/exact-json.ts";
import { isRecord, toRecord, type UnknownRecord } from "../../core/utils/records.ts";
import { createWordSet } from "../../core/utils/text.ts";
import type { PlannedCall } from "../../gateway/session/options.ts";

const MAX_CACHE_LENGTH = 4_000_000;
/** The most informative fields come first. */
const LABEL_FIELD_NAMES = createWordSet("title name subject summary label email customer number status state text");
const MAX_LABEL_FIELD_COUNT = 3;

function getResourceKey({ api, url }: PlannedCall): string {
  return api + url.replace(/\/?(\?.*)?$/s, "");
}

/** Finds the only record with `id` in a response: the body itself, an item, or an item in its envelope. */
function findRecord(json: string, id: string): UnknownRecord | undefined {
  try {
    const body = parseVerbatim(json);
    const records = (Array.isArray(body) ? body : [body, ...Object.values(toRecord(body)).flat()]).filter(isRecord);
    // Some APIs put a record's number or key in its path instead of its id.
    const matches = records.filter((record) => ["id", "number", "key", "slug"].some((key) => `${record[key]}` === id));
    return matches.length === 1 ? matches[0] : undefined;
  } catch {
    return undefined;
  }
}

/** Retains the JSON responses to a program's latest reads. */
export class RecordLabelCache {
  readonly #responses: { key: string; text: string }[] = [];
  #totalLength = 0;

  addResponse(call: PlannedCall, { body, format, marker, error }: CallReply): void {
    if (call.write || error !== undefined || format !== "json" || typeof body !== "string") return;
    const text = marker ? unmarkJson({ text: body, marker }) : body;
    this.#responses.push({ key: getResourceKey(call), text });
    this.#totalLength += text.length;
    while (this.#totalLength > MAX_CACHE_LENGTH) this.#totalLength -= this.#responses.shift()?.text.length ?? 0;
  }

  /** Returns the label fields of the record that `call` targets, from a read of that record or of its collection. */
  findLabelFields(call: PlannedCall): [name: string, value: string][] {
    const recordKey = getResourceKey(call);
    const collectionKey = recordKey.slice(0, recordKey.lastIndexOf("/"));
    const id = percentDecode(recordKey.slice(collectionKey.length + 1));
    for (const { key, text } of this.#responses.toReversed()) {
      if (key !== recordKey && key !== collectionKey) continue;
      // JSON may escape any other character.
      if (/^[\w-]+$/.test(id) && !text.includes(id)) continue;
      const record = findRecord(text, id);
      if (!record) continue;
      const names = [...LABEL_FIELD_NAMES].filter((name) => typeof record[name] === "string" && record[name] !== id);
      return names.slice(0, MAX_LABEL_FIELD_COUNT).map((name) => [name, record[name] as string]);
    }
    return [];
  }
}
