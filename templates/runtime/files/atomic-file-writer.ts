// A file is written under a temporary name and renamed when complete, so a failure leaves no partial file.
import { randomUUID } from "node:crypto";
import { closeSync, createWriteStream, lstatSync, openSync, renameSync, rmSync, type WriteStream } from "node:fs";
import { join } from "node:path";
import { finished } from "node:stream/promises";
import type { FileInfo } from "../core/calls.ts";
import { runFileOperation, toFileError } from "../core/errors.ts";
import { MB } from "../core/utils/bytes.ts";
import { createLazyValue } from "../core/utils/functions.ts";
import type { ResolvedPath } from "./allowed-directories.ts";
import { DirectoryHandle, runInParentDirectory } from "./directory-handle.ts";
import { createNotAFileError } from "./versioned-file.ts";

export interface FileTarget {
  location: ResolvedPath;
  overwrite: boolean;
}

const openWriters = new Set<AtomicFileWriter>();
const registerExitCleanup = createLazyValue(() =>
  process.on("exit", () => {
    for (const file of openWriters) file[Symbol.dispose]();
  }),
);

/** Missing directories are created only on commit. */
function openNearestExistingDirectory(root: string, names: string[]): DirectoryHandle {
  try {
    return DirectoryHandle.openNested(root, names);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT" || names.length === 0) throw error;
    return openNearestExistingDirectory(root, names.slice(0, -1));
  }
}

/** Throws if `location` cannot be written. Returns the mode of the file that would be replaced, if any. */
export function validateFileTarget({ location, overwrite }: FileTarget): number | undefined {
  const { path } = location;
  if (location.isRoot) throw createNotAFileError(path);
  try {
    const existing = runInParentDirectory(location, (entryPath) => lstatSync(entryPath));
    if (!existing.isFile()) throw createNotAFileError(path);
    if (!overwrite) throw toFileError({ code: "EEXIST" }, path);
    return existing.mode & 0o777;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw toFileError(error, path);
  }
}

/** The creator must dispose of the writer, even after `commit`. */
export class AtomicFileWriter {
  readonly #target: FileTarget;
  readonly #directory: DirectoryHandle;
  readonly #temporaryPath: string;
  readonly #stream: WriteStream;
  #size = 0;

  constructor(target: FileTarget) {
    const { path, root, segments } = target.location;
    const mode = validateFileTarget(target);
    this.#target = target;
    this.#directory = runFileOperation(path, () => openNearestExistingDirectory(root, segments.slice(0, -1)));
    this.#temporaryPath = join(this.#directory.path, `.codemode-${randomUUID()}.part`);
    try {
      const fd = openSync(this.#temporaryPath, "wx", mode);
      // A replacement must be flushed before the rename, or a crash could lose both files.
      this.#stream = createWriteStream("", { fd, highWaterMark: MB, flush: mode !== undefined });
    } catch (error) {
      this.#directory[Symbol.dispose]();
      throw toFileError(error, path);
    }
    // The next call of `write` or `commit` reports the error.
    this.#stream.on("error", () => {});
    registerExitCleanup();
    openWriters.add(this);
  }

  /** Under backpressure, returns a promise to await before the next write. The promise never rejects. */
  write(bytes: Uint8Array): Promise<void> | undefined {
    const stream = this.#stream;
    if (stream.errored) throw toFileError(stream.errored, this.#target.location.path);
    this.#size += bytes.length;
    const { promise, resolve } = Promise.withResolvers<void>();
    return stream.write(bytes, () => resolve()) ? undefined : promise;
  }

  async commit(signal: AbortSignal): Promise<FileInfo> {
    const { location } = this.#target;
    const { path } = location;
    await finished(this.#stream.end()).catch((error) => {
      throw toFileError(error, path);
    });
    signal.throwIfAborted();
    runFileOperation(path, () => runInParentDirectory(location, (entryPath) => this.#rename(entryPath), true));
    return { path, size: this.#size };
  }

  #rename(path: string): void {
    const { overwrite } = this.#target;
    // A rename replaces an existing file, so `path` is first created exclusively.
    if (!overwrite) closeSync(openSync(path, "wx"));
    try {
      renameSync(this.#temporaryPath, path);
    } catch (error) {
      if (!overwrite) rmSync(path, { force: true });
      throw error;
    }
  }

  [Symbol.dispose](): void {
    if (!openWriters.delete(this)) return;
    this.#stream.destroy();
    using _directory = this.#directory;
    runFileOperation(this.#target.location.path, () => rmSync(this.#temporaryPath, { force: true }));
  }
}
