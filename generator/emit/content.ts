import { readdirSync, readFileSync } from "node:fs";
import { join, relative, resolve, sep } from "node:path";
import { ADDON_DIRECTORY } from "../../templates/runtime/core/addons.ts";
import {
  type ApiManifest,
  DATA_FILES,
  formatTable,
  type PackageManifest,
} from "../../templates/runtime/core/catalog/format.ts";
import { RECIPES_FILE } from "../../templates/runtime/core/catalog/package-files.ts";
import { UNNAMED_API } from "../../templates/runtime/core/catalog/qualified-names.ts";
import { getApiEnvPrefix } from "../../templates/runtime/core/settings/settings.ts";
import { HOST_ENTRY_FILE } from "../../templates/runtime/core/utils/mcp-hosts.ts";
import { getEnvPrefix } from "../config/names.ts";
import type { ApiConfig, PackageConfig } from "../config/options.ts";
import type { Model } from "../model/model.ts";
import { GENERATOR_ROOT } from "../shared/generator-package.ts";
import { formatJson } from "../shared/json-file.ts";
import { runForEachApi } from "../shared/per-api.ts";
import { emitCatalog } from "./catalog.ts";
import { createDescribedApi } from "./descriptions/described-api.ts";
import { buildToolDescriptions } from "./descriptions/tool-descriptions.ts";
import { type FileMap, getApiDataPath } from "./files.ts";
import { filterCallableRecipes, type RecipeMap, readRecipes } from "./recipes/read.ts";
import { addRecipesToIndex, emitSearch } from "./search.ts";
import { buildPackageEntry } from "./snippets.ts";
import { emitTypes } from "./types.ts";

const BUNDLE_DIRECTORY = join(GENERATOR_ROOT, "dist/runtime");

function emitRuntime(): FileMap {
  const paths = readdirSync(BUNDLE_DIRECTORY, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(BUNDLE_DIRECTORY, join(entry.parentPath, entry.name)).replaceAll(sep, "/"))
    .sort();
  return new Map([
    ["runtime/LICENSE", readFileSync(join(GENERATOR_ROOT, "LICENSE"), "utf8")],
    // The rule is not in the root .gitignore, which is no longer updated once the maintainer edits it.
    [`${ADDON_DIRECTORY}/.gitignore`, "*.node\n"],
    [`${ADDON_DIRECTORY}/.npmignore`, "# This file overrides .gitignore, so that the addons are published.\n"],
    ...paths.map((path) => [`runtime/${path}`, readFileSync(join(BUNDLE_DIRECTORY, path), "utf8")] as const),
  ]);
}

/** The files that a server needs. They do not depend on the package's version, or on edits outside recipes/. */
export interface ServerContent {
  manifest: PackageManifest;
  apis: Map<string, ApiManifest>;
  operationCount: number;
  recipes: RecipeMap;
  files: FileMap;
}

interface ApiModel {
  name: string;
  model: Model;
  config: ApiConfig;
}

function createApiManifest({ name, model }: ApiModel, packageName: string): ApiManifest {
  return {
    packageName,
    title: model.about.info.title,
    envPrefix: getApiEnvPrefix(getEnvPrefix(packageName), name),
    writes: model.operations.some(({ operation }) => operation.writes),
    servers: model.servers,
    auth: model.auth,
  };
}

/** A single API shares the package's data directory, so its manifest is also the package's. */
function mergeManifests(packageName: string, apis: Map<string, ApiManifest>): Omit<PackageManifest, "presentation"> {
  const manifests = [...apis.values()];
  const title = new Intl.ListFormat("en-GB").format(new Set(manifests.map((manifest) => manifest.title)));
  const writes = manifests.some((manifest) => manifest.writes);
  return apis.get(UNNAMED_API) ?? { packageName, title, envPrefix: getEnvPrefix(packageName), writes };
}

/** `root` is the package directory, which may contain recipes. */
export async function emitContent(
  models: ApiModel[],
  { name, tools = "search-execute" }: PackageConfig & { name: string },
  cwd: string,
  root?: string,
): Promise<ServerContent> {
  const apis = await runForEachApi(models, async (api) => {
    const { docs, embed = ["auto"] } = api.config;
    // The Markdown parser is imported only for a package that has docs.
    const sections = docs ? await (await import("./docs/sections.ts")).readSections(resolve(cwd, docs)) : [];
    return {
      ...api,
      sections,
      manifest: createApiManifest(api, name),
      ...createDescribedApi(api.name, api.model, embed),
    };
  });
  const types = emitTypes(apis);
  const recipes: RecipeMap = root ? await readRecipes(root, name, types.get("api.d.ts") ?? "") : new Map();
  const callableRecipes = filterCallableRecipes(recipes);
  const hasDocs = apis.some(({ sections }) => sections.length > 0);
  const presentation = buildToolDescriptions(apis, { tools, hasDocs, recipes: [...callableRecipes.keys()] });
  const manifests = new Map(apis.map((api) => [api.name, api.manifest]));
  const manifest: PackageManifest = { ...mergeManifests(name, manifests), presentation };
  if (!manifests.has(UNNAMED_API)) manifest.apis = [...manifests.keys()];

  const files = new Map([...emitRuntime(), ...types]);
  for (const api of apis) {
    const dataFiles = [...emitCatalog(api.model, api.manifest), ...emitSearch(api.model, api.sections)];
    for (const [path, text] of dataFiles) files.set(getApiDataPath(api.name, path), text);
  }
  files.set(`data/${HOST_ENTRY_FILE}`, formatJson(buildPackageEntry(name, [...manifests.values()])));
  files.set(`data/${DATA_FILES.manifest}`, formatJson(manifest));
  files.set(`data/${RECIPES_FILE}`, formatTable(recipes));
  addRecipesToIndex(files, callableRecipes);
  const operationCount = apis.reduce((count, { model }) => count + model.operations.length, 0);
  return { manifest, apis: manifests, recipes, files, operationCount };
}
