// Conversions of argument values that parameters, forms and bodies share.

import { CallError, formatExcerpt } from "../../core/errors.ts";
import { stringifyExact } from "../../core/utils/exact-json.ts";
import { hasJsonPrefix } from "../../core/utils/media-type.ts";
import { tryParseJson } from "../../core/utils/parse-json.ts";
import { isContainer, isRecord, type UnknownRecord } from "../../core/utils/records.ts";

/** Encodes a string as UTF-8, or wraps bytes without copying them. */
export function toBuffer(data: string | Uint8Array): Buffer {
  return typeof data === "string" ? Buffer.from(data) : Buffer.from(data.buffer, data.byteOffset, data.byteLength);
}

function containsBytes(value: unknown): boolean {
  return value instanceof Uint8Array || (isContainer(value) && Object.values(value).some(containsBytes));
}

/** Encodes bytes as base64, as `format: byte` requires. */
export function serializeRequestJson(value: unknown): string {
  if (!containsBytes(value)) return stringifyExact(value);
  return stringifyExact(value, function (this: unknown, key, item) {
    const original = (this as UnknownRecord)[key];
    return original instanceof Uint8Array ? toBuffer(original).toString("base64") : item;
  });
}

/** Returns whether `text` is a JSON object or array. */
export function isJsonText(text: string): boolean {
  return hasJsonPrefix(text) && tryParseJson(text) !== undefined;
}

/** Styles do not define nested values, so a container is serialized as JSON. */
export function toParameterText(value: unknown): string {
  if (value === null) return "";
  if (value instanceof Uint8Array) return toBuffer(value).toString("base64");
  if (value instanceof Date) return value.toISOString();
  return isContainer(value) ? serializeRequestJson(value) : String(value);
}

export function isNullish(value: unknown): value is undefined | null {
  return value === undefined || value === null;
}

export function isEmptyCollection(value: unknown): boolean {
  return Array.isArray(value) ? value.length === 0 : isRecord(value) && Object.values(value).every(isNullish);
}

/** RFC 6570 omits an empty list or object, which would turn a filter that matches nothing into one that matches all. */
export function throwEmptyCollection(name: string, value: unknown): never {
  throw new CallError(
    `${formatExcerpt(name)} is an empty ${Array.isArray(value) ? "list" : "object"}, which this request cannot express: the API would treat it as omitted. If that is intended, omit it.`,
  );
}

export function toItemArray(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [value];
}

/** Like `toItemArray`, but throws for an empty list. */
export function toNonEmptyArray(name: string, value: unknown): unknown[] {
  return toItemArray(value).length > 0 ? toItemArray(value) : throwEmptyCollection(name, value);
}
