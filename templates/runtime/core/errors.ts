import { truncateText } from "./utils/text.ts";

/** Aborts a call. The message tells the model what is wrong and what to do. */
export class CallError extends Error {
  override name = "CallError";
  /** Lazy, because computing the hint is expensive. */
  readonly getHint: (() => string) | undefined;

  constructor(message: string, hint?: () => string) {
    super(message);
    this.getHint = hint;
  }
}

/** Aborts a call whose arguments do not match the operation's signature. */
export class InvalidArgumentError extends CallError {
  /** Set if the call's name does not identify the operation. */
  operation: string | undefined;

  static fromOperation(operation: string | undefined, message: string): InvalidArgumentError {
    return Object.assign(new InvalidArgumentError(message), { operation });
  }
}

/** Collapses untrusted text to one line of at most `length` characters. */
export function formatExcerpt(text: string, length = 120): string {
  // Scans only a prefix, with a margin for whitespace that collapses.
  const prefix = text.slice(0, length * 20);
  return truncateText(prefix.replace(/[\s\p{Cc}]+/gu, " ").trim(), length);
}

/** A program's file operation failed. The message is for the model. */
export class FileError extends Error {
  override name = "FileError";
}

export function quotePath(path: string): string {
  return JSON.stringify(truncateText(path, 200));
}

const MESSAGES_BY_ERROR_CODE: Record<string, string> = {
  ENOENT: "does not exist. files.list() shows the files that do",
  EEXIST: "exists already. Choose another name, or pass the option { overwrite: true }",
  ENOTDIR: "has a file or a link where a directory should be",
  EISDIR: "is a directory",
  ELOOP: "is a link that cannot be followed",
  ENAMETOOLONG: "has a name that is too long",
  EACCES: "is not accessible to this server (permission denied)",
  EPERM: "is not accessible to this server (permission denied)",
  EROFS: "is on a read-only disk",
  ENOSPC: "was not saved, because the disk is full",
  EDQUOT: "was not saved, because the disk quota is exceeded",
  EFBIG: "was not saved, because it exceeds the system's file size limit",
};

/** Converts a system error. Its original message is omitted, because it contains paths on the server. */
export function toFileError(error: unknown, path: string): Error {
  const { code } = error as NodeJS.ErrnoException;
  if (code === undefined) return error as Error;
  return new FileError(`${quotePath(path)} ${MESSAGES_BY_ERROR_CODE[code] ?? `cannot be used (${code})`}.`);
}

/** Runs `operation`, and reports a system error under the program's `path`. */
export function runFileOperation<Value>(path: string, operation: () => Value): Value {
  try {
    return operation();
  } catch (error) {
    throw toFileError(error, path);
  }
}
