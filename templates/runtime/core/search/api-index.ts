import type { CatalogView } from "../catalog/catalog.ts";
import { findSection } from "../catalog/doc-sections.ts";
import type { Route } from "../catalog/operation.ts";
import { matchesTemplate, parsePathTemplate, splitPath, stripQueryAndFragment } from "../catalog/path-template.ts";
import { createLazyValue } from "../utils/functions.ts";
import { SEARCH_INDEX_FILE } from "./format.ts";
import { InvertedIndex } from "./inverted-index.ts";
import { parseQuery } from "./query.ts";
import { buildQueryTerms } from "./query-terms.ts";
import { type Ranking, rankEntries } from "./ranking.ts";
import { scoreEntries } from "./scorer.ts";

const ROUTE_QUERY = /^(?:([a-z]+)\s+)?(\/\S*)$/i;

function normalizeLabel(text: string): string {
  return text.toLowerCase().replace(/\.$/, "");
}

/** A route's labels are its name, operationId and summary. A deprecated route must not win a query by its summary. */
function indexByLabel(routes: Route[]): Map<string, Set<Route>> {
  const routesByLabel = new Map<string, Set<Route>>();
  for (const route of routes) {
    for (const label of [route.name, route.operationId, route.deprecated ? "" : route.summary]) {
      if (label) routesByLabel.getOrInsert(normalizeLabel(label), new Set()).add(route);
    }
  }
  return routesByLabel;
}

function findByLabel(routesByLabel: Map<string, Set<Route>>, query: string): Route[] {
  const label = routesByLabel.has(normalizeLabel(query)) ? query : query.replace(/^api\.|\(\)$/g, "");
  const routes = [...(routesByLabel.get(normalizeLabel(label)) ?? [])];
  // A label that several routes share, such as "Get details", matches only as a name or an operationId.
  if (routes.length === 1) return routes;
  return [...routes.filter(({ name }) => name === label), ...routes.filter(({ operationId }) => operationId === label)];
}

/** `path` may rename or fill in a template's parameters. The template with the most literal characters wins. */
function findByPath(routes: Route[], path: string): Route[] {
  const exactMatches = routes.filter((route) => route.path === path);
  if (exactMatches.length > 0) return exactMatches;
  const segments = splitPath(stripQueryAndFragment(path));
  const scores = routes
    .map((route) => parsePathTemplate(stripQueryAndFragment(route.path)))
    .map((template) => (matchesTemplate(template, segments) ? template.flat().join("").length : -1));
  const maxScore = scores.reduce((max, score) => Math.max(max, score), 0);
  // Among paths that differ only after a `?` or `#`, the one without a suffix sorts first.
  return routes.filter((_, index) => scores[index] === maxScore).sort((a, b) => a.path.length - b.path.length);
}

/** The search index of one API, loaded on first use. */
export class ApiIndex {
  readonly #catalog: CatalogView;
  readonly #getRoutesByLabel = createLazyValue(() => indexByLabel(this.#catalog.getRoutes().values()));
  readonly getInvertedIndex: () => InvertedIndex = createLazyValue(
    () => new InvertedIndex(this.#catalog.read(SEARCH_INDEX_FILE).toString()),
  );

  constructor(catalog: CatalogView) {
    this.#catalog = catalog;
  }

  /** Returns the names of the entries that `text` identifies by name, operationId, summary or route. */
  findExactMatches(text: string): string[] {
    if (findSection(this.#catalog, text)) return [text];
    const [, method, path] = ROUTE_QUERY.exec(text) ?? [];
    if (!path) return findByLabel(this.#getRoutesByLabel(), text).map(({ name }) => name);
    const hasMethod = (route: Route): boolean => !method || route.method === method.toUpperCase();
    return findByPath(this.#catalog.getRoutes().values().filter(hasMethod), path).map(({ name }) => name);
  }

  rank(text: string, limit: number): Ranking {
    const index = this.getInvertedIndex();
    const query = parseQuery(text, index.verbs);
    return rankEntries(index, query, scoreEntries(index, query, buildQueryTerms(query.words, index)), limit);
  }
}
