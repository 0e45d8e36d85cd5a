import { existsSync, readFileSync } from "node:fs";
import valid from "semver/functions/valid.js";
import {
  assertKnownFormat,
  CONFIG_FILE,
  FORMAT_VERSIONS,
  getFormatVersion,
  pickPersistedOptions,
  validateConfig,
} from "../config/config.ts";
import { assertValidPackageName } from "../config/names.ts";
import type { Config } from "../config/options.ts";
import { STAGING_DIRECTORY } from "../emit/files.ts";
import type { UserEdits } from "../emit/package.ts";
import { isJsonObject, type JsonObject } from "../load/raw-scalar.ts";
import { InputError } from "../shared/errors.ts";
import { parseJsonObject } from "../shared/json-file.ts";
import { recoverInterruptedCommit } from "./commit.ts";
import { type PackageLock, readLock } from "./lock.ts";
import { pickUserValue } from "./merge.ts";
import { PackageDirectory } from "./package-directory.ts";

/** A directory that contains only these counts as empty. */
const IGNORED_ENTRIES = [".git", ".DS_Store", "Thumbs.db", STAGING_DIRECTORY];

export interface ExistingPackage {
  directory: PackageDirectory;
  config: Config;
  lock: PackageLock;
  packageJson: JsonObject;
  edits: UserEdits;
  /** The backups created while recovering an interrupted commit. */
  backups: string[];
}

/** Returns codemode.json parsed, and as strict JSON. It is edited by hand, so it may have comments and trailing commas. */
async function readConfig(directory: PackageDirectory): Promise<{ config?: Config; configText?: string }> {
  const path = directory.resolvePath(CONFIG_FILE);
  const text = directory.readTextStrict(CONFIG_FILE);
  if (text === undefined) return {};
  const { findDuplicateKey, toStrictJson } = await import("../load/jsonc.ts");
  const configText = toStrictJson(text, path);
  const duplicate = findDuplicateKey(configText, path, () => true);
  if (duplicate) throw new InputError(`${duplicate} Merge the two, because only the last would count.`);
  const config = parseJsonObject(configText, path);
  assertKnownFormat(config, path);
  // A maintainer who adds "apis" by hand does not have to update `formatVersion`.
  if (config.formatVersion === FORMAT_VERSIONS.singleApi) config.formatVersion = getFormatVersion(config);
  await validateConfig(config, path);
  return { config, configText };
}

function readUserEdits(directory: PackageDirectory, { bases }: PackageLock, packageJson: JsonObject): UserEdits {
  const url = isJsonObject(packageJson.repository) ? packageJson.repository.url : packageJson.repository;
  const repository = typeof url === "string" && url.trim() !== "" ? url : undefined;
  const mcpName = pickUserValue(
    { base: bases["package.json"]?.mcpName, theirs: packageJson.mcpName },
    { base: bases["server.json"]?.name, theirs: directory.readJson("server.json")?.name },
  );
  return { mcpName, repository, published: repository !== undefined && !packageJson.private };
}

/** Regeneration removes older packages' dependencies. Dropping those that hooks.js imports from the base retains them. */
function retainHookDependencies(directory: PackageDirectory, lock: PackageLock): void {
  const generatedDependencies = lock.bases["package.json"]?.dependencies;
  const hooksFile = directory.resolvePath("hooks.js");
  if (!isJsonObject(generatedDependencies) || !existsSync(hooksFile)) return;
  const hooks = readFileSync(hooksFile, "utf8");
  const specifiers = [...hooks.matchAll(/["'`]((?:@[\w.-]+\/)?[\w.-]+)(?=["'`/])/g)];
  for (const [, library = ""] of specifiers) delete generatedDependencies[library];
}

export async function readExistingPackage(root: string, { check = false }): Promise<ExistingPackage> {
  const directory = new PackageDirectory(root);
  const backups = check ? [] : await recoverInterruptedCommit(directory);
  const entries = directory.listEntries().filter((entry) => !IGNORED_ENTRIES.includes(entry));
  const { config, configText } = await readConfig(directory);
  if (!config && entries.length > 0) {
    throw new InputError(
      `${root} is not empty, and has no ${CONFIG_FILE} to show that it is a generated package. ` +
        "Choose an empty or new directory with --out.",
    );
  }
  const lock = await readLock(directory);
  retainHookDependencies(directory, lock);
  const packageJson = directory.readJson("package.json") ?? {};
  const { version } = packageJson;
  if (version !== undefined && !valid(version as string)) {
    const path = directory.resolvePath("package.json");
    throw new InputError(`${path}: ${JSON.stringify(version)} is not a version such as 1.0.0.`);
  }
  const base = lock.bases["package.json"]?.name;
  const name = pickUserValue({ base, theirs: config?.name }, { base, theirs: packageJson.name });
  if (name !== undefined) assertValidPackageName(name);
  const edits = { ...readUserEdits(directory, lock, packageJson), configText };
  return { directory, lock, packageJson, edits, backups, config: pickPersistedOptions({ ...config, name }) };
}
