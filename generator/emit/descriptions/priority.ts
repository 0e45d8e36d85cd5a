import { splitOperationName } from "../../../templates/runtime/core/catalog/catalog.ts";
import type { Operation } from "../../../templates/runtime/core/catalog/operation.ts";
import { stripPlaceholderNames } from "../../../templates/runtime/core/catalog/path-template.ts";
import type { SchemaLookup } from "../../../templates/runtime/core/catalog/schema.ts";
import type { OperationAction } from "../../../templates/runtime/core/search/format.ts";
import { classifyOperation } from "../../model/classify-operation.ts";
import { countOccurrences } from "../../shared/count-occurrences.ts";

/** Bounds the prefix computation, which is quadratic in the path depth. */
const MAX_PATH_DEPTH = 40;
/** Most tasks start with a list or a search, which requires no ID, and many end with a create. */
const PRIORITY_BY_ACTION: Partial<Record<OperationAction, number>> = { list: 1, search: 0.9, create: 0.7 };
const DEFAULT_PRIORITY = 0.005;
/** Each of the top ranks lowers the weight of the other operations with the same group or action. */
const DIVERSIFIED_RANK_COUNT = 10;
const REPEATED_GROUP_FACTOR = 0.2;
const REPEATED_ACTION_FACTOR = 0.7;

function createCounter(keys: string[]): (key: string) => number {
  const counts = countOccurrences(keys);
  return (key) => counts.get(key) ?? 0;
}

/** Returns `a`, `a/{}` and `a/{}/b` for the path `/a/{id}/b`. */
function listPathPrefixes({ path }: Operation): string[] {
  const segments = stripPlaceholderNames(path).split("/", MAX_PATH_DEPTH).filter(Boolean);
  return segments.map((_, index) => segments.slice(0, index + 1).join("/"));
}

function computeCentralities(operations: Operation[]): Map<Operation, number> {
  const prefixes = operations.map(listPathPrefixes);
  const countUnder = createCounter(prefixes.flat());
  const countAt = createCounter(prefixes.map((pathPrefixes) => pathPrefixes.at(-1) ?? ""));
  const countInGroup = createCounter(operations.map(({ name }) => splitOperationName(name).group));
  return new Map(
    operations.map((operation, index) => {
      if (operation.deprecated || operation.server) return [operation, 0];
      const path = prefixes[index]?.at(-1) ?? "";
      // A path with one method and many descendants is usually an API index rather than a resource.
      const subtreeSize = countAt(path) > 1 ? countUnder(path) : 1 + Math.log(countUnder(path) || 1);
      return [operation, subtreeSize * Math.log(1 + countInGroup(splitOperationName(operation.name).group))];
    }),
  );
}

/** Weights are rounded so that the order is the same on every platform. Ties go to the shorter name. */
function sortByWeight(weights: Map<Operation, number>): Operation[] {
  const getWeight = (operation: Operation): number => Math.round((weights.get(operation) ?? 0) * 100);
  return [...weights.keys()].sort((a, b) => getWeight(b) - getWeight(a) || a.name.length - b.name.length);
}

export function sortByCentrality(operations: Operation[]): Operation[] {
  return sortByWeight(computeCentralities(operations));
}

/** Ranks the list, search and create operations of the main resources first, with diversification. */
export function sortByPriority(operations: Operation[], lookup: SchemaLookup): Operation[] {
  const centrality = computeCentralities(operations);
  const classifications = new Map(operations.map((operation) => [operation, classifyOperation(operation, lookup)]));
  // A search often has a separate path, such as `/search/issues`, so it inherits the centrality of its subject's list.
  const listCentrality = new Map<string, number>();
  for (const [operation, { action, subject }] of classifications) {
    if (action !== "list") continue;
    listCentrality.set(subject, Math.max(listCentrality.get(subject) ?? 0, centrality.get(operation) ?? 0));
  }
  const weights = new Map<Operation, number>();
  for (const [operation, { action, subject }] of classifications) {
    const ownCentrality = centrality.get(operation) ?? 0;
    const inherited = action === "search" && ownCentrality > 0 ? (listCentrality.get(subject) ?? 0) : 0;
    // An upserting PUT has the centrality of an item path, which does not indicate how often items are created.
    const priority = operation.method === "PUT" ? undefined : PRIORITY_BY_ACTION[action];
    weights.set(operation, Math.max(ownCentrality, inherited) * (priority ?? DEFAULT_PRIORITY));
  }

  const ranked: Operation[] = [];
  const byInitialWeight = sortByWeight(weights);
  while (ranked.length < DIVERSIFIED_RANK_COUNT && weights.size > 0) {
    const [selected] = sortByWeight(weights) as [Operation];
    ranked.push(selected);
    weights.delete(selected);
    for (const [other, weight] of weights) {
      const isSameGroup = splitOperationName(other.name).group === splitOperationName(selected.name).group;
      const isSameAction = classifications.get(other)?.action === classifications.get(selected)?.action;
      const groupFactor = isSameGroup ? REPEATED_GROUP_FACTOR : 1;
      weights.set(other, weight * groupFactor * (isSameAction ? REPEATED_ACTION_FACTOR : 1));
    }
  }
  return [...new Set([...ranked, ...byInitialWeight])];
}
