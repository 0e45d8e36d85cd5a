import { posix } from "node:path";
import { buffer } from "node:stream/consumers";
import type { CallReply, FileInfo } from "../../core/calls.ts";
import { decodeFile } from "../../core/catalog/decode-file.ts";
import { CallError, FileError, formatExcerpt, quotePath } from "../../core/errors.ts";
import type { Settings } from "../../core/settings/settings.ts";
import { MB } from "../../core/utils/bytes.ts";
import { toRecord, type UnknownRecord } from "../../core/utils/records.ts";
import type { AllowedDirectories, ResolvedPath } from "../../files/allowed-directories.ts";
import { AtomicFileWriter, type FileTarget, validateFileTarget } from "../../files/atomic-file-writer.ts";
import { listDirectoryEntries } from "../../files/directory-handle.ts";
import { VersionedFile } from "../../files/versioned-file.ts";
import { REDACTION_PLACEHOLDER, type Redactor, redactFileText } from "../../redaction/redactor.ts";
import { parseObjectArgument } from "../request/normalize-call.ts";
import { createSecretInUploadError, type FileSource, type UploadedFile } from "../request/streamed-body.ts";
import { toBuffer } from "../request/values.ts";
import type { FileVersions, SessionOptions } from "./options.ts";
import { FILE_WRITE_OPERATION, updateWrite, type WriteRecord } from "./write-record.ts";

export type PlannedFile = FileTarget & { write: WriteRecord };
export type FileCallContext = { signal: AbortSignal; write?: WriteRecord };

interface SessionFilesDependencies {
  directories: AllowedDirectories | undefined;
  settings: Settings;
  options: SessionOptions;
  secrets: Redactor;
  logWrite(write: WriteRecord): void;
}

function decodeFileText(bytes: Buffer, path: string): string {
  try {
    return decodeFile(bytes);
  } catch {
    throw new CallError(`${quotePath(path)} is not text in UTF-8. It can still be uploaded, with files.open(path).`);
  }
}

/** Returns a placeholder for a file that a dry run would have written, so that its upload can be listed too. */
function createDryRunFile(path: string): UploadedFile {
  const throwError = (): never => {
    throw new CallError(`${quotePath(path)} cannot be read, because this is a dry run and it was not written.`);
  };
  return { path, size: 0, assertUnchanged: throwError, readAll: () => Buffer.alloc(0), readChunks: throwError };
}

function getPathKey({ root, segments }: ResolvedPath): string {
  return [root, ...segments].join("/");
}

export function createSavedFileReply(reply: CallReply, info: FileInfo, note?: string): CallReply {
  const notes = note ? [...(reply.notes ?? []), note] : reply.notes;
  const { marker: _marker, longNumbers: _longNumbers, locationNote: _locationNote, ...metadata } = reply;
  return { ...metadata, body: JSON.stringify(info), format: "json", notes };
}

/** One session's access to the `FILES` directories: `files.*` calls, uploads and `saveTo` targets. */
export class SessionFiles implements FileSource {
  readonly isEnabled: boolean;
  readonly #dependencies: SessionFilesDependencies;
  readonly #dryRunFileSizes = new Map<string, number>();

  constructor(dependencies: SessionFilesDependencies) {
    this.#dependencies = dependencies;
    this.isEnabled = dependencies.directories !== undefined;
  }

  openFile(path: unknown): UploadedFile {
    const location = this.#resolvePath(path);
    if (this.#dryRunFileSizes.has(getPathKey(location))) return createDryRunFile(location.path);
    return this.#checkSize(new VersionedFile(location), "file");
  }

  readFile(path: string): Buffer {
    const file = this.#checkSize(this.openFile(path), "response");
    const bytes = file.readAll();
    const hasSecret = this.#dependencies.secrets.containsSecret(bytes) || bytes.includes(REDACTION_PLACEHOLDER);
    if (hasSecret) throw createSecretInUploadError(file.path);
    return bytes;
  }

  /** Omits missing files, and those that exist only in a dry run. */
  getFileVersions(paths: string[]): FileVersions {
    const versions: FileVersions = new Map();
    for (const path of paths) {
      try {
        const location = this.#resolvePath(path);
        if (!this.#dryRunFileSizes.has(getPathKey(location))) versions.set(path, new VersionedFile(location).version);
      } catch (error) {
        if (!(error instanceof FileError)) throw error;
      }
    }
    return versions;
  }

  /** Checks that `path` may be written, and logs its write record. */
  planWrite(path: unknown, overwrite: unknown = false): PlannedFile {
    const { options, logWrite } = this.#dependencies;
    const location = this.#resolvePath(path);
    if (options.readOnlyReason) throw new CallError(`It writes a file. ${options.readOnlyReason}`);
    if (/[/\\]$/.test(`${path}`)) throw new CallError(`${quotePath(`${path}`)} needs a file's name at its end.`);
    if (typeof overwrite !== "boolean") throw new CallError("overwrite must be true or false.");
    if (this.#dryRunFileSizes.has(getPathKey(location)) && !overwrite) {
      throw new CallError(`${quotePath(location.path)} would exist already. Pass the option { overwrite: true }.`);
    }
    const write: WriteRecord = {
      operation: FILE_WRITE_OPERATION,
      method: "FILE",
      path: location.path,
      arguments: validateFileTarget({ location, overwrite }) === undefined ? {} : { overwrite: "true" },
      outcome: "unsent",
    };
    logWrite(write);
    return { location, overwrite, write };
  }

  recordDryRunFile({ location, write }: PlannedFile, size: number): FileInfo {
    this.#dryRunFileSizes.set(getPathKey(location), size);
    updateWrite(write, { type: "dryRun" });
    return { path: location.path, size };
  }

  /** Handles `files.<method>`. Sets `context.write` once a write is planned. */
  async handleCall(method: string, call: UnknownRecord, context: FileCallContext): Promise<CallReply> {
    const { path, data } = toRecord(call.args);
    if (method === "readText") return { body: await this.#readText(path) };
    if (method === "list") return { body: JSON.stringify(await this.#listDirectory(path)), format: "json" };
    if (method !== "write") throw new CallError(`There is no method ${formatExcerpt(method)}.`);

    if (typeof data !== "string" && !(data instanceof Uint8Array)) {
      throw new CallError("Its data must be a string or a Uint8Array. For JSON, pass JSON.stringify(value).");
    }
    const planned = this.planWrite(path, parseObjectArgument(call.options, "its options", ["overwrite"]).overwrite);
    context.write = planned.write;
    return { body: JSON.stringify(await this.#writeFile(planned, toBuffer(data), context.signal)), format: "json" };
  }

  async #writeFile(planned: PlannedFile, bytes: Buffer, signal: AbortSignal): Promise<FileInfo> {
    this.#checkSize({ path: planned.location.path, size: bytes.length }, "file");
    if (planned.write.arguments.overwrite && bytes.includes(REDACTION_PLACEHOLDER)) {
      throw new CallError(
        `Its data contains ${REDACTION_PLACEHOLDER}, which would replace a real secret. Write it to a new file.`,
      );
    }
    if (this.#dependencies.options.interceptor?.isDryRun) return this.recordDryRunFile(planned, bytes.length);
    using file = new AtomicFileWriter(planned);
    void file.write(bytes);
    const info = await file.commit(signal);
    updateWrite(planned.write, { type: "saved" });
    return info;
  }

  async #readText(path: unknown): Promise<string> {
    const { secrets } = this.#dependencies;
    const file = this.#checkSize(this.openFile(path), "response");
    file.assertUnchanged();
    const text = redactFileText(decodeFileText(await buffer(file.readChunks()), file.path), secrets);
    // UTF-16 without a byte order mark can be valid UTF-8, in which redaction would miss a secret.
    if (text.includes("\0") && secrets.containsSecret(Buffer.from(text))) {
      throw new CallError(`${quotePath(file.path)} contains a secret of this server, which cannot be redacted.`);
    }
    return text;
  }

  async #listDirectory(path: unknown): Promise<FileInfo[]> {
    const directory = this.#resolvePath(path);
    const stored = await listDirectoryEntries(directory, (child) => this.#resolvePath(child));
    const entries = this.#dryRunFileSizes.size === 0 ? stored : this.#mergeDryRunFiles(directory, stored);
    return entries.map((entry) => ({ ...entry, path: this.#dependencies.secrets.redact(entry.path) }));
  }

  /** A dry run lists a directory as the real run will find it. */
  #mergeDryRunFiles(directory: ResolvedPath, stored: FileInfo[]): FileInfo[] {
    const sizes = new Map(stored.map(({ path, size }) => [path, size]));
    const prefix = `${getPathKey(directory)}/`;
    for (const [key, size] of this.#dryRunFileSizes) {
      if (!key.startsWith(prefix)) continue;
      const [name = "", ...descendants] = key.slice(prefix.length).split("/");
      const path = posix.join(directory.path, name);
      if (descendants.length === 0) sizes.set(path, size);
      else sizes.set(`${path}/`, 0);
    }
    return [...sizes.keys()].sort().map((path) => ({ path, size: sizes.get(path) as number }));
  }

  #resolvePath(path: unknown): ResolvedPath {
    const { directories, settings, options } = this.#dependencies;
    if (!directories) {
      const setting = settings.getVariableName("FILES");
      throw new CallError(`File access is disabled. The server's operator can list directories in ${setting}.`);
    }
    if (typeof path !== "string") throw new CallError('A file\'s path must be a string, such as "report.pdf".');
    return directories.resolvePath(path, options.caller);
  }

  #checkSize<Info extends FileInfo>(file: Info, limit: "file" | "response"): Info {
    const { settings } = this.#dependencies;
    if (file.size <= settings.limits[limit] * MB) return file;
    throw new CallError(
      `${quotePath(file.path)} has ${file.size} bytes, which exceeds ${settings.describeLimit(limit)}.`,
    );
  }
}
