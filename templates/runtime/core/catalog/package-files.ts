// A server opens all of a package's files at once, and then reads only those descriptors. A program therefore has a
// consistent view if the package is regenerated or deleted, and a sandbox process needs no file system access.

import { closeSync, fstatSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export interface OpenFile {
  descriptor: number;
  size: number;
  modified: number;
}

/** The keys are paths within the package, such as `data/routes.jsonl`. */
export type OpenFiles = Record<string, OpenFile>;

function openFile(path: string | URL): OpenFile {
  const descriptor = openSync(path, "r");
  const { size, mtimeMs } = fstatSync(descriptor);
  return { descriptor, size, modified: mtimeMs };
}

export function openDirectoryFiles(root: URL, directory: string): OpenFiles {
  const files: OpenFiles = {};
  for (const entry of readdirSync(join(fileURLToPath(root), directory), { withFileTypes: true })) {
    const path = `${directory}/${entry.name}`;
    if (entry.isDirectory()) Object.assign(files, openDirectoryFiles(root, path));
    else files[path] = openFile(join(entry.parentPath, entry.name));
  }
  return files;
}

export function closeFiles(files: OpenFiles): void {
  for (const { descriptor } of Object.values(files)) closeSync(descriptor);
}

export function readOpenFile(files: OpenFiles, path: string): Buffer {
  const file = files[path];
  if (!file) throw new Error(`The server's package has no ${path}. Its maintainer must regenerate it.`);
  const bytes = Buffer.allocUnsafe(file.size);
  const length = readSync(file.descriptor, bytes, 0, file.size, 0);
  if (length !== file.size || fstatSync(file.descriptor).mtimeMs !== file.modified) {
    throw new Error(`${path} was overwritten while the server was running. Its operator must restart it.`);
  }
  return bytes;
}

export const RECIPES_DIRECTORY = "recipes";
export const RECIPES_FILE = "recipes.jsonl";

/** Hidden files, declarations and tests in recipes/ are ignored. */
const NON_RECIPE_FILE = /^\.|\p{C}|\.(d|test|spec)\.ts$/u;

export function getRecipePath(name: string): string {
  return `${RECIPES_DIRECTORY}/${name}.ts`;
}

export function parseRecipeName(path: string): string | undefined {
  return /^recipes\/([^/]+)\.ts$/.exec(path)?.[1];
}

export function listRecipeDirectory(root: URL): string[] {
  const directory = new URL(RECIPES_DIRECTORY, root);
  return statSync(directory, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(directory).sort() : [];
}

export function listRecipeFiles(root: URL): { path: string; url: URL }[] {
  const directory = new URL(`${RECIPES_DIRECTORY}/`, root);
  return listRecipeDirectory(root)
    .filter((file) => file.endsWith(".ts") && !NON_RECIPE_FILE.test(file))
    .map((file) => ({ path: `${RECIPES_DIRECTORY}/${file}`, url: new URL(encodeURIComponent(file), directory) }))
    .filter(({ url }) => statSync(url, { throwIfNoEntry: false })?.isFile());
}

export function openRecipes(root: URL): OpenFiles {
  return Object.fromEntries(listRecipeFiles(root).map(({ path, url }) => [path, openFile(url)]));
}
