// Sends the structure of each response to the worker, which notes where its fields differ from the spec.

import type { ParsedReply } from "../../core/calls.ts";
import { isRecord } from "../../core/utils/records.ts";
import { callService, stringify } from "./host-bridge.ts";

const MAX_SAMPLE_DEPTH = 8;
const MAX_SAMPLE_SIZE = 1_000;
const SAMPLE_ITEM_COUNT = 5;

/** Copies a bounded part of `body`, with 0 in place of each scalar. An object keeps all of its keys, or becomes 0. */
function sampleStructure(body: unknown): unknown {
  let remaining = MAX_SAMPLE_SIZE;
  function sampleValue(value: unknown, depth: number): unknown {
    if (depth === MAX_SAMPLE_DEPTH || remaining <= 0) return 0;
    if (Array.isArray(value)) {
      const length = Math.min(value.length, SAMPLE_ITEM_COUNT);
      const stride = (value.length - 1) / Math.max(length - 1, 1);
      remaining -= length;
      return Array.from({ length }, (_, index) => sampleValue(value[Math.round(index * stride)], depth + 1));
    }
    if (!isRecord(value)) return 0;
    const keys = Object.keys(value);
    if (keys.length > remaining) return 0;
    remaining -= keys.length;
    return Object.fromEntries(keys.map((key) => [key, sampleValue(value[key], depth + 1)]));
  }
  return sampleValue(body, 0);
}

export function createFieldCheck(): (reply: ParsedReply) => void {
  const lastSamples = new Map<string, string>();
  const finishedOperations = new Set<string>();
  return ({ operation, body }) => {
    if (operation === undefined || finishedOperations.has(operation)) return;
    const sample = stringify(sampleStructure(body));
    const isRepeated = sample === lastSamples.get(operation);
    // A rename affects every response, so a repeated structure ends the check, unless an empty array hides its items.
    if (isRepeated && sample !== "0" && !/\[\]|\{\}/.test(sample)) finishedOperations.add(operation);
    if (isRepeated || sample === "0") return;
    lastSamples.set(operation, sample);
    const note = callService("explainFieldMismatch", operation, sample);
    if (note === null) return;
    finishedOperations.add(operation);
    callService("addNote", note);
  };
}
