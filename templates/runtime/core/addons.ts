import { hash, randomUUID } from "node:crypto";
import { constants, copyFileSync, existsSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";

// A package ships isolated-vm's prebuilt addons, so it has no dependency and no install script. Git ignores the
// binaries. The manifest that lists them is committed, so a clone can restore exactly the same files.

/** Relative to a package's root. */
export const ADDON_DIRECTORY = "runtime/addons";
export const ADDON_MANIFEST_FILE = "manifest.json";

interface Addon {
  /** The file name includes isolated-vm's version, so a runtime never loads another version's leftover binary. */
  file: string;
  /** The path of the same binary in isolated-vm's npm package. */
  source: string;
  sha256: string;
}

export interface AddonManifest {
  version: string;
  /** The key is `<platform>-<arch>.abi<number>`, followed on Linux by `.glibc` or `.musl`. */
  addons: Record<string, Addon>;
}

export function readAddonManifest(directory: string): AddonManifest {
  return JSON.parse(readFileSync(join(directory, ADDON_MANIFEST_FILE), "utf8"));
}

export function hashFile(path: string): string {
  return hash("sha256", readFileSync(path));
}

export function findMissingAddons(directory: string): Addon[] {
  return Object.values(readAddonManifest(directory).addons).filter(({ file, sha256 }) => {
    const path = join(directory, file);
    return !existsSync(path) || hashFile(path) !== sha256;
  });
}

/** Copies by renaming a temporary file, because overwriting a loaded addon in place crashes the process that maps it. */
export function copyAddon(source: string, directory: string, { file }: Addon): void {
  const temporary = join(directory, `isolated-vm-${randomUUID()}.node`);
  copyFileSync(source, temporary, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  renameSync(temporary, join(directory, file));
}

/** Removes the addons of other isolated-vm versions, and the temporary files of an interrupted copy. */
export function removeStaleAddons(directory: string): void {
  const current = Object.values(readAddonManifest(directory).addons).map(({ file }) => file);
  for (const file of readdirSync(directory)) {
    if (!/^isolated-vm-.*\.node$/.test(file) || current.includes(file)) continue;
    try {
      rmSync(join(directory, file));
    } catch {
      // Windows cannot delete an addon that a running server has loaded. A later run removes it.
    }
  }
}
