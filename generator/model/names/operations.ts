import { splitOperationName } from "../../../templates/runtime/core/catalog/catalog.ts";
import { formatRoute, type Route } from "../../../templates/runtime/core/catalog/operation.ts";
import { normalizePathTemplate } from "../../../templates/runtime/core/catalog/path-template.ts";
import { createWordSet } from "../../../templates/runtime/core/utils/text.ts";
import { compareText } from "../../load/spec-node.ts";
import { createNamer } from "./candidates.ts";
import { assignUniqueNames } from "./unique.ts";

/** Properties that JavaScript reads implicitly, for example when it awaits or serializes an object. */
const BUILT_IN_PROPERTY_NAMES = createWordSet(
  `then toJSON prototype constructor toString toLocaleString valueOf hasOwnProperty isPrototypeOf propertyIsEnumerable
  __proto__ __defineGetter__ __defineSetter__ __lookupGetter__ __lookupSetter__`,
);
const OPERATION_NAME = /^([A-Za-z_$][\w$]*\.)?[A-Za-z_$][\w$]*$/;

function isReserved(name: string, isTopLevel: boolean): boolean {
  return BUILT_IN_PROPERTY_NAMES.has(name) || (isTopLevel && name === "request");
}

/** The simplest route sorts first, and so wins a name collision. */
function compareRoutes(a: Route, b: Route): number {
  const byDeprecation = Number(a.deprecated ?? false) - Number(b.deprecated ?? false);
  return byDeprecation || a.path.length - b.path.length || compareText(a.path + a.method, b.path + b.method);
}

/** Maps existing routes to their published names. Renaming a path parameter does not change a route's identity. */
function matchPublishedNames(routes: Route[], published: Record<string, string>): Map<Route, string> {
  const retained = new Map<Route, string>();
  const names = new Set<string>();
  const groups = new Set<string>();
  // Routes are matched literally first, and then with parameter names ignored.
  for (const getKey of [(routeKey: string) => routeKey, normalizePathTemplate]) {
    const byKey = new Map(Object.entries(published).map(([routeKey, name]) => [getKey(routeKey), name]));
    for (const route of routes) {
      const name = byKey.get(getKey(formatRoute(route)));
      if (name === undefined || retained.has(route) || !OPERATION_NAME.test(name)) continue;
      const { group, method } = splitOperationName(name);
      if (isReserved(group, true) || isReserved(method, !group)) continue;
      if (names.has(name) || groups.has(name) || names.has(group)) continue;
      retained.set(route, name);
      names.add(name);
      groups.add(group);
    }
  }
  return retained;
}

/** Sets a unique `name` on each route, independent of their order. `published` is keyed by `METHOD /path`. */
export function assignOperationNames(routes: Route[], published: Record<string, string> = {}): void {
  const sorted = routes.toSorted(compareRoutes);
  const retained = matchPublishedNames(sorted, published);
  const publishedNames = new Set(retained.values());
  const getCandidates = createNamer(sorted);
  function* generateNames(route: Route): Iterable<string> {
    let { group, methods } = getCandidates(route);
    while (isReserved(group, true) || publishedNames.has(group)) group += "Api";
    for (const method of methods) {
      const name = isReserved(method, !group) ? `${method}Operation` : method;
      yield group ? `${group}.${name}` : name;
    }
  }
  // A top-level method must not have the name of a group.
  const reservedNames = [...publishedNames].flatMap((name) => [name, splitOperationName(name).group]);
  const unnamed = sorted.filter((route) => !retained.has(route));
  const generated = assignUniqueNames(unnamed, generateNames, reservedNames);
  for (const [route, name] of [...retained, ...generated]) route.name = name;
}
