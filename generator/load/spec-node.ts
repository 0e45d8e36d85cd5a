import type { SchemaType } from "../../templates/runtime/core/catalog/schema.ts";
import { isJsonObject, isUnsafeNumber, type JsonObject, RawScalar } from "./raw-scalar.ts";

/** The source nodes of the objects that were inlined from another file into the main document. */
const origins = new WeakMap<object, SpecNode>();

/** RFC 6901 section 3. */
export function escapePointerToken(key: string): string {
  return key.replaceAll("~", "~0").replaceAll("/", "~1");
}

/** A spec value and its location. Accessors never throw, whatever the value's type. */
export class SpecNode {
  readonly value: unknown;
  /** The key in `parent`. For a root node, the file name, which is empty for the main file. */
  readonly key: string;
  readonly parent: SpecNode | undefined;
  #pointer: string | undefined;

  constructor(value: unknown, key = "", parent?: SpecNode) {
    this.value = value;
    this.key = key;
    this.parent = parent;
  }

  /** Returns the value for insertion elsewhere. Nodes for it will still report this location. */
  detachValue(): unknown {
    if (isJsonObject(this.value)) origins.set(this.value, this);
    return this.value;
  }

  /** A JSON pointer, prefixed with `file#` outside the main file. */
  get pointer(): string {
    if (!this.parent) return this.key && `${this.key}#`;
    this.#pointer ??= `${this.parent.pointer}/${escapePointerToken(this.key)}`;
    return this.#pointer;
  }

  /** The file name, followed by each key from the root to this node. */
  get keyPath(): string[] {
    return [...(this.parent?.keyPath ?? []), this.key];
  }

  get isPresent(): boolean {
    return this.value !== undefined && this.value !== null;
  }

  get object(): JsonObject | undefined {
    return isJsonObject(this.value) ? this.value : undefined;
  }

  get isInMainFile(): boolean {
    return this.parent ? this.parent.isInMainFile : this.key === "";
  }

  get text(): string | undefined {
    const { value } = this;
    if (typeof value === "string") return value;
    const isScalar = typeof value === "number" || typeof value === "boolean" || value instanceof RawScalar;
    return isScalar ? `${value}` : undefined;
  }

  /** The value as a boolean, including quoted and YAML 1.1 forms. */
  get flag(): boolean | undefined {
    if (typeof this.value === "boolean") return this.value;
    const { text = "" } = this;
    if (/^(true|yes|on)$/i.test(text)) return true;
    return /^(false|no|off)$/i.test(text) ? false : undefined;
  }

  has(key: string): boolean {
    return typeof this.value === "object" && this.value !== null && Object.hasOwn(this.value, key);
  }

  at(key: string): SpecNode {
    const value = this.has(key) ? (this.value as JsonObject)[key] : undefined;
    const origin = typeof value === "object" && value !== null ? origins.get(value) : undefined;
    return origin ?? new SpecNode(value, key, this);
  }

  keys(): string[] {
    return Object.keys(this.object ?? {});
  }

  entries(): [string, SpecNode][] {
    return this.keys().map((key) => [key, this.at(key)]);
  }

  /** Returns an array's items. Any other value is treated as a single item. */
  items(): SpecNode[] {
    if (Array.isArray(this.value)) return this.value.map((_, index) => this.at(String(index)));
    return this.isPresent ? [this] : [];
  }

  toStrings(): string[] {
    return this.items().flatMap((item) => item.text ?? []);
  }
}

const DECIMAL = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i;

/** Copies `value` as plain JSON. Returns `undefined` if it exceeds about `budget` characters or would lose precision. */
export function toPlainJson(value: unknown, budget = Number.POSITIVE_INFINITY): unknown {
  let remaining = budget;
  const copyValue = (node: unknown): unknown => {
    const item = node instanceof RawScalar ? node.value : node;
    remaining -= typeof item === "string" ? item.length : 4;
    if (isUnsafeNumber(item)) remaining = -1;
    if (remaining < 0) return undefined;
    if (Array.isArray(item)) return item.map(copyValue);
    if (!isJsonObject(item)) return item;
    const keys = Object.keys(item);
    for (const key of keys) remaining -= key.length;
    return remaining < 0 ? undefined : Object.fromEntries(keys.map((key) => [key, copyValue(item[key])]));
  };
  const result = copyValue(value);
  return remaining < 0 ? undefined : result;
}

/** Coerces `value` to one of `types`: `1.10` becomes `"1.10"` for a string, and `"5"` becomes `5` for an integer. */
export function coerceSpecValue(value: unknown, types: SchemaType[], budget?: number): unknown {
  const isScalar = typeof value !== "object" || value instanceof RawScalar;
  if (!isScalar || types.length === 0) return toPlainJson(value, budget);
  const scalar = value instanceof RawScalar ? value.value : value;
  const text = String(value);
  const allowsNumber = types.includes("number") || types.includes("integer");
  const scalarType = (scalar === null ? "null" : typeof scalar) as SchemaType;
  const matchesType = scalarType === "number" ? allowsNumber : types.includes(scalarType);
  if (matchesType) return toPlainJson(scalar, budget);
  if (types.includes("string")) return isUnsafeNumber(value) ? undefined : text;
  if (allowsNumber && DECIMAL.test(text)) return toPlainJson(Number(text));
  const flag = types.includes("boolean") ? new SpecNode(text).flag : undefined;
  return flag ?? toPlainJson(scalar, budget);
}

export function omitUndefined<Shape extends object>(object: Shape): Shape {
  const result: Partial<Shape> = {};
  for (const key in object) if (object[key] !== undefined) result[key] = object[key];
  return result as Shape;
}

export function mapToObject<Item, Value>(items: Item[], toEntry: (item: Item) => [string, Value]) {
  return items.length > 0 ? Object.fromEntries(items.map(toEntry)) : undefined;
}

/** Compares by code unit, which is independent of the locale. */
export function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}
