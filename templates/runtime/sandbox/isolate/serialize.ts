// Serializes any value as descriptive JSON, including those for which `JSON.stringify` returns `{}` or throws.

import { AmbiguousNumber, numberLiteralRegistry } from "../../client/api/number-literal-registry.ts";
import { toByteView } from "../../core/utils/bytes.ts";
import { isRawJSON } from "../../core/utils/raw-json.ts";
import { type JsonPosition, ROOT_POSITION } from "../../core/utils/records.ts";
import { callService, stringify } from "./host-bridge.ts";

const MAX_SERIALIZATION_DEPTH = 200;

export interface ValueReplacers {
  replaceBytes(bytes: Uint8Array): unknown;
  replacePromise(promise: Promise<unknown>): unknown;
}

export const PLACEHOLDER_REPLACERS: ValueReplacers = {
  replaceBytes: (bytes) => `[${bytes.length} bytes]`,
  replacePromise: () => "[Promise: await it]",
};

function serializeNumber(value: number, position: JsonPosition): string {
  try {
    const restored = numberLiteralRegistry.restoreLiteral(value, position);
    return typeof restored === "number" && !Number.isFinite(restored) ? `"${restored}"` : `${restored}`;
  } catch (error) {
    // An ambiguous number must not fail the result, and either literal alone could be wrong.
    if (error instanceof AmbiguousNumber) return stringify(error.literals.join(" or "));
    throw error;
  }
}

export function serializeValue(root: unknown, replacers: ValueReplacers): string | undefined {
  const ancestors = new Set<unknown>();

  const serialize = (value: unknown, position: JsonPosition): string | undefined => {
    switch (typeof value) {
      case "number":
        return serializeNumber(value, position);
      case "bigint":
        return `${value}`;
      case "function":
        return stringify(`[function ${value.name || "without a name"}]`);
      case "symbol":
        return stringify(value.toString());
    }
    if (typeof value !== "object" || value === null) return stringify(value);
    if (isRawJSON(value)) return value.rawJSON;
    if (ancestors.has(value)) return '"[Circular]"';
    if (ancestors.size >= MAX_SERIALIZATION_DEPTH)
      throw new RangeError(`A value's nesting exceeds the limit of ${MAX_SERIALIZATION_DEPTH} levels.`);
    ancestors.add(value);
    const plain = toPlainValue(value, replacers);
    const json = plain === value ? serializeMembers(value) : serialize(plain, position);
    ancestors.delete(value);
    return json;
  };

  const serializeMembers = (value: object): string => {
    const parts: string[] = [];
    if (Array.isArray(value)) {
      for (let index = 0; index < value.length; index++)
        parts.push(serialize(value[index], { parent: value, key: `${index}` }) ?? "null");
      return `[${parts.join(",")}]`;
    }
    for (const key of Object.keys(value)) {
      const json = serialize((value as Record<string, unknown>)[key], { parent: value, key });
      if (json !== undefined) parts.push(`${stringify(key)}:${json}`);
    }
    return `{${parts.join(",")}}`;
  };

  return serialize(root, ROOT_POSITION);
}

/** Converts `value` to a JSON-compatible equivalent. Arrays and plain objects are returned unchanged. */
function toPlainValue(value: object, replacers: ValueReplacers): unknown {
  if (Array.isArray(value)) return value;
  // Bytes come first, because a Buffer's own toJSON lists every byte.
  if (value instanceof Uint8Array || value instanceof ArrayBuffer || value instanceof DataView) {
    return replacers.replaceBytes(toByteView(value) as Uint8Array);
  }
  const { toJSON } = value as { toJSON?: unknown };
  if (value instanceof Date && Number.isNaN(value.getTime())) return "Invalid Date";
  if (typeof toJSON === "function") return toJSON.call(value);
  if (Object.getPrototypeOf(value) === Object.prototype) return value;
  if (value instanceof Promise) return replacers.replacePromise(value);
  if (value instanceof Error) return { name: value.name, message: value.message, ...(value as object) };
  if (value instanceof Map) {
    // Keys 1 and "1" would become one key of an object.
    const keyTypes = new Set([...value.keys()].map((key) => typeof key));
    return keyTypes.size > 1 || keyTypes.has("object") ? [...value] : Object.fromEntries(value);
  }
  if (value instanceof RegExp || value instanceof String) return String(value);
  if (value instanceof Number || value instanceof Boolean) return value.valueOf();
  if (Symbol.iterator in value) return [...(value as Iterable<unknown>)];
  const isOpaque = Symbol.toStringTag in value && Object.keys(value).length === 0;
  return isOpaque ? String(value) : value;
}

function formatLogValue(value: unknown): string {
  return typeof value === "string" ? value : String(serializeValue(value, PLACEHOLDER_REPLACERS));
}

/** Each line is sent immediately, so that it is not lost if the program is stopped. */
function createLogger(prefix: string): (...values: unknown[]) => void {
  return (...values) => {
    // Format specifiers such as "%s" consume the following values, as in browsers and Node.
    const formatNext = (specifier: string): string => (values.length > 0 ? formatLogValue(values.shift()) : specifier);
    const parts = typeof values[0] === "string" ? [(values.shift() as string).replace(/%[sdifoOj]/g, formatNext)] : [];
    callService("addLogLine", prefix + [...parts, ...values.map(formatLogValue)].join(" "));
  };
}

export function createConsole(): object {
  const log = createLogger("");
  const error = createLogger("error: ");
  const doNothing = (): void => {};
  return {
    log,
    info: log,
    debug: log,
    trace: log,
    dir: log,
    table: log,
    group: log,
    warn: createLogger("warning: "),
    error,
    assert: (condition: unknown, ...values: unknown[]) =>
      condition ? undefined : error("Assertion failed", ...values),
    groupEnd: doNothing,
    time: doNothing,
    timeEnd: doNothing,
  };
}
