import { FileHandle } from "../../core/calls.ts";
import { toByteView } from "../../core/utils/bytes.ts";
import { NumberLiteral } from "../../core/utils/number-literal.ts";
import { isRawJSON } from "../../core/utils/raw-json.ts";
import { type JsonPosition, ROOT_POSITION, type UnknownRecord } from "../../core/utils/records.ts";
import { numberLiteralRegistry } from "./number-literal-registry.ts";

const MAX_ARGUMENT_DEPTH = 200;

function throwInvalid(path: string, description: string): never {
  throw new TypeError(`${path.slice(0, 200)} is ${description}. Nothing was sent.`);
}

/**
 * Copies a call's arguments as JSON values, `bigint`s, `NumberLiteral`s, dates, bytes and handles. Throws for a value that
 * JSON would silently turn into `{}` or `null`. The path of each `undefined` field is added to `undefinedPaths`, with
 * `[]` for every array index.
 */
export function copyArguments(root: unknown, rootPath: string, undefinedPaths: string[] = []): unknown {
  const omittedPaths = new Set<string>();
  function copyValue(value: unknown, path: string, position: JsonPosition, depth: number): unknown {
    const restored = typeof value === "number" ? numberLiteralRegistry.restoreLiteral(value, position) : undefined;
    if (restored instanceof NumberLiteral) return restored;
    if (typeof value === "number" && !Number.isFinite(value)) throwInvalid(path, String(value));
    if (typeof value === "function" || typeof value === "symbol") throwInvalid(path, `a ${typeof value}`);
    if (typeof value !== "object" || value === null || value instanceof FileHandle) return value;
    if (isRawJSON(value))
      return /^[-\d]/.test(value.rawJSON) ? new NumberLiteral(value.rawJSON) : JSON.parse(value.rawJSON);
    if (depth > MAX_ARGUMENT_DEPTH) throwInvalid(path, `circular, or nested more than ${MAX_ARGUMENT_DEPTH} deep`);
    const bytes = toByteView(value);
    // As a field of a body, a Float32Array could mean either its numbers or its bytes.
    if (bytes && depth > 1 && (value as Uint8Array).BYTES_PER_ELEMENT > 1)
      throwInvalid(path, "a typed array: pass a plain array of its numbers, or a Uint8Array of its bytes");
    if (bytes) return bytes;
    // A date is not serialized here, because the parameter's schema determines its format.
    if (value instanceof Date) return Number.isNaN(+value) ? throwInvalid(path, "an invalid Date") : new Date(value);
    if (Array.isArray(value) || value instanceof Set) {
      const parent = Array.isArray(value) ? value : [...value];
      const copyItem = (item: unknown, index: number): unknown =>
        copyValue(item, `${path}[${index}]`, { parent, key: `${index}` }, depth + 1) ?? null;
      return Array.from(parent, copyItem);
    }

    const { then, toJSON } = value as UnknownRecord;
    if (typeof then === "function") throwInvalid(path, "a promise: await it first");
    if (typeof toJSON === "function") return copyValue(toJSON.call(value), path, position, depth + 1);
    const tag = Object.prototype.toString.call(value).slice(8, -1);
    if (tag !== "Object" && tag !== "Map") throwInvalid(path, `a ${tag}: pass a plain object, text or a Uint8Array`);
    if (tag === "Object" && Symbol.iterator in value)
      throwInvalid(path, "an iterable: pass an array or a plain object");
    const entries = (value instanceof Map ? [...value] : Object.entries(value)).map(([key, item]) => [
      key,
      copyValue(item, `${path}.${key}`, { parent: value, key: String(key) }, depth + 1),
    ]);
    for (const [key, copy] of entries)
      if (copy === undefined) omittedPaths.add(`${path.replace(/\[\d+\]/g, "[]")}.${key}`);
    return Object.fromEntries(entries.filter(([, copy]) => copy !== undefined));
  }
  const rootCopy = copyValue(root, rootPath, ROOT_POSITION, 0);
  for (const path of omittedPaths) undefinedPaths.push(path);
  return rootCopy;
}
