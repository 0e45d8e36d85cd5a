// The few numbers whose source text may matter pass through `JSON.parse` as strings. A reviver could read
// `context.source`, but is called for every value, which is slower on a large spec.

import { isRecord } from "../../templates/runtime/core/utils/records.ts";

export type JsonObject = Record<string, unknown>;

/**
 * An unquoted scalar whose parsed value loses its source text: `1.10`, `007`, `True`, or an integer above 2^53. The
 * schema's type decides later whether the text or the value applies.
 */
export class RawScalar {
  readonly #text: string;
  readonly #value: number | boolean | null;

  private constructor(text: string, value: number | boolean | null) {
    this.#text = text;
    this.#value = value;
  }

  static fromSource(text: string, value: number | boolean | null): RawScalar | number | boolean | null {
    return String(value) === text && !isUnsafeNumber(value) ? value : new RawScalar(text, value);
  }

  get value(): number | boolean | null {
    return this.#value;
  }

  toString(): string {
    return this.#text;
  }

  toJSON(): unknown {
    return this.#value;
  }
}

/** Whether `value` is a number that may have lost precision, or that JSON cannot represent. */
export function isUnsafeNumber(value: unknown): boolean {
  return typeof value === "number" && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER);
}

export function isJsonObject(value: unknown): value is JsonObject {
  return isRecord(value) && !(value instanceof RawScalar);
}

/** Assigns as `JSON.parse` does, so that `__proto__` is an ordinary key. */
export function setOwnProperty(object: object, key: string | number, value: unknown): void {
  Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

const STRING_PATTERN = /"[^"\\]*(?:\\.[^"\\]*)*"/.source;
/** Matches an array up to its end or to its first nested array or object. */
const FLAT_LIST = `\\[[^[\\]{}"]*(?:${STRING_PATTERN}[^[\\]{}"]*)*`;
/** A number's source text matters only under these keys, where a string may be intended. */
const LITERALS = new RegExp(`"(?:enum|const|default|version)"\\s*:\\s*(?:${FLAT_LIST}|[\\d.eE+-]+)`, "g");
const STRING_OR_NUMBER = new RegExp(`${STRING_PATTERN}|-?\\d[\\d.eE+-]*`, "g");

/** U+FDD0 is a noncharacter, which Unicode reserves for internal use. */
const RAW_NUMBER_MARKER = "\ufdd0";

function parseRawNumber(text: string): RawScalar | undefined {
  const number = Number(text);
  const value = Number.isNaN(number) ? undefined : RawScalar.fromSource(text, number);
  return value instanceof RawScalar ? value : undefined;
}

/** Replaces each number whose source text would be lost with a marked string. */
export function markRawNumbers(json: string): string {
  const markNumber = (text: string): string => (parseRawNumber(text) ? `"\\ufdd0${text}"` : text);
  return json.replace(LITERALS, (match) => (/\d/.test(match) ? match.replace(STRING_OR_NUMBER, markNumber) : match));
}

export function parseMarkedNumber(text: string): RawScalar | undefined {
  return text.startsWith(RAW_NUMBER_MARKER) ? parseRawNumber(text.slice(1)) : undefined;
}
