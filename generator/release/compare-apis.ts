import type { Catalog } from "../../templates/runtime/core/catalog/catalog.ts";
import { type ApiManifest, DATA_FILES } from "../../templates/runtime/core/catalog/format.ts";
import { formatRoute, type Operation, type Route } from "../../templates/runtime/core/catalog/operation.ts";
import { stripPlaceholderNames } from "../../templates/runtime/core/catalog/path-template.ts";
import type { Schema } from "../../templates/runtime/core/catalog/schema.ts";
import { type PackageFileReader, readCatalog } from "../emit/catalog.ts";
import type { Detail } from "../shared/types.ts";
import { type Changes, createChangeEntry, getHighestLevel, type OperationChange } from "./change.ts";
import { SchemaComparison, type SchemaPair } from "./compare-schemas.ts";
import { diffPresence } from "./constraints.ts";

function getArguments({ parameters, body }: Operation): Map<string, { required: boolean; schema: Schema }> {
  const argumentsByName = new Map(parameters.map(({ argument, required, schema }) => [argument, { required, schema }]));
  if (body) argumentsByName.set("body", { required: body.required, schema: body.contents[0]?.schema ?? {} });
  return argumentsByName;
}

/** Returns the union of each status's first media type, which is the one that is requested. */
function getResultSchema(results: Operation["results"]): Schema | undefined {
  const preferred = results.filter((result) => result === results.find(({ status }) => status === result.status));
  const bodies = preferred.flatMap(({ mediaType, schema = {} }) => (mediaType ? [schema] : []));
  return bodies.length > 1 ? { anyOf: bodies } : bodies[0];
}

/** Returns the direct changes, and the schema pairs whose changes are known after `schemas.compareAll()`. */
function compareOperation(
  before: Operation,
  after: Operation,
  schemas: SchemaComparison,
): { details: Detail[]; pairs: SchemaPair[] } {
  const details: Detail[] = [];
  const pairs: SchemaPair[] = [];
  const addChange = (breaking: boolean, message: string): number => details.push(createChangeEntry(breaking, message));

  const [oldRoute, newRoute] = [before, after].map(({ method, path }) => `${method} ${stripPlaceholderNames(path)}`);
  if (oldRoute !== newRoute) addChange(true, `moved from ${formatRoute(before)}`);
  // Becoming a write is breaking, because read-only mode and the `read` tool then reject the operation.
  if (before.writes !== after.writes) addChange(after.writes, after.writes ? "now writes" : "no longer writes");
  if (before.server !== after.server) addChange(false, "is now served from another base URL");
  if (after.deprecated && !before.deprecated) addChange(false, "is now deprecated");
  if (before.pagination && !after.pagination) addChange(true, "can no longer be paginated");
  if (after.pagination && !before.pagination) addChange(false, "can now be paginated");

  const [oldArguments, newArguments] = [getArguments(before), getArguments(after)];
  for (const name of new Set([...oldArguments.keys(), ...newArguments.keys()])) {
    const [oldArgument, newArgument] = [oldArguments.get(name), newArguments.get(name)];
    for (const [breaking, description] of diffPresence(oldArgument, newArgument, "request"))
      addChange(breaking, `request: ${name} ${description}`);
    if (oldArgument && newArgument)
      pairs.push(schemas.addPair([oldArgument.schema], [newArgument.schema], "request", name));
  }
  if (before.body && after.body) {
    const accepted = after.body.contents.map(({ mediaType }) => mediaType);
    const removedContents = before.body.contents.filter(({ mediaType }) => !accepted.includes(mediaType));
    for (const { mediaType } of removedContents) addChange(true, `request: body can no longer be sent as ${mediaType}`);
  }

  const [oldResult, newResult] = [getResultSchema(before.results), getResultSchema(after.results)];
  if (oldResult && newResult) pairs.push(schemas.addPair([oldResult], [newResult], "response", "body"));
  else if (oldResult) addChange(true, "response: body was removed");
  else if (newResult) addChange(false, "response: body is new");
  const [wasOptional, isOptional] = [before, after].map(({ results }) => results.some(({ mediaType }) => !mediaType));
  if (oldResult && newResult && isOptional && !wasOptional) addChange(true, "response: body may now be empty");
  return { details, pairs };
}

type NamedRoute = Pick<Route, "name" | "method" | "path"> & { writes?: boolean };

function createOperationChange(route: NamedRoute, details: Detail[], rest: Partial<OperationChange>): OperationChange {
  const { name, method, path, writes = false } = route;
  const breaking = getHighestLevel(details) === "major";
  return { name, method, path, writes, newlyWrites: false, breaking, details, ...rest };
}

/** Compares two lists of feature labels, such as "the tool search". */
export function compareFeatures(before: string[], after: string[]): Detail[] {
  const removed = before.filter((feature) => !after.includes(feature));
  const added = after.filter((feature) => !before.includes(feature));
  return [
    ...removed.map((feature) => createChangeEntry(true, `${feature} was removed`)),
    ...added.map((feature) => createChangeEntry(false, `${feature} is new`)),
  ];
}

function listSettingLabels({ auth, servers }: ApiManifest): string[] {
  const settings = [...auth.settings.map(({ name }) => name), ...Object.keys(servers.others)];
  return settings.map((name) => `the setting ${name}`);
}

/** Omits the scopes, which change with every new operation. */
function serializeSchemes({ auth }: ApiManifest): string {
  return JSON.stringify(auth.schemes, (key, value) => (key === "scopes" ? undefined : value));
}

function compareServers(before: ApiManifest, after: ApiManifest): Detail[] {
  const details = compareFeatures(listSettingLabels(before), listSettingLabels(after));
  if (before.envPrefix !== after.envPrefix)
    details.push(createChangeEntry(true, `settings now start with ${after.envPrefix}`));
  // Credentials are sent to these URLs, so a reviewer must see every change to them.
  const oldServers: Record<string, { url: string }> = { BASE_URL: before.servers.main, ...before.servers.others };
  for (const [name, { url }] of Object.entries({ BASE_URL: after.servers.main, ...after.servers.others })) {
    const oldUrl = oldServers[name]?.url;
    const isHostRemoved = URL.canParse(oldUrl ?? "") && !URL.canParse(url);
    if (oldUrl !== url)
      details.push(createChangeEntry(isHostRemoved, `the default of ${name} is now ${url || "empty"}`));
  }
  if (serializeSchemes(before) !== serializeSchemes(after)) {
    details.push(createChangeEntry(false, "how or where credentials are sent has changed"));
  }
  return details;
}

function compareRetainedOperations(before: Catalog, after: Catalog): OperationChange[] {
  const schemas = new SchemaComparison(before.schema, after.schema);
  const operations = after.getOperations().values();
  const retained = operations.flatMap((operation) => {
    const previous: Operation | undefined = before.getOperations().get(operation.name);
    return previous ? [{ previous, operation, ...compareOperation(previous, operation, schemas) }] : [];
  });
  schemas.compareAll();
  return retained.flatMap(({ previous, operation, details: directChanges, pairs }) => {
    const changes = [...directChanges, ...pairs.flatMap((pair) => [...pair.details.values()])];
    const details = [...new Map(changes.map((change) => [change.message, change])).values()];
    const { name, writes } = operation;
    if (details.length === 0) {
      if (before.getOperations().getJson(name) === after.getOperations().getJson(name)) return [];
      details.push({ level: "patch", message: "its documentation or other details changed" });
    }
    return createOperationChange(operation, details, { newlyWrites: writes && !previous.writes });
  });
}

function parseRouteLine(line: string, name: string): NamedRoute {
  const space = line.indexOf(" ");
  return { name, method: line.slice(0, space), path: line.slice(space + 1) };
}

const OPERATION_FILES = [`data/${DATA_FILES.operations}`, `data/${DATA_FILES.schemas}`];
/** Without these files, `compareApis` detects only added and removed operations. */
export const COMPARED_FILES: string[] = [`data/${DATA_FILES.manifest}`, ...OPERATION_FILES];

/** `names` are the published operations by `METHOD /path`. `before` is undefined if the old data is unavailable. */
export function compareApis(
  names: Record<string, string>,
  before: PackageFileReader | undefined,
  after: PackageFileReader,
): Omit<Changes, "earlier" | "breaking"> {
  const [oldCatalog, catalog] = [before && readCatalog(before), readCatalog(after)];
  const routes = catalog.getRoutes();
  const addedNames = new Set(routes.keys()).difference(new Set(Object.values(names)));
  const added = [...addedNames].map((name) => routes.get(name) as Route);
  const removed = Object.entries(names)
    .filter(([, name]) => !routes.has(name))
    .map(([line, name]) => oldCatalog?.getOperations().get(name) ?? parseRouteLine(line, name));
  const hasChanges = oldCatalog && OPERATION_FILES.some((path) => before?.(path) !== after(path));
  return {
    added: added.map((route) => createOperationChange(route, [], { newlyWrites: route.writes })),
    removed: removed.map((route) => createOperationChange(route, [], { breaking: true })),
    changed: hasChanges ? compareRetainedOperations(oldCatalog, catalog) : [],
    server: oldCatalog ? compareServers(oldCatalog.getManifest(), catalog.getManifest()) : [],
  };
}
