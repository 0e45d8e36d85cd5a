import { isDeepStrictEqual } from "node:util";
import inc from "semver/functions/inc.js";
import { computeDigest } from "../../templates/runtime/core/catalog/digest.ts";
import { getApiConfigs } from "../config/apis.ts";
import { pickPackageOptions } from "../config/config.ts";
import type { Config } from "../config/options.ts";
import type { ServerContent } from "../emit/content.ts";
import { CHANGELOG_FILE } from "../emit/files.ts";
import type { Detail } from "../shared/types.ts";
import type { ExistingPackage } from "../write/existing-package.ts";
import type { PackageLock } from "../write/lock.ts";
import { getHighestLevel, summarizeChanges, type VersionReport } from "./change.ts";
import { comparePackages } from "./compare-packages.ts";
import { addToChangelog } from "./format.ts";

const FIRST_VERSION = "1.0.0";
const PATCH_CHANGE: Detail = { level: "patch", message: "the documentation or the runtime changed" };

export interface Release extends VersionReport {
  /** The full new text of the changelog, if the version was bumped. */
  changelog?: string;
  unreleased?: PackageLock["unreleased"];
}

function hasPublishedChanges(lock: PackageLock, { files }: ServerContent): boolean {
  const hasRemovedFile = Object.keys(lock.files).some((path) => /^(data|runtime)\//.test(path) && !files.has(path));
  return hasRemovedFile || [...files].some(([path, text]) => computeDigest(text) !== lock.files[path]);
}

function pickComparableOptions(config: Config): object {
  const apis = [...getApiConfigs(config)].map(([name, api]) => [name, { ...api, spec: "" }]);
  return { ...pickPackageOptions(config), apis };
}

/** Whether the maintainer is changing the options of a package that appears never to have been released. */
function isSettingUp(config: Config, { directory, config: before }: ExistingPackage, version: string): boolean {
  const wasReleased = version !== FIRST_VERSION || before.workflow || directory.listEntries().includes(CHANGELOG_FILE);
  return !wasReleased && !isDeepStrictEqual(pickComparableOptions(config), pickComparableOptions(before));
}

function buildUnreleasedRecord(version: string, details: Detail[]): PackageLock["unreleased"] {
  const lines = details.map((detail) => (detail.level === "patch" ? PATCH_CHANGE : detail));
  const distinct = new Map(lines.map((detail) => [JSON.stringify(detail), detail]));
  return distinct.size > 0 ? { version, details: [...distinct.values()] } : undefined;
}

/** Compares `content` with the existing package, and increments the version if `bump` is set. */
export function decideRelease(
  content: ServerContent,
  config: Config,
  existing: ExistingPackage,
  bump = false,
): Release {
  const { directory, lock, packageJson } = existing;
  const base = lock.bases["package.json"];
  const current = String(packageJson.version ?? base?.version ?? FIRST_VERSION);
  if (!base) return { version: current };

  const earlier = lock.unreleased?.version === current ? lock.unreleased.details : [];
  const changes = comparePackages(existing, content, bump ? earlier : []);
  const details = summarizeChanges(changes);
  if (details.length === 0 && hasPublishedChanges(lock, content)) details.push(PATCH_CHANGE);
  const level = getHighestLevel(details);
  if (bump && level) {
    const version = inc(current, level) as string;
    const changelog = addToChangelog(directory.readTextStrict(CHANGELOG_FILE), version, changes);
    return { version, previousVersion: current, changes, level, changelog };
  }

  // Without --bump, changes are recorded for the next bump, unless the maintainer just changed the version manually.
  const deferred = base.version === current && !isSettingUp(config, existing, current);
  const unreleased = buildUnreleasedRecord(current, deferred ? [...earlier, ...details] : earlier);
  return { version: current, previousVersion: current, changes, level, deferred, unreleased };
}
