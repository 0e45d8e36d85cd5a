import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

export const REPOSITORY_ROOT = resolve(import.meta.dirname, "../..");

const createdDirectories = [];

export function removeTempDirectories() {
  for (const directory of createdDirectories.splice(0)) rmSync(directory, { recursive: true, force: true });
}
process.on("exit", removeTempDirectories);

/** The default parent is inside the checkout, so that a package there resolves our node_modules. */
export function createTempDirectory(parent = join(REPOSITORY_ROOT, ".tmp")) {
  mkdirSync(parent, { recursive: true });
  const directory = mkdtempSync(join(parent, "codemode-"));
  createdDirectories.push(directory);
  return directory;
}

/** A value of `files` that is an object is written as JSON. */
export function createDirectoryWithFiles(files) {
  const directory = createTempDirectory();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    const isText = typeof content === "string" || Buffer.isBuffer(content);
    writeFileSync(join(directory, path), isText ? content : JSON.stringify(content));
  }
  return directory;
}
