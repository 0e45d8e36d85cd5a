// `FILES` may contain the server's own code and secrets. A program that could modify the code would escape the
// sandbox, so these paths are inaccessible to programs in every directory.

import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { PACKAGE_ROOT } from "../core/catalog/catalog.ts";
import type { Settings } from "../core/settings/settings.ts";
import { isRegularFile, parseUserPath } from "../core/settings/user-paths.ts";

/** Returns the segments from `directory` to `path`, or `undefined` if `path` is outside `directory`. */
export function getRelativeSegments(directory: string, path: string): string[] | undefined {
  const relativePath = relative(directory, path);
  const segments = relativePath.split(sep).filter(Boolean);
  return segments[0] === ".." || isAbsolute(relativePath) ? undefined : segments;
}

/** Resolves every symbolic link in the absolute `path`, whose trailing segments need not exist. */
export function resolveSymlinks(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    const parent = dirname(path);
    return parent === path ? path : join(resolveSymlinks(parent), basename(path));
  }
}

/** Joins `name` in the Unicode normalization form that exists on disk. macOS stores "é" decomposed. */
export function joinWithStoredNormalization(directory: string, name: string): string {
  const variants = new Set([name, name.normalize("NFC"), name.normalize("NFD")]);
  if (variants.size === 1) return join(directory, name);
  const stored = [...variants].find((variant) => existsSync(join(directory, variant)));
  return join(directory, stored ?? name);
}

/** The server loads these parts of its package. */
const PROTECTED_PACKAGE_ENTRIES = ["hooks.js", "dist", "data", "recipes"];

/** Returns the files named by `…_FILE` and `…_LOG` settings, and by the arguments of `…_COMMAND` settings. */
function listPathsInSettings({ env, prefix }: Settings): string[] {
  const paths: string[] = [];
  for (const [name, value] of Object.entries(env)) {
    if (!name.startsWith(prefix) || !value?.trim()) continue;
    if (/_(FILE|LOG)$/.test(name)) paths.push(parseUserPath(value));
    if (!name.endsWith("_COMMAND")) continue;
    const words = value.match(/"[^"]*"|'[^']*'|[^\s"'<>|;&]+/g) ?? [];
    paths.push(...words.map(parseUserPath).filter(isRegularFile));
  }
  return paths;
}

export class ProtectedPaths {
  readonly #packageDirectory: string;
  readonly #paths: string[];

  /** `serverFiles` are the paths that no setting names, such as the default login file. */
  constructor(settings: Settings, serverFiles: string[]) {
    this.#packageDirectory = resolveSymlinks(fileURLToPath(PACKAGE_ROOT));
    const entries = PROTECTED_PACKAGE_ENTRIES.map((entry) => join(this.#packageDirectory, entry));
    const paths = [...entries, ...listPathsInSettings(settings.packageSettings), ...serverFiles];
    this.#paths = paths.map((path) => resolveSymlinks(resolve(path)));
  }

  /** `path` is a real path within `directory`, which is listed in `FILES`. */
  isProtected(path: string, directory: string): boolean {
    // A hook may import any file of the package, so only a subdirectory that `FILES` lists is accessible.
    const isPackageSubdirectory = Boolean(getRelativeSegments(this.#packageDirectory, directory)?.length);
    if (getRelativeSegments(this.#packageDirectory, path) && !isPackageSubdirectory) return true;
    if (getRelativeSegments(directory, path)?.some((name) => name.toLowerCase() === "node_modules")) return true;
    // Lock files and temporary copies have the same name with an additional extension.
    return this.#paths.some((entry) => getRelativeSegments(entry, path) !== undefined || path.startsWith(`${entry}.`));
  }
}
