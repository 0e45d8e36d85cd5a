// Implements the OpenAPI Overlay Specification, versions 1.0 and 1.1.
import { JSONPathEnvironment, JSONPathError, type JSONValue } from "json-p3";
import { InputError } from "../shared/errors.ts";
import type { WarningHandler } from "../shared/types.ts";
import { MAX_SPEC_DEPTH } from "./limits.ts";
import { isJsonObject, type JsonObject, setOwnProperty } from "./raw-scalar.ts";
import { isExternalRef, type RefResolver } from "./references.ts";
import { SpecNode } from "./spec-node.ts";

const JSON_PATH = new JSONPathEnvironment({ maxRecursionDepth: MAX_SPEC_DEPTH + 1 });

/** Deep-copies `value` without shared objects, so that an update to one YAML alias does not affect the others. */
export function cloneTree<Value>(value: Value): Value {
  if (Array.isArray(value)) return value.map(cloneTree) as Value;
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, cloneTree(child)])) as Value;
}

/** Inlines external paths, operations and components into the main document, so that overlay targets match them. */
export function inlineExternalRefs(references: RefResolver, node = references.root, depth = 0): void {
  for (const [key, child] of node.entries()) {
    const target = isExternalRef(child) ? references.followRefs(child) : undefined;
    if (target instanceof SpecNode && !target.isInMainFile)
      setOwnProperty(node.value as object, key, target.detachValue());
    if (depth < 2) inlineExternalRefs(references, node.at(key), depth + 1);
  }
}

/** Objects merge, arrays are appended to, and anything else is replaced. */
function mergeUpdate(target: unknown, update: unknown): unknown {
  if (Array.isArray(target)) {
    for (const item of [cloneTree(update)].flat()) target.push(item);
  } else if (isJsonObject(target) && isJsonObject(update)) {
    for (const [key, value] of Object.entries(update)) {
      const current = Object.hasOwn(target, key) ? target[key] : undefined;
      const canMerge = Array.isArray(current) === Array.isArray(value);
      setOwnProperty(target, key, canMerge ? mergeUpdate(current, value) : cloneTree(value));
    }
  } else return cloneTree(update);
  return target;
}

type JsonPathMatch = { value: unknown; parent?: object; key: string | number };

function queryJsonPath(document: JsonObject, path: string, context: string): JsonPathMatch[] {
  try {
    const { nodes } = JSON_PATH.query(path, document as JSONValue);
    // A query may select a location twice, but an action applies to it once.
    const uniqueNodes = new Map(nodes.map((node) => [JSON.stringify(node.location), node]));
    return Array.from(uniqueNodes.values(), ({ value, location }) => {
      const parent = location.slice(0, -1).reduce((node, key) => node[key] as JsonObject, document);
      return { value, parent: location.length > 0 ? parent : undefined, key: location.at(-1) ?? "" };
    });
  } catch (error) {
    if (!(error instanceof JSONPathError)) throw error;
    throw new InputError(`${context}: ${JSON.stringify(path)} is not JSONPath (RFC 9535): ${error.message}.`);
  }
}

function removeMatches(matches: JsonPathMatch[], context: string): void {
  // Array items are removed in descending order, so that the remaining indexes stay valid.
  const getIndex = ({ key }: JsonPathMatch): number => (typeof key === "number" ? key : -1);
  for (const { parent, key } of matches.toSorted((a, b) => getIndex(b) - getIndex(a))) {
    if (!parent) throw new InputError(`${context} removes the entire document.`);
    if (Array.isArray(parent)) parent.splice(key as number, 1);
    else delete (parent as JsonObject)[key];
  }
}

function getUpdateValue(action: SpecNode, document: JsonObject, context: string): unknown {
  if (action.has("update")) return action.at("update").value;
  const from = action.at("copy").text;
  if (from === undefined) throw new InputError(`${context} needs "update", "copy" or "remove: true".`);
  const sources = queryJsonPath(document, from, context);
  if (sources.length !== 1) throw new InputError(`${context} must copy one value, but matches ${sources.length}.`);
  return cloneTree(sources[0]?.value);
}

export function applyOverlay(document: JsonObject, overlay: unknown, label: string, warn: WarningHandler): void {
  const actions = new SpecNode(overlay, label).at("actions");
  if (!Array.isArray(actions.value)) throw new InputError(`${label} is not an overlay: it has no list of "actions".`);
  for (const action of actions.items()) {
    const context = `The action at ${action.pointer}`;
    const target = action.at("target").text;
    if (target === undefined) throw new InputError(`${context} needs a "target".`);
    const matches = queryJsonPath(document, target, context);
    if (matches.length === 0) {
      const message = `The target ${JSON.stringify(target)} matches nothing, so the action changes nothing.`;
      warn({ kind: "unmatched-overlay", pointer: action.pointer, message });
    }
    const shouldRemove = action.at("remove").flag;
    if (shouldRemove) removeMatches(matches, context);
    if (shouldRemove || (shouldRemove === false && !action.has("update") && !action.has("copy"))) continue;
    const update = getUpdateValue(action, document, context);
    for (const { value, parent, key } of matches) {
      if (isJsonObject(value) && !isJsonObject(update))
        throw new InputError(`${context} targets an object, so it must update with one.`);
      const result = mergeUpdate(value, update);
      if (parent) setOwnProperty(parent, key, result);
    }
  }
}
