import { NumberLiteral } from "./number-literal.ts";

export type UnknownRecord = Record<string, unknown>;

export function isRecord(value: unknown): value is UnknownRecord {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return false;
  return !(ArrayBuffer.isView(value) || value instanceof Date || value instanceof NumberLiteral);
}

export function isContainer(value: unknown): value is UnknownRecord | unknown[] {
  return Array.isArray(value) || isRecord(value);
}

export function toRecord(value: unknown): UnknownRecord {
  return isRecord(value) ? value : {};
}

/** Follows own properties only, so that a key such as `constructor` does not resolve to an inherited one. */
export function getValueAtPath(value: unknown, keys: readonly string[]): unknown {
  return keys.reduce((node, key) => (isRecord(node) && Object.hasOwn(node, key) ? node[key] : undefined), value);
}

export interface JsonPosition {
  parent: object;
  key: string;
}

export const ROOT_POSITION: JsonPosition = { parent: {}, key: "" };

/** Visits `root` and each object and array under it, in an order that depends only on their structure. */
export function visitContainers(root: UnknownRecord, visit: (container: UnknownRecord) => void): void {
  const pending = [root];
  const addChild = (value: unknown): void => {
    if (typeof value === "object" && value !== null && !(value instanceof NumberLiteral))
      pending.push(value as UnknownRecord);
  };
  for (let container = pending.pop(); container; container = pending.pop()) {
    // `Object.values` would allocate an array for each object, and box each decimal in it.
    if (Array.isArray(container)) container.forEach(addChild);
    else {
      for (const key in container) {
        if (typeof container[key] === "object" && Object.hasOwn(container, key)) addChild(container[key]);
      }
    }
    visit(container);
  }
}
