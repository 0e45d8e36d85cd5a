// Converts the values whose serialization depends on their schema: dates, number literals, file handles, and empty
// lists in a query or a form.

import { FileHandle } from "../../core/calls.ts";
import {
  type FlattenedSchema,
  getFieldSchema,
  getFlattenedSchema,
  getItemSchema,
} from "../../core/catalog/flattened-schema.ts";
import type { Schema, SchemaLookup } from "../../core/catalog/schema.ts";
import { CallError, formatExcerpt } from "../../core/errors.ts";
import { isLossyLiteral, NumberLiteral } from "../../core/utils/number-literal.ts";
import { isContainer, isRecord } from "../../core/utils/records.ts";

/** `new Date(2024, 0, 5)` is local midnight and `new Date("2024-01-05")` is UTC midnight. Both mean January 5. */
function formatCalendarDate(date: Date): string {
  const isLocalMidnight = new Date(date).setHours(0, 0, 0, 0) === date.getTime();
  const day = isLocalMidnight ? new Date(date.getTime() - date.getTimezoneOffset() * 60_000) : date;
  return day.toISOString().split("T")[0] as string;
}

/** The formats of JSON Schema and of common generators, in lower case without `-` and `_`. */
const DATE_FORMATTERS: [RegExp, (date: Date) => string | number][] = [
  [/^datetime$/, (date) => date.toISOString()],
  [/^(full)?date$/, formatCalendarDate],
  [/^time$/, (date) => date.toISOString().split("T")[1] as string],
  [/^httpdate$|rfc(1123|7231|2822|822)$/, (date) => date.toUTCString()],
  [/^(unix|epoch)(time|timestamp)?(ms|millis|milliseconds)$|^utcmillisec$/, (date) => date.getTime()],
  [/^(unix|epoch)(time|timestamp)?(seconds)?$/, (date) => Math.floor(date.getTime() / 1000)],
];

/** Formats whose time zone or layout is specific to the API. */
const UNSUPPORTED_DATE_FORMAT_PATTERN = /yy|%Y|hh:?mm|local|duration/i;

function formatDateForSchema(date: Date, { formats, types }: FlattenedSchema, path: string): string | number {
  const names = formats.map((format) => format.toLowerCase().replace(/[-_]/g, ""));
  const acceptsNumber = types.has("integer") || types.has("number");
  const formatted = DATE_FORMATTERS.find(([pattern]) => names.some((name) => pattern.test(name)))?.[1](date);
  if (typeof formatted === "number") return types.has("string") && !acceptsNumber ? String(formatted) : formatted;
  if (acceptsNumber && !types.has("string")) {
    throw new CallError(
      `${formatExcerpt(path)} is a Date, but the API takes a number and its spec names no unit. Pass the seconds or milliseconds that it expects.`,
    );
  }
  const format = formats.find((name) => UNSUPPORTED_DATE_FORMAT_PATTERN.test(name));
  if (formatted || !format) return formatted ?? date.toISOString();
  throw new CallError(`${formatExcerpt(path)} is a Date. Pass it as text in the format ${formatExcerpt(format, 40)}.`);
}

interface CoerceOptions {
  lookup: SchemaLookup;
  /** Whether the value is sent as text rather than JSON. */
  asText: boolean;
  /** Set for a body in which a file is sent as base64. */
  loadFile?(path: string): Buffer;
}

function needsCoercion(value: unknown, asText: boolean): boolean {
  if (value instanceof Date || value instanceof NumberLiteral || value instanceof FileHandle) return true;
  if (asText && Array.isArray(value) && value.length === 0) return true;
  return isContainer(value) && Object.values(value).some((member) => needsCoercion(member, asText));
}

function coerceValue(value: unknown, schema: Schema | undefined, path: string, options: CoerceOptions): unknown {
  if (typeof value !== "object") return value;
  const flattened = getFlattenedSchema(schema, options.lookup);
  const { types, formats } = flattened;
  if (value instanceof Date) return formatDateForSchema(value, flattened, path);
  if (value instanceof NumberLiteral) {
    // As text, `1.0` is sent as `1` unless the type is `number`, because the API may parse it as an integer or an id.
    const number = Number(value.digits);
    const isInteger = options.asText && Number.isSafeInteger(number) && !isLossyLiteral(value.digits);
    return isInteger && (types.has("integer") || !types.has("number")) ? number : value;
  }
  if (value instanceof FileHandle) {
    const isBase64 = formats.includes("byte") || formats.includes("base64");
    return isBase64 && options.loadFile ? options.loadFile(value.file).toString("base64") : value;
  }
  if (Array.isArray(value)) {
    if (value.length === 0 && options.asText && flattened.allowsEmptyString) return "";
    return value.map((item, index) => coerceValue(item, getItemSchema(flattened, index), `${path}[${index}]`, options));
  }
  if (!isRecord(value)) return value;
  const coerceField = (key: string) =>
    coerceValue(value[key], getFieldSchema(flattened, key), `${path}.${key}`, options);
  return Object.fromEntries(Object.keys(value).map((key) => [key, coerceField(key)]));
}

/** `path` identifies `value` in errors. */
export function coerceToSchema(
  value: unknown,
  schema: Schema | undefined,
  path: string,
  options: CoerceOptions,
): unknown {
  return needsCoercion(value, options.asText) ? coerceValue(value, schema, path, options) : value;
}
