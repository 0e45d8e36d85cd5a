import { existsSync, readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { isRecord } from "../../templates/runtime/core/utils/records.ts";
import { isHttpUrl } from "../load/source.ts";
import { AUTO_READS } from "../model/model.ts";
import { InputError } from "../shared/errors.ts";
import { assertMatchesSchema } from "../shared/json-file.ts";
import { fromSavedLocation } from "./locations.ts";
import { API_NAME_PATTERN, assertValidApiNames, assertValidPackageName } from "./names.ts";
import {
  API_OPTION_KEYS,
  type ApiConfig,
  CONFIG_KEYS,
  type Config,
  type OptionKey,
  PACKAGE_OPTION_KEYS,
  type PackageConfig,
  PERSISTED_OPTIONS,
} from "./options.ts";

export const CONFIG_FILE = "codemode.json";
export const CONFIG_SCHEMA_FILE = "codemode.schema.json";

/** Versions of codemode.json and its lock file. A package uses the oldest that can represent it. */
export const FORMAT_VERSIONS = { singleApi: 1, multiApi: 2 } as const;

function buildOptionSchemas(keys: OptionKey[]): object {
  const string = { type: "string", minLength: 1 };
  const schemasByType = { string, array: { type: "array", items: string }, boolean: { type: "boolean" } };
  const entries = keys.map((key) => {
    const { type, description, choices } = PERSISTED_OPTIONS[key];
    return [key, { description, ...(choices ? { enum: choices } : schemasByType[type]) }];
  });
  return Object.fromEntries(entries);
}

const API_SCHEMA = { type: "object", properties: buildOptionSchemas(API_OPTION_KEYS), additionalProperties: false };

const APIS_SCHEMA = {
  description: "Each API's options, by the name that programs call it",
  type: "object",
  propertyNames: { pattern: API_NAME_PATTERN.source },
  additionalProperties: API_SCHEMA,
};

export function getFormatVersion({ apis }: Config): number {
  return apis === undefined ? FORMAT_VERSIONS.singleApi : FORMAT_VERSIONS.multiApi;
}

export function buildConfigSchema(config: Config): Record<string, unknown> & { properties: object } {
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: CONFIG_FILE,
    description: "The options of a package made by create-codemode-mcp. Paths are relative to this file.",
    type: "object",
    properties: {
      $schema: { type: "string" },
      formatVersion: { description: "The version of this file's format", const: getFormatVersion(config) },
      ...buildOptionSchemas(config.apis === undefined ? CONFIG_KEYS : PACKAGE_OPTION_KEYS),
      ...(config.apis !== undefined && { apis: APIS_SCHEMA }),
    },
    additionalProperties: false,
  };
}

export function isPackageDirectory(directory: string): boolean {
  return existsSync(join(directory, CONFIG_FILE));
}

function createOptionPicker(keys: (keyof Config)[]): (options: Config) => Config {
  return (options) =>
    Object.fromEntries(keys.flatMap((key) => (options[key] === undefined ? [] : [[key, options[key]]])));
}

/** The keys are returned in the order that codemode.json uses. */
export const pickPersistedOptions: (options: Config) => Config = createOptionPicker([...CONFIG_KEYS, "apis"]);
export const pickApiOptions: (options: Config) => ApiConfig = createOptionPicker(API_OPTION_KEYS);
export const pickPackageOptions: (options: Config) => PackageConfig = createOptionPicker(PACKAGE_OPTION_KEYS);

export function assertKnownFormat(file: { formatVersion?: unknown }, source: string): void {
  if (typeof file.formatVersion === "number" && file.formatVersion > FORMAT_VERSIONS.multiApi) {
    throw new InputError(`${source} is from a newer generator. Run npx create-codemode-mcp@latest.`);
  }
}

async function validateApiConfigs(config: Config, source: string): Promise<void> {
  const [apiKey] = Object.keys(pickApiOptions(config));
  if (apiKey) throw new InputError(`${source}: "${apiKey}" belongs to one API. Move it into its entry in "apis".`);
  if (!isRecord(config.apis)) throw new InputError(`${source}: "apis" must be an object with each API under its name.`);
  assertValidApiNames(Object.keys(config.apis));
  for (const [name, api] of Object.entries(config.apis)) {
    const location = `${source}: apis.${name}`;
    if (!isRecord(api)) throw new InputError(`${location} must be an object, such as { "spec": "./openapi.json" }.`);
    const [key] = Object.keys(pickPackageOptions(api));
    if (key) throw new InputError(`${location}: "${key}" is a package-level option. Move it beside "apis".`);
    await assertMatchesSchema(api, API_SCHEMA, location);
  }
}

export async function validateConfig(config: Config, source: string): Promise<void> {
  if (config.apis !== undefined) await validateApiConfigs(config, source);
  await assertMatchesSchema(config, buildConfigSchema(config), source);
  if (config.name !== undefined) assertValidPackageName(config.name);
}

/** Applies `map` to each option whose value is a path or a URL. */
export function mapLocations(config: ApiConfig, map: (location: string) => string): ApiConfig {
  const { spec, docs, overlays, allowRefs } = config;
  return pickApiOptions({
    ...config,
    spec: spec && map(spec),
    docs: docs && map(docs),
    overlays: overlays?.map(map),
    allowRefs: allowRefs?.map(map),
  });
}

/** Overlays the `provided` options on the `saved` ones, whose paths are relative to `directory`. */
export function resolveEffectiveConfig(provided: ApiConfig, saved: ApiConfig, directory: string): ApiConfig {
  const inherited = Object.fromEntries(Object.entries(saved).filter(([key]) => !(key in provided)));
  const config = mapLocations(inherited, (location) => fromSavedLocation(location, directory));
  if (config.spec !== undefined && !isHttpUrl(config.spec) && !existsSync(config.spec)) {
    throw new InputError(
      `There is no file ${config.spec}, which ${CONFIG_FILE} specifies as ${JSON.stringify(saved.spec)}. ` +
        "If the package or the spec has moved, pass --spec once with its new path, after its --api if it has one.",
    );
  }
  return { ...config, ...provided };
}

export function findDroppedEntries(before: ApiConfig, after: ApiConfig): Record<string, string[]> | undefined {
  const dropped: Record<string, string[]> = {};
  for (const [key, entries] of Object.entries(before)) {
    if (!Array.isArray(entries)) continue;
    const missing = entries.filter((entry) => !(after[key as keyof ApiConfig] as string[]).includes(entry));
    if (missing.length > 0) dropped[key] = missing;
  }
  return Object.keys(dropped).length > 0 ? dropped : undefined;
}

/** A provided list replaces the saved one, except that `--exclude` and `--reads auto` append to it. */
export function mergeSavedLists(provided: ApiConfig, saved: ApiConfig): ApiConfig {
  const merged = { ...provided };
  if (provided.exclude) merged.exclude = [...new Set([...(saved.exclude ?? []), ...provided.exclude])];
  if (provided.reads?.includes(AUTO_READS)) merged.reads = [...new Set([...(saved.reads ?? []), ...provided.reads])];
  return merged;
}

/** Replaces `auto` in `reads` with the `accepted` names, so that a later spec cannot silently extend them. */
export function applyAcceptedReads(config: ApiConfig, accepted: string[] | undefined): ApiConfig {
  if (!accepted) return config;
  const reads = [...(config.reads ?? []).filter((selector) => selector !== AUTO_READS), ...accepted];
  return pickApiOptions({ ...config, reads: reads.length > 0 ? reads : undefined });
}

/** Finds generated packages recursively, in sorted order. Skips symlinks, hidden directories and node_modules. */
export function findPackages(directory: string): string[] {
  if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory()) {
    throw new InputError(`${directory} is not a directory. To generate a package from a spec, pass it with --spec.`);
  }
  if (isPackageDirectory(directory)) return [resolve(directory)];
  return readdirSync(directory, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && !entry.name.startsWith(".") && entry.name !== "node_modules")
    .map(({ name }) => name)
    .sort()
    .flatMap((name) => findPackages(join(directory, name)));
}
