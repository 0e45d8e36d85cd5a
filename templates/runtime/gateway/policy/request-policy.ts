import type { Catalog } from "../../core/catalog/catalog.ts";
import type { Route } from "../../core/catalog/operation.ts";
import { getPathKeyQuery } from "../../core/catalog/path-template.ts";
import { qualifyName } from "../../core/catalog/qualified-names.ts";
import { CallError, formatExcerpt } from "../../core/errors.ts";
import { SettingError, type Settings } from "../../core/settings/settings.ts";
import { parseHttpUrl } from "../../core/utils/http-url.ts";
import { BaseUrls } from "../../http/base-urls.ts";
import type { ExternalKind } from "../../http/transport.ts";
import { getDeclaredOverride, listMethodOverrides } from "./method-override.ts";
import { OperationRouter } from "./operation-router.ts";
import { hasDotSegment, listPathInterpretations } from "./path-normalization.ts";
import { formatRequestUrl, isWriteRequest, type RequestTarget } from "./request-target.ts";
import { RouteDenylist } from "./route-denylist.ts";
import { classifyWrite } from "./write-kind.ts";

/** The external origins that a program may reach without the credential. The tus protocol uploads with PATCH. */
const STORE_ACCESS = [
  { kind: "upload", setting: "UPLOAD_ORIGINS", methods: ["PUT", "POST", "PATCH"] },
  { kind: "storeDownload", setting: "DOWNLOAD_ORIGINS", methods: ["GET", "HEAD"] },
] as const;
/** Far above what servers accept. It bounds the time needed to check a URL. */
export const MAX_URL_LENGTH = 65_536;

function parseStoreOrigin(text: string, setting: string): string {
  const url = parseHttpUrl(text);
  if (url && url.href === `${url.origin}/` && !url.host.includes("*")) return url.origin;
  throw new SettingError(
    `${setting} must list origins such as https://bucket.example.com, with no path and no *, not "${url?.origin ?? text}…".`,
  );
}

/** Returns whether any server could interpret `path` as being under `basePath`. */
function isUnderBasePath(path: string, basePath: string): boolean {
  const [prefix = []] = listPathInterpretations(basePath);
  return listPathInterpretations(path).some((segments) => prefix.every((name, index) => segments[index] === name));
}

/** The operator's rules on request targets. Every request and every redirect is checked against them. */
export class RequestPolicy {
  readonly baseUrls: BaseUrls;
  readonly allowsUndeclared: boolean;
  /** The qualified name of this API's `api.request`, for messages. */
  readonly requestMethodName: string;
  readonly #settings: Settings;
  readonly #router: OperationRouter;
  readonly #excludedRoutes: RouteDenylist;
  readonly #writeRoutes: RouteDenylist;
  readonly #catalog: Catalog;
  readonly #stores: { kind: ExternalKind; variable: string; methods: readonly string[]; origins: string[] }[];
  readonly #listPolicies: () => RequestPolicy[];

  constructor(catalog: Catalog, settings: Settings, listPolicies: () => RequestPolicy[] = () => []) {
    this.baseUrls = new BaseUrls(catalog.getManifest().servers, settings);
    this.#stores = STORE_ACCESS.map(({ kind, setting, methods }) => {
      const variable = settings.getVariableName(setting);
      return {
        kind,
        variable,
        methods,
        origins: settings.getList(setting).map((text) => parseStoreOrigin(text, variable)),
      };
    });
    this.#catalog = catalog;
    this.allowsUndeclared = settings.getBoolean("ALLOW_UNDECLARED");
    this.requestMethodName = `api.${qualifyName(settings.api, "request")}`;
    this.#settings = settings;
    this.#listPolicies = listPolicies;
    this.#router = new OperationRouter(catalog);
    const listRoutes = () => catalog.getRoutes().values();
    this.#excludedRoutes = new RouteDenylist(this.baseUrls, () => catalog.getExcludedRoutes().values());
    this.#writeRoutes = new RouteDenylist(this.baseUrls, () => listRoutes().filter((route) => route.writes));
  }

  /** `path` may be as in the spec, or may start with the base URL's path. */
  resolvePath(method: string, path: string, query: string): RequestTarget {
    const prefix = this.baseUrls.find()?.path;
    const relativePath = prefix && path.startsWith(`${prefix}/`) ? path.slice(prefix.length) : path;
    for (const candidate of new Set([path, relativePath])) {
      const operation = this.#router.findOperation(method, candidate, query, () => true);
      // An operation with a link parameter matches any path, so it does not show that `prefix` is part of the route.
      if (candidate !== relativePath && operation?.parameters.some(({ link }) => link)) continue;
      if (operation) return { method, base: this.baseUrls.get(operation.server), path: candidate, query, operation };
    }
    return { method, base: this.baseUrls.get(), path: relativePath, query };
  }

  /** Returns `undefined` if `url` is outside the API. */
  resolveUrl(method: string, url: URL | undefined): RequestTarget | undefined {
    if (!url || url.username || url.password) return;
    const query = url.search.slice(1);
    const targets = this.baseUrls.listContaining(url).map((base): RequestTarget => {
      const path = url.pathname.slice(base.path.length);
      const isOnBase = (route: Route): boolean => this.baseUrls.find(route.server) === base;
      return { method, base, path, query, operation: this.#router.findOperation(method, path, query, isOnBase) };
    });
    return targets.find((target) => target.operation) ?? targets[0];
  }

  /** Returns `undefined` unless the operator allows `method` at the origin of `url`. */
  getStoreAccess(method: string, url: URL): ExternalKind {
    if (url.username || url.password) return undefined;
    return this.#stores.find(({ methods, origins }) => methods.includes(method) && origins.includes(url.origin))?.kind;
  }

  formatStoreHint(method: string, url: URL | undefined): string {
    const store = this.#stores.find(({ methods }) => methods.includes(method));
    if (!url || !store || store.origins.includes(url.origin)) return "";
    return ` If the API issued this URL for a file, the server's operator can add ${url.origin} to ${store.variable}.`;
  }

  /** If the undeclared `target` has a file path as one parameter's value, encodes its slashes as a typed call does. */
  resolveSlashedValue(target: RequestTarget): RequestTarget {
    const match = this.#router.findSlashedValue(target, (route) => this.baseUrls.find(route.server) === target.base);
    return match?.isPathLike ? { ...target, path: match.path, operation: match.operation } : target;
  }

  /** Throws if `target` can reach an excluded operation, or a write operation while `readOnlyReason` is set. */
  assertRouteAllowed(target: RequestTarget, readOnlyReason?: string): void {
    const route = this.#excludedRoutes.findReachableRoute(target);
    if (route)
      throw new CallError(`It would reach ${route.method} ${route.path}, which this server's operator has excluded.`);
    if (readOnlyReason === undefined) return;
    if (isWriteRequest(target)) throw new CallError(`It writes. ${readOnlyReason}`);
    const write = this.#writeRoutes.findReachableRoute(target);
    if (write) throw new CallError(`It would reach ${write.method} ${write.path}, which writes. ${readOnlyReason}`);
  }

  /** A target that `isServerProvided`, in a `Link` or `Location` header, need not be declared. */
  assertAllowed(target: RequestTarget, readOnlyReason: string | undefined, isServerProvided = false): void {
    const { method, base, path, query, operation, externalKind } = target;
    const urlLength = path.length + query.length;
    if (urlLength > MAX_URL_LENGTH) throw new CallError(`Its URL exceeds ${MAX_URL_LENGTH} characters.`);
    if (hasDotSegment(path)) throw new CallError(`Its path, ${formatExcerpt(path)}, has a "." or ".." segment.`);
    this.#assertOverridesAllowed(target, readOnlyReason);
    this.assertRouteAllowed(target, readOnlyReason);
    const sibling =
      !externalKind && this.#listPolicies().find((policy) => policy !== this && policy.#ownsTarget(target));
    if (sibling) {
      throw new CallError(
        `${formatExcerpt(base.path + path)} belongs to another API, which must not get this one's credential. Use api.${sibling.#settings.api}.`,
      );
    }
    if (operation || isServerProvided || externalKind || this.allowsUndeclared) return;
    throw new CallError(
      `${method} ${formatExcerpt(path)} is not declared in this API's spec. The server's operator can allow undeclared paths with ${this.#settings.getVariableName("ALLOW_UNDECLARED")}=1.`,
      () => this.#router.suggestRoutes(target, this.#settings.api),
    );
  }

  /** Allows only the method overrides that the operation declares, and applies the route rules to their methods. */
  #assertOverridesAllowed(target: RequestTarget, readOnlyReason: string | undefined): void {
    const { operation, query, methodOverride } = target;
    const methods = listMethodOverrides(query).map(([key, value]) => {
      if (new URLSearchParams(getPathKeyQuery(operation?.path ?? "")).has(key, value)) return value.toUpperCase();
      const parameter = operation?.parameters.find(({ in: location, name }) => location === "query" && name === key);
      const method = getDeclaredOverride(value, parameter?.schema, this.#catalog.schema);
      if (method) return method;
      throw new CallError(`${formatExcerpt(key)} would override the method. Call the operation itself.`);
    });
    for (const method of methodOverride ? [...methods, methodOverride] : methods) {
      // Approval judges the operation, so an override must not turn a read into a write, or a write into a delete.
      const addsWrite = !isWriteRequest(target) && isWriteRequest({ method });
      if (!operation || addsWrite || (method === "DELETE" && classifyWrite(operation, this.#catalog) !== "delete")) {
        throw new CallError(`It would override the method with ${formatExcerpt(method)}. Call the operation itself.`);
      }
      this.assertRouteAllowed({ ...target, method }, readOnlyReason);
    }
  }

  /** Returns whether another API's `target` belongs to this API, which is possible if the two share an origin. */
  #ownsTarget(target: RequestTarget): boolean {
    const { method, base, path, operation } = target;
    const sameOriginBases = this.baseUrls.listAll().filter(({ origin }) => origin === base.origin);
    if (sameOriginBases.length === 0) return false;
    const longerPaths = sameOriginBases.map((other) => other.path).filter(({ length }) => length > base.path.length);
    const prefixes = longerPaths.filter((prefix) => isUnderBasePath(base.path + path, prefix));
    // A spec may declare paths under another API's base URL, but a parameter's value must not lead there.
    if (operation) return prefixes.some((prefix) => !isUnderBasePath(base.path + operation.path, prefix));
    return prefixes.length > 0 || this.resolveUrl(method, new URL(formatRequestUrl(target)))?.operation !== undefined;
  }
}
