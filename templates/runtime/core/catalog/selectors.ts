// Selectors match operations, in the generator's options and in the server's `CONFIRM`.

import { findClosestNames } from "../utils/closest-names.ts";
import { splitOperationName } from "./catalog.ts";
import { formatRoute, type Route } from "./operation.ts";
import { normalizePathTemplate, stripQueryAndFragment } from "./path-template.ts";

interface Selector {
  matches(route: Route): boolean;
  /** Selectors of the same form that would match the route. */
  listSuggestions(route: Route): string[];
}

const TAG_SELECTOR = /^tag:\s*(.+)$/is;
const ROUTE_SELECTOR = /^(?:(\S+)\s+)?(\/.*)$/s;
/** Matches `/**`, a run of stars, or a character that must be escaped in a regular expression. */
const GLOB_TOKEN = /\/\*\*(?=\/|$)|\*+|[^\w]/g;

/**
 * Only `*` and `**` are special. A file glob library is unsuitable: paths contain braces and brackets, and its `**`
 * skips some segments, which an exclusion must not.
 */
function compileGlob(pattern: string, starPattern: string): (text: string) => boolean {
  const source = pattern.replace(GLOB_TOKEN, (part) => {
    if (part === "/**") return "(?:/.*)?";
    if (part === "*") return starPattern;
    return part.startsWith("*") ? ".*" : `\\${part}`;
  });
  const regex = new RegExp(`^${source}$`, "s");
  return (text) => regex.test(text);
}

export function isNameSelector(text: string): boolean {
  return !TAG_SELECTOR.test(text.trim()) && !ROUTE_SELECTOR.test(text.trim());
}

function parseSelector(text: string): Selector {
  const [, tag] = TAG_SELECTOR.exec(text) ?? [];
  if (tag !== undefined) {
    const isTag = compileGlob(tag.toLowerCase(), ".*");
    return {
      matches: (route) => route.tags.some((routeTag) => isTag(routeTag.toLowerCase())),
      listSuggestions: (route) => route.tags.map((routeTag) => `tag:${routeTag}`),
    };
  }
  const [, method = "*", path] = ROUTE_SELECTOR.exec(text) ?? [];
  if (path !== undefined) {
    const isPath = compileGlob(normalizePathTemplate(path), "[^/]*");
    return {
      matches: (route) =>
        (method === "*" || method.toUpperCase() === route.method) &&
        [route.path, stripQueryAndFragment(route.path)].some((routePath) => isPath(normalizePathTemplate(routePath))),
      listSuggestions: (route) => [formatRoute(route)],
    };
  }
  const isName = compileGlob(text, ".*");
  return {
    matches: (route) => isName(route.name) || route.operationId === text,
    listSuggestions: ({ name }) => [name, ...(name.includes(".") ? [`${splitOperationName(name).group}.*`] : [])],
  };
}

export function findMatchingRoutes(selector: string, routes: Route[]): Route[] {
  return routes.filter(parseSelector(selector.trim()).matches);
}

export function formatSelectorHint(selector: string, routes: Route[]): string {
  const candidates = new Set(routes.flatMap(parseSelector(selector.trim()).listSuggestions));
  const suggestions = findClosestNames(selector, candidates).map((name) => JSON.stringify(name));
  const hint = suggestions.length > 0 ? `Nearest: ${suggestions.join(", ")}. ` : "";
  return `${hint}A selector is "tag:NAME", a name such as "issues.*", or "METHOD /path/**".`;
}
