import { toByteView } from "../../core/utils/bytes.ts";
import { DIGITS_INDEX_KEY, DIGITS_KEY } from "../../core/utils/number-literal.ts";

/** Matches the `Symbol.toStringTag` of built-ins whose state is internal and cannot be cloned. */
const UNCLONEABLE_TAG = /^\[object (Promise|Weak(Map|Set|Ref)|(Temporal|Intl)\.\w+)\]$/;

function throwCloneError(description: string): never {
  throw Object.assign(new Error(`${description} could not be cloned.`), { name: "DataCloneError" });
}

export function structuredClone(root: unknown): unknown {
  const copies = new Map<unknown, unknown>();
  const clone = (value: unknown): unknown => {
    if (typeof value === "function" || typeof value === "symbol") throwCloneError(`A ${typeof value}`);
    if (typeof value !== "object" || value === null) return value;
    if (copies.has(value)) return copies.get(value);
    const tag = Object.prototype.toString.call(value);
    if (UNCLONEABLE_TAG.test(tag)) throwCloneError(tag);
    const copy = createCloneTarget(value);
    copies.set(value, copy);
    for (const key of [DIGITS_KEY, DIGITS_INDEX_KEY]) if (key in value) Reflect.set(copy, key, Reflect.get(value, key));
    if (value instanceof Map) for (const [key, item] of value) (copy as typeof value).set(clone(key), clone(item));
    else if (value instanceof Set) for (const item of value) (copy as typeof value).add(clone(item));
    else if (!ArrayBuffer.isView(value)) {
      for (const [key, item] of Object.entries(value)) {
        Object.defineProperty(copy, key, { value: clone(item), enumerable: true, writable: true, configurable: true });
      }
    }
    return copy;
  };
  return clone(root);
}

/** Copies `value` without the members that must be cloned recursively. */
function createCloneTarget(value: object): object {
  const Constructor = value.constructor as new (from?: unknown) => object;
  if (Array.isArray(value)) return new Array(value.length);
  if (value instanceof Map || value instanceof Set) return new Constructor();
  if (value instanceof Date || value instanceof RegExp) return new Constructor(value);
  if (value instanceof Error) return Object.setPrototypeOf(new Error(value.message), Object.getPrototypeOf(value));
  const buffer = toByteView(value)?.slice().buffer;
  if (!buffer) return {};
  return value instanceof ArrayBuffer ? buffer : new Constructor(buffer);
}
