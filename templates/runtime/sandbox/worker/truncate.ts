// Truncates a JSON value to a valid subset of itself. It first removes the middle of long strings, then the tail of
// nested lists, and only then items and fields.

import { parseVerbatim, stringifyExact } from "../../core/utils/exact-json.ts";
import { binarySearchMax } from "../../core/utils/functions.ts";
import { isContainer } from "../../core/utils/records.ts";
import { takePrefix } from "../../core/utils/text.ts";

const MAX_KEY_LENGTH = 40;

interface Omission {
  path: string;
  /** Describes this omission alone. */
  detail: string;
  /** Describes a group of such omissions, and precedes their count. */
  kind: "the start and end of" | "the first items of" | "some fields of";
}

const OMISSION_NOUNS: Record<Omission["kind"], string> = {
  "the start and end of": "strings",
  "the first items of": "lists",
  "some fields of": "objects",
};

/** Describes each omission. Omissions at the same path in different items of a list are grouped. */
function listOmissions(truncated: unknown, original: unknown): string[] {
  const omissionsByPattern = new Map<string, Omission[]>();

  function compareValues(value: unknown, source: unknown, path: string, pattern: string): void {
    function recordOmission(kind: Omission["kind"], detail: string): void {
      omissionsByPattern.getOrInsert(`${pattern}: ${kind}`, []).push({ path, detail, kind });
    }

    if (typeof value === "string") {
      // A number with too many digits is also truncated to a string.
      const { length } = typeof source === "string" ? source : (stringifyExact(source) as string);
      if (value !== source) recordOmission("the start and end of", `part of ${length} characters`);
    } else if (Array.isArray(value) && Array.isArray(source)) {
      if (value.length < source.length) {
        recordOmission("the first items of", `the first ${value.length} of ${source.length} items`);
      }
      for (const [index, item] of value.entries())
        compareValues(item, source[index], `${path}[${index}]`, `${pattern}[*]`);
    } else if (isContainer(value)) {
      const fields = Object.entries(value);
      const total = Object.keys(source as object).length;
      if (fields.length < total) recordOmission("some fields of", `${fields.length} of ${total} fields`);
      for (const [key, field] of fields) {
        const segment = `.${takePrefix(key, MAX_KEY_LENGTH)}`;
        compareValues(field, (source as Record<string, unknown>)[key], path + segment, pattern + segment);
      }
    }
  }

  compareValues(truncated, original, "result", "result");
  // A truncated string contains a marker, so the unmarked omissions are listed first.
  const getSortRank = ([first]: Omission[]): number => Number(first?.kind === "the start and end of");
  return [...omissionsByPattern]
    .sort(([, a], [, b]) => getSortRank(a) - getSortRank(b))
    .map(([key, omissions]) => {
      const { path, detail, kind } = omissions[0] as Omission;
      return omissions.length === 1 ? `${path}: ${detail}` : `${key} ${omissions.length} ${OMISSION_NOUNS[kind]}`;
    });
}

/** These limits apply throughout a value, so that similar items are truncated alike. */
interface Limits {
  stringLength: number;
  /** Applies to a list that is nested in an item of another list. */
  innerListLength: number;
}

interface SizedValue {
  value: unknown;
  /** The length of the value's JSON. */
  size: number;
}

const MIN_STRING_LENGTH = 120;
const MIN_INNER_LIST_LENGTH = 3;
const SHORT_STRING_LIMITS: Limits = { stringLength: MIN_STRING_LENGTH, innerListLength: Infinity };
const MIN_VALUE_LENGTH = 120;
/** An object with more large fields than this is treated as a map, whose entries are items. */
const MAX_LARGE_FIELD_COUNT = 8;

function measureValue(value: unknown): SizedValue {
  return { value, size: (stringifyExact(value) as string).length };
}

/** Includes the colon, and the comma after the value. */
function measureKey(key: string): number {
  return JSON.stringify(key).length + 2;
}

/** Replaces the middle of `text` with a marker, so that it has at most `length` characters. */
export function truncateMiddle(text: string, length: number): string {
  if (text.length <= length) return text;
  const formatMarker = (count: number): string => `…[${count} characters omitted]…`;
  const retainedLength = length - formatMarker(text.length).length;
  if (retainedLength < 3) return `${takePrefix(text, length - 1)}…`;
  const start = takePrefix(text, Math.ceil((retainedLength * 2) / 3));
  // The end must not begin with the second half of a surrogate pair.
  const end = text.slice(-Math.floor(retainedLength / 3)).replace(/^[\uDC00-\uDFFF]/, "");
  return start + formatMarker(text.length - start.length - end.length) + end;
}

/** Returns a copy of `value` under `limits`, or undefined as soon as its size exceeds `maxLength`. */
function applyLimits(value: unknown, limits: Limits, maxLength: number, inList = false): SizedValue | undefined {
  if (!isContainer(value)) {
    const sized = measureValue(typeof value === "string" ? truncateMiddle(value, limits.stringLength) : value);
    return sized.size <= maxLength ? sized : undefined;
  }
  const isList = Array.isArray(value);
  const entries: [string, unknown][] = [];
  let size = 1;
  for (const key of isList ? value.keys() : Object.keys(value)) {
    if (isList && inList && entries.length === limits.innerListLength) break;
    size += typeof key === "string" ? measureKey(key) : 1;
    const sized = applyLimits((value as Record<string, unknown>)[key], limits, maxLength - size, inList || isList);
    if (!sized) return undefined;
    size += sized.size;
    entries.push([String(key), sized.value]);
  }
  size = Math.max(size, 2);
  if (size > maxLength) return undefined;
  return { value: isList ? entries.map(([, item]) => item) : Object.fromEntries(entries), size };
}

function truncateValue(value: unknown, maxLength: number): SizedValue {
  const limitStrings = (stringLength: number): SizedValue | undefined =>
    applyLimits(value, { ...SHORT_STRING_LIMITS, stringLength }, maxLength);
  const limitLists = (innerListLength: number): SizedValue | undefined =>
    applyLimits(value, { ...SHORT_STRING_LIMITS, innerListLength }, maxLength);

  if (!isContainer(value)) {
    if (typeof value === "string") return binarySearchMax(1, maxLength, limitStrings) ?? measureValue("");
    return limitStrings(maxLength) ?? truncateValue(stringifyExact(value), maxLength);
  }
  const withEveryItem =
    binarySearchMax(MIN_STRING_LENGTH, Math.max(maxLength, MIN_STRING_LENGTH), limitStrings) ??
    binarySearchMax(MIN_INNER_LIST_LENGTH, maxLength, limitLists);
  if (withEveryItem) return withEveryItem;
  return measureValue(Array.isArray(value) ? truncateArray(value, maxLength) : truncateObject(value, maxLength));
}

function truncateArray(items: unknown[], maxLength: number): unknown[] {
  const retained: unknown[] = [];
  let remainingLength = maxLength - 1;
  for (const item of items) {
    const sized = applyLimits(item, SHORT_STRING_LIMITS, remainingLength - 1);
    if (!sized) break;
    remainingLength -= sized.size + 1;
    retained.push(sized.value);
  }
  if (retained.length === 0 && maxLength > MIN_VALUE_LENGTH) return [truncateValue(items[0], maxLength - 2).value];
  return retained;
}

/** Retains small fields, such as a total beside a list, in any position. Large fields share the remaining length. */
function truncateObject(object: object, maxLength: number): object {
  const fields = Object.entries(object).map(([key, value]) => {
    const sized = applyLimits(value, SHORT_STRING_LIMITS, maxLength);
    return { key, value, sized, size: sized?.size ?? maxLength, isScalar: !isContainer(value) };
  });
  let large = fields.filter(({ size }) => size > maxLength / MAX_LARGE_FIELD_COUNT);
  // A map's entries are retained or dropped entirely, unless the first is too large for that.
  if (large.length > MAX_LARGE_FIELD_COUNT) large = large.slice(0, 1).filter(({ size }) => size > maxLength / 2);
  const small = fields.filter((field) => !large.includes(field));

  const retained = new Map<string, unknown>();
  const reserved = large.length > 0 ? maxLength / 2 : 0;
  let remainingLength = maxLength - 1;
  for (const { key, sized } of small.sort((a, b) => Number(b.isScalar) - Number(a.isScalar))) {
    if (!sized || remainingLength - measureKey(key) - sized.size < reserved) continue;
    remainingLength -= measureKey(key) + sized.size;
    retained.set(key, sized.value);
  }
  for (const [index, { key, value, size }] of large.sort((a, b) => a.size - b.size).entries()) {
    const share = Math.floor(remainingLength / (large.length - index)) - measureKey(key);
    if (share < Math.min(size, MIN_VALUE_LENGTH)) continue;
    const sized = truncateValue(value, share);
    remainingLength -= measureKey(key) + sized.size;
    retained.set(key, sized.value);
  }
  return Object.fromEntries(fields.filter(({ key }) => retained.has(key)).map(({ key }) => [key, retained.get(key)]));
}

/** An example of an omission is `result.items: the first 40 of 900 items`. */
export function truncateJson(json: string, maxLength: number): { json: string; omissions: string[] } {
  if (json.length <= maxLength) return { json, omissions: [] };
  const original = parseVerbatim(json);
  const truncated = truncateValue(original, maxLength).value;
  return { json: stringifyExact(truncated) as string, omissions: listOmissions(truncated, original) };
}
