// Selects a package's operations and classifies them as reads or writes.

import type { Route } from "../../templates/runtime/core/catalog/operation.ts";
import {
  findMatchingRoutes,
  formatSelectorHint,
  isNameSelector,
} from "../../templates/runtime/core/catalog/selectors.ts";
import type { SpecReader } from "../load/references.ts";
import { InputError } from "../shared/errors.ts";
import { findWriteRoutes, isLikelyReadPost } from "./classify-writes.ts";
import type { SpecEndpoint } from "./model.ts";
import { AUTO_READS, type Model, type ModelOptions } from "./model.ts";

/** Returns the routes that match any of `selectors`. Throws an error that names `option` if a selector matches none. */
export function selectRoutes(selectors: string[], routes: Route[], option: string): Set<Route> {
  const selected = selectors.flatMap((selector) => {
    const matches = findMatchingRoutes(selector, routes);
    if (matches.length > 0) return matches;
    const hint = formatSelectorHint(selector, routes);
    throw new InputError(`${option} ${JSON.stringify(selector)} matches no operation. ${hint}`);
  });
  return new Set(selected);
}

type SelectionReport = Pick<Model, "writingGets" | "proposedReads" | "acceptedReads" | "excludedByName">;

/** An exact name selects only that operation, and not another whose id equals it, which was never accepted as a read. */
function selectReads(selectors: string[], routes: Route[]): Set<Route> {
  const byName = new Map(routes.map((route) => [route.name, route]));
  const patterns = selectors.filter((selector) => !byName.has(selector));
  const exactMatches = selectors.flatMap((selector) => byName.get(selector) ?? []);
  return new Set([...exactMatches, ...selectRoutes(patterns, routes, "--reads")]);
}

/** Sets each route's `writes` and applies the selection options. `login` is always excluded. */
export function selectOperations(
  endpoints: SpecEndpoint[],
  reader: SpecReader,
  options: ModelOptions,
  login?: Route,
): SelectionReport & { selected: Set<Route> } {
  const routes = endpoints.map(({ route }) => route);
  const { include = [], exclude = [], reads = [], writes = [] } = options;
  // If an operation is named `auto`, `--reads auto` selects that operation.
  const isAutoName = routes.some(({ name, operationId }) => name === AUTO_READS || operationId === AUTO_READS);
  const isAuto = reads.includes(AUTO_READS) && !isAutoName;

  const included = selectRoutes(include, routes, "--include");
  const excluded = selectRoutes(exclude, routes, "--exclude");
  const excludedByName = selectRoutes(exclude.filter(isNameSelector), routes, "--exclude");
  // The login's name is reserved too, or the password could be sent to another operation that took it.
  if (login) excludedByName.add(login);
  const readRoutes = selectReads(isAuto ? reads.filter((selector) => selector !== AUTO_READS) : reads, routes);
  const writeRoutes = selectRoutes(writes, routes, "--writes");
  const isIncluded = (route: Route): boolean =>
    (include.length === 0 || included.has(route)) && !excluded.has(route) && route !== login;
  const isUnclassified = (route: Route): boolean =>
    isIncluded(route) && !readRoutes.has(route) && !writeRoutes.has(route);

  const proposed = endpoints.filter((endpoint) => isUnclassified(endpoint.route) && isLikelyReadPost(endpoint, reader));
  if (isAuto) for (const { route } of proposed) readRoutes.add(route);
  const allWrites = findWriteRoutes(routes).difference(readRoutes).union(writeRoutes);
  for (const route of routes) route.writes = allWrites.has(route);

  const selected = new Set(routes.filter((route) => isIncluded(route) && !(options.readOnly && route.writes)));
  if (selected.size === 0) {
    const hint = proposed.length > 0 ? ` Some POSTs look like reads, and --reads ${AUTO_READS} would keep them.` : "";
    throw new InputError(`--include, --exclude and --read-only together leave no operation.${hint}`);
  }
  const proposedNames = proposed.map(({ route }) => route.name);
  const writingGets = routes.filter((route) => route.method === "GET" && route.writes && isUnclassified(route));
  return {
    selected,
    writingGets: writingGets.map(({ name }) => name),
    proposedReads: isAuto ? [] : proposedNames,
    acceptedReads: isAuto ? proposedNames : undefined,
    excludedByName: [...excludedByName],
  };
}
