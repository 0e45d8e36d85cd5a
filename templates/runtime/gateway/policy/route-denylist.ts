import type { ExcludedRoute } from "../../core/catalog/format.ts";
import {
  getSpecificity,
  isStaticSegment,
  matchesTemplate,
  PathRouter,
  type SegmentTemplate,
} from "../../core/catalog/path-template.ts";
import { createLazyValue } from "../../core/utils/functions.ts";
import type { BaseUrls } from "../../http/base-urls.ts";
import {
  decodePathSegments,
  decodePathTemplate,
  findMultiSegmentIndexes,
  foldCase,
  listPathInterpretations,
  matchesPathKeyQuery,
} from "./path-normalization.ts";
import type { RequestTarget } from "./request-target.ts";

type DeniedRoute = { route: ExcludedRoute; template: SegmentTemplate[] };

/** Returns whether every router matches `path` to `own` rather than `other`, as `/users/me` precedes `/users/{id}`. */
function hasPrecedence(own: SegmentTemplate[], other: SegmentTemplate[], path: string[]): boolean {
  // If `other` matches only through a multi-segment parameter, the template with more static segments has precedence.
  const isMultiSegment = other.length !== path.length;
  if (isMultiSegment && own.filter(isStaticSegment).length > other.filter(isStaticSegment).length) return true;
  if (isMultiSegment ? own.length !== other.length : !matchesTemplate(own, path)) return false;
  const deltas = own.map((segment, index) => getSpecificity(segment) - getSpecificity(other[index] as SegmentTemplate));
  return deltas.every((delta) => delta >= 0) && deltas.some((delta) => delta > 0);
}

/** Returns the first index at which a denied route's parameter may span segments: where one of this request's does. */
function getMultiSegmentStart({ operation, base, path }: RequestTarget, template: SegmentTemplate[]): number {
  if (!operation) return 0;
  if (decodePathSegments(base.path + path).length === template.length) return Number.POSITIVE_INFINITY;
  const baseLength = template.length - decodePathTemplate(operation.path).length;
  return baseLength + Math.min(...findMultiSegmentIndexes(operation));
}

/** Detects requests that any server could route to one of a set of denied routes. */
export class RouteDenylist {
  readonly #baseUrls: BaseUrls;
  readonly #getRouter: () => PathRouter<DeniedRoute>;

  constructor(baseUrls: BaseUrls, listRoutes: () => ExcludedRoute[]) {
    this.#baseUrls = baseUrls;
    this.#getRouter = createLazyValue(() => {
      const router = new PathRouter<DeniedRoute>();
      for (const route of listRoutes()) {
        const { origin, template } = this.#resolveRoute(route);
        router.add(`${route.method} ${origin}`, template, { route, template });
      }
      return router;
    });
  }

  #resolveRoute({ path, server }: ExcludedRoute): { origin?: string; template: SegmentTemplate[] } {
    const base = this.#baseUrls.find(server) ?? this.#baseUrls.find();
    const template = decodePathTemplate(`${base?.path ?? ""}/${path}`);
    return { origin: base?.origin, template: template.map((segment) => segment.map(foldCase)) };
  }

  findReachableRoute(target: RequestTarget): ExcludedRoute | undefined {
    const { method, base, path, query, operation } = target;
    const router = this.#getRouter();
    // Most servers handle an undeclared HEAD with the GET handler.
    const methods = method === "HEAD" && !operation ? [method, "GET"] : [method];
    const keys = methods.map((name) => `${name} ${base.origin}`).filter((key) => router.has(key));
    if (keys.length === 0) return;
    const ownTemplate = operation ? this.#resolveRoute(operation).template : [];
    const startIndex = getMultiSegmentStart(target, ownTemplate);
    for (const segments of listPathInterpretations(base.path + path)) {
      const matches = keys.flatMap((key) => router.match(key, segments, (index) => index >= startIndex));
      for (const { route, template } of matches) {
        if (!hasPrecedence(ownTemplate, template, segments) && matchesPathKeyQuery(query, route.path)) return route;
      }
    }
  }
}
