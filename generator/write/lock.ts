import { DATA_FILES } from "../../templates/runtime/core/catalog/format.ts";
import { LOCK_FILE } from "../../templates/runtime/core/catalog/lock-file.ts";
import { formatRoute, type Route } from "../../templates/runtime/core/catalog/operation.ts";
import { UNNAMED_API } from "../../templates/runtime/core/catalog/qualified-names.ts";
import { assertKnownFormat, CONFIG_FILE, FORMAT_VERSIONS } from "../config/config.ts";
import { API_NAME_PATTERN } from "../config/names.ts";
import type { JsonObject } from "../load/raw-scalar.ts";
import type { Model } from "../model/model.ts";
import { InputError } from "../shared/errors.ts";
import { assertMatchesSchema, formatJson } from "../shared/json-file.ts";
import type { Detail } from "../shared/types.ts";
import { type PackageDirectory, SAFE_RELATIVE_PATH } from "./package-directory.ts";

export interface LockedNames {
  /** Each operation's published name, by `METHOD /path`. */
  names: Record<string, string>;
  /** The same, for operations that `exclude` matches by name. */
  excludedNames?: Record<string, string>;
}

/** Records what the last run wrote, so that the next run can detect the maintainer's edits. */
export interface PackageLock {
  files: Record<string, string>;
  /** The merge bases: the generated content of each JSON file that the maintainer may edit. */
  bases: Record<string, JsonObject>;
  /** In the file of a single-API package, the names are at the top level. */
  apis: Map<string, LockedNames>;
  /** Changes written without a version bump, for the next `--bump`. */
  unreleased?: { version: string; details: Detail[] };
}

/** A name is one identifier, or two with a dot between them. */
const NAMES_SCHEMA = {
  type: "object",
  additionalProperties: { type: "string", pattern: "^([\\p{IDS}_$][\\p{IDC}$]*\\.)?[\\p{IDS}_$][\\p{IDC}$]*$" },
};

const API_PROPERTIES = { names: NAMES_SCHEMA, excludedNames: NAMES_SCHEMA };

const PACKAGE_PROPERTIES = {
  files: { type: "object", propertyNames: { pattern: SAFE_RELATIVE_PATH }, additionalProperties: { type: "string" } },
  bases: { type: "object", additionalProperties: { type: "object" } },
  unreleased: {
    type: "object",
    required: ["version", "details"],
    properties: { details: { type: "array", items: { type: "object", required: ["level", "message"] } } },
  },
};

const SINGLE_API_SCHEMA = {
  required: ["files", "bases", "names"],
  properties: { formatVersion: { const: FORMAT_VERSIONS.singleApi }, ...PACKAGE_PROPERTIES, ...API_PROPERTIES },
};

const MULTI_API_SCHEMA = {
  required: ["files", "bases", "apis"],
  properties: {
    formatVersion: { const: FORMAT_VERSIONS.multiApi },
    ...PACKAGE_PROPERTIES,
    apis: {
      type: "object",
      propertyNames: { pattern: API_NAME_PATTERN.source },
      additionalProperties: { type: "object", required: ["names"], properties: API_PROPERTIES },
    },
  },
};

type LockFile = Omit<PackageLock, "apis"> & LockedNames & { apis?: Record<string, LockedNames> };

export async function readLock(directory: PackageDirectory): Promise<PackageLock> {
  const path = directory.resolvePath(LOCK_FILE);
  const lock = directory.readJson(LOCK_FILE);
  const hasData = (file: string): boolean => directory.readText(`data/${file}`) !== undefined;
  if (!lock && [DATA_FILES.routes, DATA_FILES.manifest].some(hasData)) {
    throw new InputError(
      `${path} is missing, so the published names and what has changed are not known. ` +
        "Restore it from version control, or delete data/ and runtime/ to generate a new package.",
    );
  }
  if (!lock) return { files: {}, bases: {}, apis: new Map() };
  assertKnownFormat(lock, path);
  const schema = lock.formatVersion === FORMAT_VERSIONS.multiApi ? MULTI_API_SCHEMA : SINGLE_API_SCHEMA;
  await assertMatchesSchema(lock, schema, `${path} is corrupt; restore it from version control`);
  const { files, bases, unreleased, names, excludedNames, apis } = lock as unknown as LockFile;
  return {
    files,
    bases,
    unreleased,
    apis: new Map(Object.entries(apis ?? { [UNNAMED_API]: { names, excludedNames } })),
  };
}

function indexNamesByRoute(routes: Route[]): Record<string, string> {
  return Object.fromEntries(routes.map((route) => [formatRoute(route), route.name]));
}

/** `planWrite` fills in `files` and `bases`. */
export function createLock(apis: { name: string; model: Model }[], unreleased: PackageLock["unreleased"]): PackageLock {
  const entries = apis.map(({ name, model: { operations, excludedByName } }): [string, LockedNames] => {
    const excludedNames = excludedByName.length > 0 ? indexNamesByRoute(excludedByName) : undefined;
    return [name, { names: indexNamesByRoute(operations.map(({ operation }) => operation)), excludedNames }];
  });
  return { files: {}, bases: {}, apis: new Map(entries), unreleased };
}

/** Throws unless `joinAs` identifies which of `apis` inherits the published names of the unnamed API. */
export function assertNamesAreRetained(lock: PackageLock, apis: { name: string }[], joinAs?: string): void {
  const hasApi = (api: string | undefined): boolean => apis.some(({ name }) => name === api);
  if (lock.apis.has(UNNAMED_API) && !hasApi(UNNAMED_API) && !hasApi(joinAs)) {
    throw new InputError(
      `This package had one API, whose operation names must be retained. Specify which of the "apis" in ${CONFIG_FILE} ` +
        "that one is, with --join-as <name>.",
    );
  }
  if (joinAs !== undefined && lock.apis.size > 0 && !lock.apis.has(UNNAMED_API) && !lock.apis.has(joinAs)) {
    throw new InputError("--join-as is for a package of one API. The APIs of this package have names already.");
  }
}

export function formatLock({ files, bases, apis, unreleased }: PackageLock): string {
  const formatVersion = apis.has(UNNAMED_API) ? FORMAT_VERSIONS.singleApi : FORMAT_VERSIONS.multiApi;
  const names = apis.get(UNNAMED_API) ?? { apis: Object.fromEntries(apis) };
  return formatJson({ formatVersion, files, bases, ...names, unreleased });
}
