import type { Catalog } from "../../core/catalog/catalog.ts";
import { formatRoute, type Operation, type Route } from "../../core/catalog/operation.ts";
import {
  compareTemplates,
  getPathKeyQuery,
  listPlaceholders,
  PathRouter,
  type SegmentTemplate,
  splitPath,
  stripQueryAndFragment,
} from "../../core/catalog/path-template.ts";
import { qualifyName } from "../../core/catalog/qualified-names.ts";
import { findClosestNames } from "../../core/utils/closest-names.ts";
import { createLazyValue } from "../../core/utils/functions.ts";
import {
  decodePathSegments,
  decodePathTemplate,
  findMultiSegmentIndexes,
  matchesPathKeyQuery,
} from "./path-normalization.ts";
import type { RequestTarget } from "./request-target.ts";

/** The names of path parameters whose values commonly contain slashes. */
const PATH_LIKE_NAME = /(path|file|file_?name|dir|directory|folder|key|ref|branch|tag)(_?name)?$/i;
/** Bounds the search for a value with slashes, which is quadratic in the segment count. */
const MAX_SLASHED_SEGMENTS = 40;

type SlashedValue = { operation: Operation; path: string; name: string; isPathLike: boolean };
type RouteEntry = { route: Route; template: SegmentTemplate[] };

/** Orders the routes that match `path`, most specific first. */
function compareRouteEntries(a: RouteEntry, b: RouteEntry, path: string): number {
  const compareBy = (getRank: (key: string) => number): number => getRank(a.route.path) - getRank(b.route.path);
  return (
    compareTemplates(a.template, b.template) ||
    compareBy((key) => -getPathKeyQuery(key).length) ||
    compareBy((key) => Number(key.includes("#"))) ||
    compareBy((key) => Number(stripQueryAndFragment(key).endsWith("/") !== path.endsWith("/")))
  );
}

/** Maps a method and a concrete path to an operation. */
export class OperationRouter {
  readonly #catalog: Catalog;

  constructor(catalog: Catalog) {
    this.#catalog = catalog;
  }

  readonly #getRouter = createLazyValue(() => {
    const router = new PathRouter<RouteEntry>();
    for (const route of this.#catalog.getRoutes().values()) {
      const template = decodePathTemplate(route.path);
      router.add(route.method, template, { route, template });
    }
    return router;
  });

  findOperation(method: string, path: string, query: string, filter: (route: Route) => boolean): Operation | undefined {
    const segments = decodePathSegments(path);
    const [best] = this.#getRouter()
      .match(method, segments, () => true)
      .filter(({ route }) => filter(route) && matchesPathKeyQuery(query, route.path))
      .filter((entry) => entry.template.length === segments.length || this.#matchesMultiSegmentPath(entry, segments))
      .sort((a, b) => compareRouteEntries(a, b, path));
    return best && this.#catalog.getOperations().get(best.route.name);
  }

  /** Finds an operation that matches if consecutive segments of the path are one parameter's value. */
  findSlashedValue(
    { method, path, query }: RequestTarget,
    filter: (route: Route) => boolean,
  ): SlashedValue | undefined {
    const segments = splitPath(path);
    if (segments.length > MAX_SLASHED_SEGMENTS) return undefined;
    const matches: SlashedValue[] = [];
    for (let length = 2; length <= segments.length; length++) {
      for (let start = segments.length - length; start >= 0; start--) {
        const value = segments.slice(start, start + length).join("%2F");
        const candidate = `/${segments.toSpliced(start, length, value).join("/")}${path.endsWith("/") ? "/" : ""}`;
        const operation = this.findOperation(method, candidate, query, filter);
        const [name] = listPlaceholders(splitPath(operation?.path ?? "")[start] ?? "");
        if (operation && name)
          matches.push({ operation, path: candidate, name, isPathLike: PATH_LIKE_NAME.test(name) });
      }
    }
    return matches.find(({ isPathLike }) => isPathLike) ?? matches[0];
  }

  suggestRoutes(target: RequestTarget, api: string): string {
    const { method, path } = target;
    const match = this.findSlashedValue(target, () => true);
    const hint = match ? ` A slash in the value of {${match.name}} must be written as %2F.` : "";
    const routes = this.#findClosestRoutes(method, path);
    const labels = routes.map((route) => `${formatRoute(route)} (api.${qualifyName(api, route.name)})`);
    return labels.length > 0 ? `Nearest: ${labels.join(", ")}.${hint}` : "";
  }

  /** Returns whether `segments` match a shorter template, with only multi-segment parameters spanning several. */
  #matchesMultiSegmentPath({ route, template }: RouteEntry, segments: string[]): boolean {
    const indexes = findMultiSegmentIndexes(this.#catalog.getOperations().get(route.name) as Operation);
    if (indexes.length === 0) return false;
    return new PathRouter().add("", template, route).match("", segments, (index) => indexes.includes(index)).length > 0;
  }

  #findClosestRoutes(method: string, path: string): Route[] {
    const routes = this.#catalog.getRoutes().values();
    const segments = decodePathSegments(path);
    const methods = [...new Set(routes.map((route) => route.method))];
    const samePathEntries = methods.flatMap((otherMethod) => this.#getRouter().match(otherMethod, segments));
    if (samePathEntries.length > 0) return samePathEntries.slice(0, 4).map(({ route }) => route);

    // Each template is expanded with the values in `path`, so that only its static segments can differ.
    const expandSegment = (part: string, index: number) => (part.includes("{") ? (segments[index - 1] ?? "") : part);
    const candidates = routes.filter((route) => route.method === method);
    const routesByPath = new Map(
      candidates.map((route) => [route.path.split("/").map(expandSegment).join("/"), route]),
    );
    return findClosestNames(path, routesByPath.keys(), 2).map((key) => routesByPath.get(key) as Route);
  }
}
