// Finds the `files.open` handles in a call, and streams the files of those in a body.

import { FileHandle } from "../../core/calls.ts";
import { CallError, FileError, formatExcerpt, quotePath } from "../../core/errors.ts";
import { isFormMediaType, isJsonMediaType } from "../../core/utils/media-type.ts";
import { isContainer } from "../../core/utils/records.ts";
import type { VersionedFile } from "../../files/versioned-file.ts";
import { REDACTION_PLACEHOLDER, type Redactor, SecretScanner } from "../../redaction/redactor.ts";
import { listBodyMethodOverrides } from "../policy/method-override.ts";
import type { EncodedBody } from "./file-arguments.ts";

/** By default, frameworks do not parse larger JSON as parameters, so it is not searched for a method override. */
const MAX_PARSED_JSON_BYTES = 64 * 1024 * 1024;

export type UploadedFile = Pick<VersionedFile, "path" | "size" | "assertUnchanged" | "readAll" | "readChunks">;

export interface FileSource {
  /** Whether `FILES` is set. */
  readonly isEnabled: boolean;
  openFile(path: string): UploadedFile;
  /** Reads an entire file, within the size limit of a request. */
  readFile(path: string): Buffer;
}

/** An API could return an uploaded secret in a form that redaction does not match, so such a file is not sent. */
export function createSecretInUploadError(path: string): FileError {
  return new FileError(
    `${quotePath(path)} cannot be sent: it contains a secret of this server, or the placeholder ${REDACTION_PLACEHOLDER}.`,
  );
}

/** A body that contains files, which are read from disk again for each retry or redirect. */
export class StreamedBody {
  readonly length: number;
  readonly inMemoryBytes: number;
  readonly #parts: (Uint8Array | UploadedFile)[];

  constructor({ parts }: EncodedBody, files: FileSource) {
    this.#parts = parts.map((part) => (part instanceof FileHandle ? files.openFile(part.file) : part));
    this.length = this.#parts.reduce((sum, part) => sum + (part instanceof Uint8Array ? part.length : part.size), 0);
    this.inMemoryBytes = parts.reduce((sum, part) => sum + (part instanceof Uint8Array ? part.length : 0), 0);
  }

  assertFilesUnchanged(): void {
    for (const part of this.#parts) if (!(part instanceof Uint8Array)) part.assertUnchanged();
  }

  /** Calls `onRead` with the size of each chunk of a file. */
  async *readChunks(secrets: Redactor, onRead: (byteCount: number) => void): AsyncGenerator<Uint8Array> {
    for (const part of this.#parts) {
      if (part instanceof Uint8Array) {
        yield part;
        continue;
      }
      const scanner = new SecretScanner(secrets, REDACTION_PLACEHOLDER);
      for await (const chunk of part.readChunks()) {
        if (scanner.scanChunk(chunk)) throw createSecretInUploadError(part.path);
        onRead(chunk.length);
        yield chunk;
      }
    }
  }
}

export function findFileHandles(value: unknown, handles: FileHandle[] = []): FileHandle[] {
  if (value instanceof FileHandle) handles.push(value);
  else if (isContainer(value)) for (const member of Object.values(value)) findFileHandles(member, handles);
  return handles;
}

export function replaceHandlesWithPaths(value: unknown): unknown {
  if (value instanceof FileHandle) return { file: value.file };
  if (!isContainer(value) || findFileHandles(value).length === 0) return value;
  if (Array.isArray(value)) return value.map(replaceHandlesWithPaths);
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, replaceHandlesWithPaths(field)]));
}

/** Throws for a handle in `value` that is not in `sentParts`, because only its path would reach the API. */
export function assertNoUnusedHandles(value: unknown, sentParts: unknown[] = []): void {
  const unused = findFileHandles(value).find((handle) => !sentParts.includes(handle));
  if (!unused) return;
  throw new CallError(
    `files.open(${JSON.stringify(formatExcerpt(unused.file))}) can only be a complete body, a part of a multipart body, or a field that the spec declares as base64. For a file's text, use await files.readText(path).`,
  );
}

/** A program can write a file and then send it as JSON or as a form, so such a file is checked like any other body. */
export function hasFileMethodOverride({ type, parts: [first] }: EncodedBody, files: FileSource): boolean {
  if (!(first instanceof FileHandle) || !(isJsonMediaType(type) || isFormMediaType(type))) return false;
  const { size } = files.openFile(first.file);
  if (size === 0 || (isJsonMediaType(type) && size > MAX_PARSED_JSON_BYTES)) return false;
  const bytes = files.readFile(first.file);
  return listBodyMethodOverrides(bytes, type, bytes).length > 0;
}
