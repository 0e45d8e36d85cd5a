import {
  closeSync,
  constants,
  createReadStream,
  fstatSync,
  lstatSync,
  openSync,
  readFileSync,
  type Stats,
} from "node:fs";
import { FileError, quotePath, runFileOperation, toFileError } from "../core/errors.ts";
import type { ResolvedPath } from "./allowed-directories.ts";
import { runInParentDirectory } from "./directory-handle.ts";

/** Without `O_NONBLOCK`, opening a named pipe would block the server. */
const READ_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

export function createNotAFileError(path: string): FileError {
  return new FileError(`${quotePath(path)} is not a file. Pass the path of a regular file.`);
}

function getFileVersion({ dev, ino, size, mtimeMs }: Stats): string {
  return `${dev} ${ino} ${size} ${mtimeMs}`;
}

/** A file that can be read repeatedly. Each read fails if the file has changed since construction. */
export class VersionedFile {
  readonly path: string;
  readonly size: number;
  /** Changes whenever the file does. */
  readonly version: string;
  readonly #location: ResolvedPath;

  constructor(location: ResolvedPath) {
    if (location.isRoot) throw createNotAFileError(location.path);
    this.#location = location;
    const stats = runFileOperation(location.path, () => runInParentDirectory(location, (path) => lstatSync(path)));
    if (!stats.isFile()) throw createNotAFileError(location.path);
    this.path = location.path;
    this.size = stats.size;
    this.version = getFileVersion(stats);
  }

  assertUnchanged(): void {
    closeSync(this.#openDescriptor());
  }

  readAll(): Buffer {
    using stack = new DisposableStack();
    const descriptor = stack.adopt(this.#openDescriptor(), closeSync);
    const bytes = runFileOperation(this.path, () => readFileSync(descriptor));
    this.#assertSameVersion(descriptor);
    return bytes;
  }

  /** Yields the last chunk only if the file is unchanged, so a mix of two versions is never sent completely. */
  async *readChunks(): AsyncGenerator<Buffer> {
    if (this.size === 0) return;
    const descriptor = this.#openDescriptor();
    let remainingBytes = this.size;
    try {
      // The stream closes `descriptor` on every exit from the loop.
      for await (const chunk of createReadStream("", { fd: descriptor })) {
        remainingBytes -= chunk.length;
        if (remainingBytes <= 0) this.assertUnchanged();
        yield chunk;
        if (remainingBytes <= 0) return;
      }
    } catch (error) {
      throw toFileError(error, this.path);
    }
    throw this.#createFileChangedError();
  }

  #openDescriptor(): number {
    const openFile = (path: string): number => openSync(path, READ_FLAGS);
    const descriptor = runFileOperation(this.path, () => runInParentDirectory(this.#location, openFile));
    using stack = new DisposableStack();
    this.#assertSameVersion(stack.adopt(descriptor, closeSync));
    // On success, the caller closes `descriptor`.
    stack.move();
    return descriptor;
  }

  #assertSameVersion(descriptor: number): void {
    if (getFileVersion(fstatSync(descriptor)) !== this.version) throw this.#createFileChangedError();
  }

  #createFileChangedError(): FileError {
    return new FileError(`${quotePath(this.path)} changed while it was in use. Try again when it is complete.`);
  }
}
