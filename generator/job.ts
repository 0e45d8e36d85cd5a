// Resolves a run's output directory and options, and loads each API's spec.

import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { UNNAMED_API } from "../templates/runtime/core/catalog/qualified-names.ts";
import { type ApiSelection, hasNamedApiOptions, selectApis } from "./config/apis.ts";
import {
  CONFIG_FILE,
  findDroppedEntries,
  isPackageDirectory,
  mapLocations,
  mergeSavedLists,
  pickApiOptions,
  pickPackageOptions,
  pickPersistedOptions,
  resolveEffectiveConfig,
  validateConfig,
} from "./config/config.ts";
import { fromSavedLocation, hasStrippedSecrets, STDIN, toSavedLocation } from "./config/locations.ts";
import { derivePackageName } from "./config/names.ts";
import type { ApiConfig, ApiOptions, Config, GenerateOptions, PackageConfig } from "./config/options.ts";
import { resolveEntryFile } from "./load/document.ts";
import { RefPolicy } from "./load/linker.ts";
import { type LoadedSpec, loadSpec } from "./load/load.ts";
import { isHttpUrl } from "./load/source.ts";
import { SpecNode } from "./load/spec-node.ts";
import { removeRepeatedWord } from "./model/normalize-text.ts";
import { InputError } from "./shared/errors.ts";
import { resolveRealPath } from "./shared/file-paths.ts";
import { runForEachApi } from "./shared/per-api.ts";
import type { ReadListener, Warning } from "./shared/types.ts";
import { type ExistingPackage, readExistingPackage } from "./write/existing-package.ts";
import { assertNamesAreRetained } from "./write/lock.ts";

interface LoadedApi {
  spec: LoadedSpec;
  warnings: Warning[];
}

export interface ApiJob extends LoadedApi {
  name: string;
  config: ApiConfig;
  saved: ApiConfig;
  /** By option, the saved list entries that the provided options removed. */
  dropped?: Record<string, string[]>;
}

async function loadApi(
  { spec: source, overlays, allowRefs }: ApiConfig,
  options: { cwd: string; headers?: string[]; onRead?: ReadListener },
): Promise<LoadedApi> {
  if (source === undefined) {
    throw new InputError(`No spec was specified. Pass --spec <file | URL | ->, or run next to a ${CONFIG_FILE}.`);
  }
  const warnings: Warning[] = [];
  const spec = await loadSpec(source, { ...options, overlays, allowRefs }, (warning) => warnings.push(warning));
  return { spec, warnings };
}

/** Lists directories to add to `allowRefs`: a `$ref` may read from `cwd` now, but the next run's `cwd` is `root`. */
async function findRefDirectories(config: ApiConfig, files: string[], cwd: string, root: string): Promise<string[]> {
  const { spec: source = STDIN, allowRefs = [] } = config;
  if (files.length === 0 || source === STDIN || isHttpUrl(source)) return [];
  const main = pathToFileURL(await resolveEntryFile(resolve(cwd, source), source));
  const allowed = allowRefs.filter((location) => !isHttpUrl(location)).map((location) => resolve(cwd, location));
  const directories = new Set(files.map((file) => dirname(resolveRealPath(file))));
  const added: string[] = [];
  // Sorting puts a directory before its subdirectories, which then need no entry.
  for (const directory of [...directories].sort()) {
    const nextRunPolicy = new RefPolicy(main, root, [...allowed, ...added]);
    if (nextRunPolicy.getDenialReason(pathToFileURL(directory), main)) added.push(directory);
  }
  return added.map((directory) => toSavedLocation(directory, root, cwd));
}

/** `root` is the package directory. `preloaded` is the spec, if it was already loaded to derive that directory's name. */
async function loadApiJob(
  { name, provided, saved: savedOptions, specHeaders: headers, clearExclude }: ApiSelection,
  { cwd, root, onRead }: { cwd: string; root: string; onRead?: ReadListener },
  preloaded?: LoadedApi,
): Promise<ApiJob> {
  const previous = clearExclude ? pickApiOptions({ ...savedOptions, exclude: undefined }) : savedOptions;
  const changed = mergeSavedLists(provided, previous);
  // A missing spec file is an error below, but `--watch` must still detect when it reappears.
  const savedSpec = previous.spec ?? STDIN;
  if (savedSpec !== STDIN && !isHttpUrl(savedSpec)) {
    const path = fromSavedLocation(savedSpec, root);
    if (!existsSync(path)) onRead?.file(path);
  }
  const config = resolveEffectiveConfig(changed, previous, root);
  if (config.docs !== undefined && resolveRealPath(resolve(cwd, config.docs)) === root) {
    throw new InputError("--docs is the package's own directory, whose README is generated. Use a subdirectory.");
  }

  const savedOptionsAffectSpec = config.overlays !== provided.overlays || config.allowRefs !== provided.allowRefs;
  if (preloaded && savedOptionsAffectSpec && provided.spec === STDIN) {
    throw new InputError(`${root} has options that affect how the spec is read. Name it with --out.`);
  }
  const loaded = preloaded && !savedOptionsAffectSpec ? preloaded : await loadApi(config, { cwd, headers, onRead });

  // Options that were not provided stay exactly as they were saved.
  const saved = { ...previous, ...mapLocations(changed, (path) => toSavedLocation(path, root, cwd, previous.spec)) };
  // Persist the discovered URL, so that later runs cannot discover a different spec.
  const { foundAt } = loaded.spec;
  const canPersist = (url: string): boolean => !hasStrippedSecrets(url, toSavedLocation(url, root, cwd));
  if (foundAt && provided.spec && canPersist(provided.spec) && canPersist(foundAt)) {
    config.spec = foundAt;
    saved.spec = toSavedLocation(foundAt, root, cwd);
  }
  const directories = await findRefDirectories(config, loaded.spec.files, cwd, root);
  if (directories.length > 0) saved.allowRefs = [...(saved.allowRefs ?? []), ...directories];
  return { ...loaded, name, config, saved: pickApiOptions(saved), dropped: findDroppedEntries(previous, saved) };
}

export interface GenerationJob {
  cwd: string;
  config: PackageConfig & { name: string };
  /** Never empty. In a single-API package, the name is `UNNAMED_API`. */
  apis: (ApiJob & { publishedNames: Record<string, string>; formerName: string })[];
  existing: ExistingPackage;
}

/** The default package name: from the spec's title for an unnamed API, and from the API names otherwise. */
function deriveDefaultName(apis: { name: string; spec?: LoadedSpec }[]): string {
  const spec = apis.find(({ name }) => name === UNNAMED_API)?.spec;
  if (!spec) return derivePackageName(apis.map(({ name }) => name).join("-"));
  return derivePackageName(removeRepeatedWord(new SpecNode(spec.document).at("info").at("title").text ?? ""));
}

/** Omits the options that are never persisted. Unknown keys are retained, so that validation reports them. */
function toPersistedApiConfig({ specHeaders: _, clearExclude: _clearExclude, ...options }: ApiOptions = {}): ApiConfig {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
}

async function validateOptions(options: GenerateOptions): Promise<void> {
  if (!options.apis) return validateConfig(pickPersistedOptions(options), "The options");
  const apis = Object.entries(options.apis).map(([name, api]) => [name, toPersistedApiConfig(api)]);
  await validateConfig({ ...pickPackageOptions(options), apis: Object.fromEntries(apis) }, "The options");
}

export async function loadJob(options: GenerateOptions): Promise<GenerationJob> {
  const cwd = resolve(options.cwd ?? ".");
  const { onRead } = options;
  await validateOptions(options);

  let preloaded: LoadedApi | undefined;
  let out = options.out ?? (isPackageDirectory(cwd) ? cwd : options.name);
  if (out === undefined && hasNamedApiOptions(options)) out = deriveDefaultName(selectApis(options, {}));
  if (out === undefined) {
    preloaded = await loadApi(pickApiOptions(options), { cwd, headers: options.specHeaders, onRead });
    out = deriveDefaultName([{ name: UNNAMED_API, spec: preloaded.spec }]);
  }
  const root = resolveRealPath(resolve(cwd, out));
  const existing = await readExistingPackage(root, options);
  const selections = selectApis(options, existing.config);
  assertNamesAreRetained(existing.lock, selections, options.joinAs);
  const apis = await runForEachApi(selections, async (selection) => {
    const job = await loadApiJob(selection, { cwd, root, onRead }, preloaded);
    const formerName = job.name === options.joinAs && existing.lock.apis.has(UNNAMED_API) ? UNNAMED_API : job.name;
    const { names, excludedNames } = existing.lock.apis.get(formerName) ?? {};
    return { ...job, formerName, publishedNames: { ...excludedNames, ...names } };
  });

  const config = { ...pickPackageOptions(existing.config), ...pickPackageOptions(options) };
  return { cwd, existing, apis, config: { ...config, name: config.name ?? deriveDefaultName(apis) } };
}

export function buildSavedConfig(config: PackageConfig, apis: { name: string; saved: ApiConfig }[]): Config {
  const byName = Object.fromEntries(apis.map(({ name, saved }) => [name, saved]));
  return pickPersistedOptions({ ...config, ...(byName[UNNAMED_API] ?? { apis: byName }) });
}

/** Loads each API's spec as `generate` would, without requiring an output directory. */
export async function loadSpecsOnly(options: GenerateOptions): Promise<{ name: string; spec: LoadedSpec }[]> {
  const cwd = resolve(options.cwd ?? ".");
  const candidates = options.out === undefined ? [".", options.name ?? "."] : [options.out];
  const isPackage = candidates.some((directory) => isPackageDirectory(resolve(cwd, directory)));
  if (isPackage) return (await loadJob({ ...options, check: true })).apis;
  await validateOptions(options);
  return runForEachApi(selectApis(options, {}), async ({ name, provided, specHeaders }) => {
    const { spec } = await loadApi(provided, { cwd, headers: specHeaders });
    return { name, spec };
  });
}
