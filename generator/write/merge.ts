import { isDeepStrictEqual } from "node:util";
import { isJsonObject } from "../load/raw-scalar.ts";

/** Several files must agree on these values, so `ours` already includes the maintainer's edits to them. */
const PRE_MERGED_KEYS = ["name", "mcpName", "identifier", "version"];

function getOwnProperty(object: unknown, key: string): unknown {
  return isJsonObject(object) && Object.hasOwn(object, key) ? object[key] : undefined;
}

/** Identifies a list item, such as a setting in server.json, so that items are merged individually. */
function getItemKey(item: unknown): string {
  return JSON.stringify(getOwnProperty(item, "name") ?? getOwnProperty(item, "registryType") ?? item);
}

function mergeLists(base: unknown[], theirs: unknown[], ours: unknown[]): unknown[] {
  const indexByKey = (items: unknown[]): unknown => Object.fromEntries(items.map((item) => [getItemKey(item), item]));
  const hasDuplicates = new Set(theirs.map(getItemKey)).size < theirs.length;
  if (hasDuplicates) {
    const isKnown = (item: unknown): boolean => [...base, ...theirs].some((other) => isDeepStrictEqual(item, other));
    return [...theirs, ...ours.filter((item) => !isKnown(item))];
  }
  return Object.values(mergeJson(indexByKey(base), indexByKey(theirs), indexByKey(ours)) as object);
}

/** Three-way merge of the last output (`base`), the edited file (`theirs`) and the new output. `theirs` wins conflicts. */
export function mergeJson(base: unknown, theirs: unknown, ours: unknown): unknown {
  // Compared as text, because reordering keys is an edit too.
  if (JSON.stringify(base) === JSON.stringify(theirs)) return ours;
  if (Array.isArray(theirs) && Array.isArray(ours)) return mergeLists(Array.isArray(base) ? base : [], theirs, ours);
  if (ours === undefined && isJsonObject(base) && isJsonObject(theirs)) {
    // The object is no longer generated, so only the maintainer's part is retained.
    const remainder = mergeJson(base, theirs, {}) as object;
    return Object.keys(remainder).length > 0 ? remainder : undefined;
  }
  if (!isJsonObject(theirs) || !isJsonObject(ours)) return theirs;
  const keys = [...new Set([...Object.keys(theirs), ...Object.keys(ours)])];
  const entries = keys.map((key) => {
    const [baseValue, theirValue, ourValue] = [base, theirs, ours].map((object) => getOwnProperty(object, key));
    const preMerged = PRE_MERGED_KEYS.includes(key) ? ourValue : undefined;
    return [key, preMerged ?? mergeJson(baseValue, theirValue, ourValue)];
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** Returns the dotted key paths at which the maintainer's edit overrode a change in `ours`. */
export function findMergeConflicts(base: unknown, merged: unknown, ours: unknown, keyPath: string[] = []): string[] {
  if (isDeepStrictEqual(base, ours) || isDeepStrictEqual(merged, ours) || Array.isArray(ours)) return [];
  if (!isJsonObject(ours)) return ours === undefined ? [] : [keyPath.join(".")];
  return Object.keys(ours).flatMap((key) =>
    findMergeConflicts(getOwnProperty(base, key), getOwnProperty(merged, key), ours[key], [...keyPath, key]),
  );
}

/** For a value that several files contain: returns the first edited one, or else the first defined one. */
export function pickUserValue(...candidates: { base: unknown; theirs: unknown }[]): string | undefined {
  const defined = candidates.filter(({ theirs }) => typeof theirs === "string");
  const edited = defined.find(({ base, theirs }) => base !== theirs);
  return (edited ?? defined[0])?.theirs as string | undefined;
}
