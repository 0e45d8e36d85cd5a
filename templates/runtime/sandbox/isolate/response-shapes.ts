// Records the latest responses, so that a program that read a missing field can be shown their types, without values.

import { type ApiCall, type CallReply, FILE_CALL_PREFIX } from "../../core/calls.ts";
import { truncateText } from "../../core/utils/text.ts";
import { callService } from "./host-bridge.ts";

const MAX_SHAPE_LENGTH = 600;
const MAX_SHAPE_DEPTH = 5;
const MAX_SHAPE_FIELD_COUNT = 40;
/** The number of leading items from which an array's item type is inferred. */
const SAMPLE_ITEM_COUNT = 3;

function formatObjectShape(objects: Record<string, unknown>[], depth: number): string {
  const names = [...new Set(objects.flatMap((object) => Object.keys(object)))];
  if (names.length === 0) return "{}";
  if (depth === 0) return "{…}";
  const fields = names.slice(0, MAX_SHAPE_FIELD_COUNT).map((name) => {
    const values = objects.filter((object) => Object.hasOwn(object, name)).map((object) => object[name]);
    const key = /^[\w$]+$/.test(name) ? name : JSON.stringify(name);
    return `${key}${values.length < objects.length ? "?" : ""}: ${formatUnionShape(values, depth - 1)}`;
  });
  if (names.length > MAX_SHAPE_FIELD_COUNT) fields.push(`… ${names.length - MAX_SHAPE_FIELD_COUNT} more`);
  return `{ ${fields.join("; ")} }`;
}

function formatArrayShape(arrays: unknown[][], depth: number): string {
  const items = arrays.flatMap((array) => array.slice(0, SAMPLE_ITEM_COUNT)).slice(0, SAMPLE_ITEM_COUNT);
  if (items.length === 0) return "[]";
  return depth === 0 ? "[…]" : `Array<${formatUnionShape(items, depth - 1)}>`;
}

function formatUnionShape(values: unknown[], depth: number): string {
  const types = new Set<string>();
  const arrays: unknown[][] = [];
  const objects: Record<string, unknown>[] = [];
  for (const value of values) {
    if (value === null) types.add("null");
    else if (typeof value !== "object") types.add(typeof value);
    else if (value instanceof Uint8Array) types.add("Uint8Array");
    else if (Array.isArray(value)) arrays.push(value);
    else objects.push(value as Record<string, unknown>);
  }
  if (arrays.length > 0) types.add(formatArrayShape(arrays, depth));
  if (objects.length > 0) types.add(formatObjectShape(objects, depth));
  return [...types].join(" | ");
}

/** Formats `value` to the greatest depth that fits in `MAX_SHAPE_LENGTH`. */
function formatValueShape(value: unknown): string {
  const minDepth = Array.isArray(value) ? 2 : 1;
  let text = formatUnionShape([value], minDepth);
  for (let depth = minDepth + 1; depth <= MAX_SHAPE_DEPTH && text.includes("…"); depth++) {
    const deeper = formatUnionShape([value], depth);
    if (deeper.length > MAX_SHAPE_LENGTH) break;
    text = deeper;
  }
  return truncateText(text, MAX_SHAPE_LENGTH);
}

/** Has either `value` or, for a large response, `shape`. */
interface RecordedResponse {
  /** The name passed to `ClientBackend.trackPromise`. */
  name: string;
  operation: string;
  value?: unknown;
  shape?: string;
}

const MAX_RESPONSE_COUNT = 3;
/** For a longer body only the shape is retained. Computing it eagerly is cheap compared with parsing. */
const MAX_RETAINED_BODY_LENGTH = 32_768;
const MAX_INSPECTED_VALUE_COUNT = 100;
/** Matches both engines' messages for using a missing or mistyped field. */
const MISSING_FIELD_ERROR_PATTERN =
  /\b(of|convert|is) (undefined|null)\b|not iterable|not a function|cannot destructure/i;

/** Whether `result` contains `undefined` or `NaN`, as after reading a missing field. Invokes no getters. */
function hasMissingFieldSymptom(result: unknown): boolean {
  const values = [result];
  for (const value of values) {
    if (value === undefined || Number.isNaN(value)) return true;
    if (typeof value === "string" && value.length < 1_000 && value.includes("undefined")) return true;
    if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) continue;
    const keys = Array.isArray(value) ? [0, 1, 2] : Object.keys(value);
    for (const key of keys.slice(0, MAX_INSPECTED_VALUE_COUNT - values.length)) {
      const property = Object.getOwnPropertyDescriptor(value, key);
      if (property && "value" in property) values.push(property.value);
    }
  }
  return false;
}

export class RecentResponses {
  #responses: RecordedResponse[] = [];
  /** Undefined after a `files` call, whose result is not a response. */
  #lastOperation: string | undefined;
  #lastBodyLength = 0;

  /** Replies are dispatched one at a time, so the next call to resolve belongs to this reply. */
  recordReply({ name }: ApiCall, { operation = name, body }: CallReply): void {
    this.#lastOperation = name.startsWith(FILE_CALL_PREFIX) ? undefined : operation;
    this.#lastBodyLength = body.length;
  }

  recordResolvedValue(name: string, value: unknown): void {
    const operation = this.#lastOperation;
    if (value === undefined || operation === undefined || this.#lastBodyLength === 0) return;
    const isLarge = name === "paginate" || this.#lastBodyLength > MAX_RETAINED_BODY_LENGTH;
    const isUndeclared = operation === "request" || (operation === name && name.endsWith(".request"));
    const retained = this.#responses.filter((response) => isUndeclared || response.operation !== operation);
    const response = isLarge ? { name, operation, shape: formatValueShape(value) } : { name, operation, value };
    this.#responses = [...retained.slice(1 - MAX_RESPONSE_COUNT), response];
  }

  explainFailure(thrown: unknown): void {
    if (thrown instanceof TypeError && MISSING_FIELD_ERROR_PATTERN.test(thrown.message))
      this.#reportShapes(this.#responses);
  }

  /** A field in a declared type may be optional, so only responses without a declared type are reported. */
  explainResult(result: unknown): void {
    if (this.#responses.length === 0 || !hasMissingFieldSymptom(result)) return;
    this.#reportShapes(this.#responses.filter(({ operation }) => !callService("hasResultType", operation)));
  }

  #reportShapes(responses: RecordedResponse[]): void {
    for (const { name, operation, value, shape = formatValueShape(value) } of responses.toReversed()) {
      const call = name === "paginate" ? `paginate(api.${operation})` : `api.${name}`;
      callService("addNote", `${call} returned this shape: ${shape}`);
    }
  }
}
