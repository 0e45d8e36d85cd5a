// Another process may replace a directory with a symbolic link after validation, so a path is opened one segment at
// a time without following links. Node has no `openat`, but on Linux `/proc/self/fd` provides the equivalent.

import { closeSync, constants, existsSync, lstatSync, mkdirSync, openSync } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { join, posix } from "node:path";
import type { FileInfo } from "../core/calls.ts";
import { FileError, toFileError } from "../core/errors.ts";
import { createLazyValue } from "../core/utils/functions.ts";
import type { ResolvedPath } from "./allowed-directories.ts";

const PROC_FD_DIRECTORY = "/proc/self/fd";
const hasProcFdDirectory = createLazyValue(() => process.platform === "linux" && existsSync(PROC_FD_DIRECTORY));

/** On Linux, pins a directory by its descriptor. Elsewhere, the directory is checked only when it is opened. */
export class DirectoryHandle {
  readonly path: string;
  readonly #descriptor: number | undefined;

  constructor(path: string) {
    if (hasProcFdDirectory()) {
      this.#descriptor = openSync(path, constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW);
      this.path = `${PROC_FD_DIRECTORY}/${this.#descriptor}`;
    } else if (lstatSync(path).isDirectory()) {
      this.path = path;
    } else {
      throw Object.assign(new Error(`${path} is not a directory.`), { code: "ENOTDIR" });
    }
  }

  static openNested(root: string, segments: string[], createMissing = false): DirectoryHandle {
    let directory = new DirectoryHandle(root);
    for (const name of segments) {
      using parent = directory;
      const path = join(parent.path, name);
      if (createMissing && !lstatSync(path, { throwIfNoEntry: false })) mkdirSync(path);
      directory = new DirectoryHandle(path);
    }
    return directory;
  }

  [Symbol.dispose](): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
  }
}

/** Calls `operation` with a path to `location` that goes through a handle of its parent directory. */
export function runInParentDirectory<Value>(
  location: ResolvedPath,
  operation: (entryPath: string) => Value,
  createMissing = false,
): Value {
  using parent = DirectoryHandle.openNested(location.root, location.segments.slice(0, -1), createMissing);
  return operation(join(parent.path, location.segments.at(-1) ?? "."));
}

/** Lists the entries that programs may use, sorted by name. A subdirectory's path ends with a slash. */
export async function listDirectoryEntries(
  location: ResolvedPath,
  resolvePath: (path: string) => ResolvedPath,
): Promise<FileInfo[]> {
  const entries: FileInfo[] = [];
  try {
    using directory = DirectoryHandle.openNested(location.root, location.segments);
    for (const name of (await readdir(directory.path)).sort()) {
      // `./` prevents a file named `~` from being expanded to the home directory.
      const path = posix.join(location.path, name).replace(/^~$/, "./~");
      try {
        const { root, segments } = resolvePath(path);
        let stats = await lstat(join(directory.path, name));
        if (stats.isSymbolicLink()) stats = await lstat(join(root, ...segments));
        if (stats.isFile()) entries.push({ path, size: stats.size });
        if (stats.isDirectory()) entries.push({ path: `${path}/`, size: 0 });
      } catch (error) {
        // Entries that programs may not use, or that no longer exist, are omitted.
        if (!(error instanceof FileError) && (error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
      }
    }
    return entries;
  } catch (error) {
    if (location.isRoot && (error as NodeJS.ErrnoException).code === "ENOENT") return [];
    throw toFileError(error, location.path);
  }
}
