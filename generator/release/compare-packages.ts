import { computeDigest } from "../../templates/runtime/core/catalog/digest.ts";
import { DATA_FILES, type RecipeRecord } from "../../templates/runtime/core/catalog/format.ts";
import { formatRoute } from "../../templates/runtime/core/catalog/operation.ts";
import { RECIPES_FILE } from "../../templates/runtime/core/catalog/package-files.ts";
import { stripPlaceholderNames } from "../../templates/runtime/core/catalog/path-template.ts";
import { qualifyName, UNNAMED_API } from "../../templates/runtime/core/catalog/qualified-names.ts";
import { type PackageFileReader, readPackageCatalog } from "../emit/catalog.ts";
import type { ServerContent } from "../emit/content.ts";
import { getApiDataPath } from "../emit/files.ts";
import { filterCallableRecipes, type RecipeMap } from "../emit/recipes/read.ts";
import type { Model } from "../model/model.ts";
import { GENERATOR_PACKAGE } from "../shared/generator-package.ts";
import { formatJson, isValidJson, parseIntactRows } from "../shared/json-file.ts";
import { prefixWithApiName } from "../shared/per-api.ts";
import type { Detail } from "../shared/types.ts";
import type { ExistingPackage } from "../write/existing-package.ts";
import type { PackageLock } from "../write/lock.ts";
import { type Changes, createChangeEntry, getHighestLevel, type OperationChange, summarizeChanges } from "./change.ts";
import { COMPARED_FILES, compareApis, compareFeatures } from "./compare-apis.ts";
import { hasBreakingParameters } from "./compare-parameters.ts";

function readRecipeTable(read: PackageFileReader): RecipeMap {
  return filterCallableRecipes(new Map(parseIntactRows<RecipeRecord>(read(`data/${RECIPES_FILE}`))));
}

function compareRecipe(name: string, before: RecipeRecord | undefined, after: RecipeRecord | undefined): Detail[] {
  const subject = `the recipe ${name}`;
  if (!before) return [createChangeEntry(false, `${subject} is new`)];
  if (!after) return [createChangeEntry(true, `${subject} was removed`)];
  const wasValid = before.errors.length === 0;
  if (wasValid && after.errors.length > 0) return [createChangeEntry(true, `${subject} no longer compiles`)];
  if (wasValid && before.parameters && after.parameters && hasBreakingParameters(before.parameters, after.parameters))
    return [createChangeEntry(true, `${subject} takes other arguments`)];
  if (before.signature !== after.signature) return [createChangeEntry(false, `the signature of ${subject} changed`)];
  return before.digest === after.digest ? [] : [{ level: "patch", message: `${subject} changed` }];
}

function compareRecipes(readOld: PackageFileReader, readNew: PackageFileReader): Detail[] {
  const before = readRecipeTable(readOld);
  const after = readRecipeTable(readNew);
  const names = new Set([...before.keys(), ...after.keys()]);
  return [...names].flatMap((name) => compareRecipe(name, before.get(name), after.get(name)));
}

const MANIFEST_PATH = `data/${DATA_FILES.manifest}`;
const UNKNOWN_DATA_MESSAGE = "the old data/ is missing or edited, so changes within operations are not known";

interface PackageVersions {
  lock: PackageLock;
  readOld: PackageFileReader;
  readNew: PackageFileReader;
}

type ApiChanges = Omit<Changes, "earlier" | "breaking">;

function matchesLock(lock: PackageLock, read: PackageFileReader, paths: string[]): boolean {
  return paths.every((path) => computeDigest(read(path) ?? "") === lock.files[path]);
}

function compareApi(api: string, isRetained: boolean, { lock, readOld, readNew }: PackageVersions): ApiChanges {
  const names = lock.apis.get(api)?.names;
  const readBefore: PackageFileReader = (path) => readOld(getApiDataPath(api, path));
  const readAfter: PackageFileReader = (path) => (isRetained ? readNew(getApiDataPath(api, path)) : undefined);
  if (!names || !isRetained) {
    return { ...compareApis(names ?? {}, undefined, readAfter), server: [describeApiPresence(api, isRetained)] };
  }
  const paths = COMPARED_FILES.map((path) => getApiDataPath(api, path));
  // Deleted or edited data is not a reliable record of what was published.
  const isIntact = matchesLock(lock, readOld, paths);
  const changes = compareApis(names, isIntact ? readBefore : undefined, readAfter);
  if (!isIntact && !matchesLock(lock, readNew, paths))
    changes.server.push(createChangeEntry(true, UNKNOWN_DATA_MESSAGE));
  const server = changes.server.map((change) => ({ ...change, message: prefixWithApiName(api, change.message) }));
  return { ...changes, server };
}

/** The unnamed API is added or removed only when a package switches between single-API and multi-API. */
function describeApiPresence(api: string, isAdded: boolean): Detail {
  if (api !== UNNAMED_API) return createChangeEntry(!isAdded, `the API ${api} ${isAdded ? "is new" : "was removed"}`);
  const adverb = isAdded ? "no longer" : "now";
  return createChangeEntry(true, `the names of methods and settings ${adverb} include the name of their API`);
}

function compareTools({ lock, readOld, readNew }: PackageVersions): Detail[] {
  const listTools = (read: PackageFileReader): string[] => {
    const { presentation } = readPackageCatalog(read).getManifest();
    return presentation.tools.map(({ name }) => `the tool ${name}`);
  };
  if (matchesLock(lock, readOld, [MANIFEST_PATH])) return compareFeatures(listTools(readOld), listTools(readNew));
  // In a single-API package this manifest is also the API's, so `compareApi` reports the corruption.
  if (lock.apis.has(UNNAMED_API) || matchesLock(lock, readNew, [MANIFEST_PATH])) return [];
  const message = `the old ${MANIFEST_PATH} is missing or edited, so changes to the tools are not known`;
  return [createChangeEntry(true, message)];
}

/** A new minimum version of Node breaks the users who run an older one. */
function compareNodeRange({ bases }: PackageLock): Detail[] {
  const previous = bases["package.json"]?.engines as { node?: string } | undefined;
  const { node } = GENERATOR_PACKAGE.engines;
  return previous?.node === node ? [] : [createChangeEntry(true, `the package now requires Node ${node}`)];
}

export function comparePackages(existing: ExistingPackage, content: ServerContent, earlier: Detail[]): Changes {
  const { directory, lock } = existing;
  const cache = new Map<string, string>();
  const readOld: PackageFileReader = (path) => {
    const text = cache.getOrInsertComputed(path, () => directory.readText(path) ?? "");
    // Restores the generator's formatting, which a code formatter may have changed.
    return path.endsWith(".json") && isValidJson(text) ? formatJson(JSON.parse(text)) : text;
  };
  const readNew: PackageFileReader = (path) => content.files.get(path);
  const versions = { lock, readOld, readNew };

  const apis = [...new Set([...lock.apis.keys(), ...content.apis.keys()])];
  const byApi = apis.map((api) => ({ api, ...compareApi(api, content.apis.has(api), versions) }));
  const listChanges = (kind: "added" | "removed" | "changed"): OperationChange[] =>
    byApi.flatMap(({ api, [kind]: list }) =>
      list.map((change) => ({ ...change, name: qualifyName(api, change.name) })),
    );
  const changes = {
    added: listChanges("added"),
    removed: listChanges("removed"),
    changed: listChanges("changed"),
    server: [
      ...compareNodeRange(lock),
      ...compareTools(versions),
      ...byApi.flatMap(({ server }) => server),
      ...compareRecipes(readOld, readNew),
    ],
    earlier,
  };
  return { ...changes, breaking: getHighestLevel(summarizeChanges(changes)) === "major" };
}

/**
 * Lists operations that the existing package excludes and `model` includes, because an option changed or an operation
 * lost the tag that excluded it. `formerName` is the API's name in the existing package.
 */
export function findExposedOperations(existing: ExistingPackage, formerName: string, model: Model): string[] {
  const table = existing.directory.readText(getApiDataPath(formerName, `data/${DATA_FILES.excluded}`));
  const excluded = new Set(parseIntactRows(table).map(([route]) => stripPlaceholderNames(route)));
  const published = existing.lock.apis.get(formerName)?.names ?? {};
  const isExposed = (route: string): boolean => !(route in published) && excluded.has(stripPlaceholderNames(route));
  return model.operations.flatMap(({ operation }) => (isExposed(formatRoute(operation)) ? operation.name : []));
}
