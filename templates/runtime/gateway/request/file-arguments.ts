import { win32 } from "node:path";
import mime from "mime";
import { FileHandle } from "../../core/calls.ts";
import { flattenSchema, type Schema, type SchemaLookup } from "../../core/catalog/schema.ts";
import { CallError, formatExcerpt } from "../../core/errors.ts";
import { isRecord } from "../../core/utils/records.ts";

export const FORM_DATA = "multipart/form-data";

export type FileArgument = { name?: string; type?: string; data: string | Uint8Array | FileHandle };

/** A body, or a nested multipart part. The `parts` are sent in order. */
export type EncodedBody = { type: string; parts: (Uint8Array | FileHandle)[] };

/** Thrown if a program passes a path instead of a file. `buildBody` adds a hint, which depends on `FILES`. */
export class FilePathArgumentError extends CallError {}

export function isFileContent(value: unknown): value is Uint8Array | FileHandle {
  return value instanceof Uint8Array || value instanceof FileHandle;
}

export function isFileArgument(value: unknown): value is FileArgument {
  if (!isRecord(value) || !Object.keys(value).every((key) => ["name", "type", "data"].includes(key))) return false;
  return isFileContent(value.data) || (typeof value.data === "string" && typeof value.name === "string");
}

export function isFile(value: unknown): boolean {
  return isFileContent(value) || isFileArgument(value);
}

export function toBodyPart(data: FileArgument["data"]): Uint8Array | FileHandle {
  return typeof data === "string" ? Buffer.from(data) : data;
}

export function getFileName({ name, data }: FileArgument): string | undefined {
  // `win32` accepts both kinds of slash as separators.
  return name ?? (data instanceof FileHandle ? win32.basename(data.file) : undefined);
}

/** Returns the media type for the extension of the file's name. */
export function inferFileType(file: FileArgument): string | undefined {
  return mime.getType(win32.extname(String(getFileName(file) ?? ""))) ?? undefined;
}

/** Returns the parts of `schema` and of its `items`, in every branch. */
export function listSchemaParts(schema: Schema | undefined, lookup: SchemaLookup): Schema[] {
  const parts = flattenSchema(schema, lookup, true);
  return [...parts, ...parts.flatMap(({ items }) => flattenSchema(items, lookup, true))];
}

export function acceptsFile(schema: Schema | undefined, lookup: SchemaLookup): boolean {
  return listSchemaParts(schema, lookup).some(({ format }) => format === "binary");
}

const MAX_PATH_LENGTH = 1024;
const FILE_REFERENCE_PATTERNS = [
  // A path from the root, the home or current directory, a drive or a share, with curl's optional `@` prefix.
  /^@?(\/|~[/\\]|\.\.?[/\\]|[a-z]:[/\\]|\\\\)[\p{L}\p{N}._][^<>"|*?=+]*$/iu,
  /^(file|https?|s3|gs|sandbox):\/\S+$/i,
  // A name or a relative path with an extension.
  /^@?[\p{L}\p{N}_./\\()-]+\.[a-z][a-z\d]{0,6}$/iu,
  // A name with spaces could be a sentence, so its extension must be a common one.
  /^[\p{L}\p{N}_ ./\\()-]+\.(pdf|png|jpe?g|gif|webp|svg|csv|txt|md|json|xml|zip|docx?|xlsx?|pptx?|mp[34]|wav)$/iu,
];

/** Throws if `text` is a file's path or URL, which would be uploaded instead of the file's content. */
export function assertNotFileReference(argumentPath: string, text: string): void {
  if (text.length > MAX_PATH_LENGTH || text.includes("\n")) return;
  if (!FILE_REFERENCE_PATTERNS.some((pattern) => pattern.test(text))) return;
  throw new FilePathArgumentError(
    `${formatExcerpt(argumentPath)} is ${JSON.stringify(formatExcerpt(text))}, which names a file, and only that name would be uploaded.`,
  );
}
