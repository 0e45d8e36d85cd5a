// A package's prepack script: downloads the addons that are missing from a clone. It needs neither the generator nor
// the spec, and writes nothing to standard output, which `npm pack --json` uses.
import { execSync } from "node:child_process";
import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { copyAddon, findMissingAddons, hashFile, readAddonManifest, removeStaleAddons } from "../core/addons.ts";

/** The negated flags override the configuration that a parent `npm publish --dry-run` exports to its scripts. */
const NPM_INSTALL = "npm install --prefix . --ignore-scripts --no-audit --no-fund --no-dry-run --no-global";

function restoreAddons(directory: string): void {
  removeStaleAddons(directory);
  const missing = findMissingAddons(directory);
  if (missing.length === 0) return;
  const { version } = readAddonManifest(directory);
  using download = mkdtempDisposableSync(join(tmpdir(), "isolated-vm-"));
  execSync(`${NPM_INSTALL} isolated-vm@${version}`, { cwd: download.path, stdio: "pipe" });
  for (const addon of missing) {
    const source = join(download.path, "node_modules/isolated-vm", addon.source);
    const actual = hashFile(source);
    if (actual !== addon.sha256) throw new Error(`${addon.source} has SHA-256 ${actual}, expected ${addon.sha256}.`);
    copyAddon(source, directory, addon);
  }
  console.error(`Restored ${missing.length} addons of isolated-vm ${version}.`);
}

try {
  restoreAddons(import.meta.dirname);
} catch (error) {
  console.error("Could not download isolated-vm's addons. Regenerating the package also restores them.");
  console.error((error as Error).message);
  process.exitCode = 1;
}
