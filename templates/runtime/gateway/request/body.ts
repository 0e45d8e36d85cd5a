import { FileHandle } from "../../core/calls.ts";
import { getFlattenedSchema } from "../../core/catalog/flattened-schema.ts";
import type { MediaContent, OperationBody } from "../../core/catalog/operation.ts";
import { getSchemaTypes, type SchemaLookup } from "../../core/catalog/schema.ts";
import { InvalidArgumentError } from "../../core/errors.ts";
import {
  getMediaTypeEssence,
  hasJsonPrefix,
  isFormMediaType,
  isJsonLines,
  isJsonMediaType,
  isMultipart,
  isTextMediaType,
  OCTET_STREAM,
} from "../../core/utils/media-type.ts";
import { isContainer, isRecord, toRecord, type UnknownRecord } from "../../core/utils/records.ts";
import {
  acceptsFile,
  assertNotFileReference,
  type EncodedBody,
  type FileArgument,
  FORM_DATA,
  inferFileType,
  isFile,
  isFileArgument,
  isFileContent,
  toBodyPart,
} from "./file-arguments.ts";
import { encodeUrlEncodedForm } from "./forms.ts";
import { encodeMultipart } from "./multipart.ts";
import { isJsonText, serializeRequestJson, toItemArray } from "./values.ts";

const ANY_CONTENT: MediaContent = { mediaType: "*/*", schema: {} };

export function containsFile(fields: UnknownRecord): boolean {
  return Object.values(fields).flat().some(isFile);
}

/** Returns the `binary` field in which `body` has a file, unless `content` is multipart. */
export function findUnsendableFileField(
  body: unknown,
  { mediaType, schema }: MediaContent,
  lookup: SchemaLookup,
): string | undefined {
  if (!isRecord(body) || isMultipart(mediaType)) return undefined;
  const { properties } = getFlattenedSchema(schema, lookup);
  // Bare bytes are sent as base64.
  const isNamedFile = (item: unknown): boolean => item instanceof FileHandle || isFileArgument(item);
  return Object.keys(body).find(
    (name) => toItemArray(body[name]).some(isNamedFile) && acceptsFile(properties.get(name), lookup),
  );
}

/** Returns whether the program must pass a body of this type as text or bytes. */
function isRawContent({ mediaType }: MediaContent): boolean {
  return !isJsonMediaType(mediaType) && !isFormMediaType(mediaType);
}

/** Scores how well `content` suits `value`. Higher is better, and 0 means unsuitable. */
function scoreContentMatch(content: MediaContent, value: unknown, lookup: SchemaLookup): number {
  const type = getMediaTypeEssence(content.mediaType);
  const types = getSchemaTypes(content.schema, lookup);
  const isRaw = isRawContent(content);
  const acceptsJson = isJsonMediaType(type) || type.includes("*");
  if (value instanceof FileHandle && type === inferFileType({ data: value })) return 6;
  if (isFileArgument(value) && isFileContent(value.data) && isRaw && type === inferFileType(value)) return 6;
  if (value instanceof FileHandle && isMultipart(type)) return acceptsFile(content.schema, lookup) ? 1 : 0;
  if (isFileContent(value)) {
    if (isRaw) return isTextMediaType(type) ? 2 : 3;
    return isJsonMediaType(type) ? 1 : 0;
  }
  if (typeof value === "string") {
    if (isJsonMediaType(type)) return types.has("string") ? 3 : 1;
    return isRaw ? 2 : 0;
  }
  // A JSON Patch is an array (RFC 6902), even if the spec shares one schema between its patch formats.
  if (type === "application/json-patch+json") return Array.isArray(value) ? 4 : 1;
  if (Array.isArray(value)) {
    if (acceptsJson || isJsonLines(type)) return types.has("array") ? 3 : 2;
    if (!isMultipart(type)) return 0;
    return value.some(isFile) ? 4 : 1;
  }
  if (!isRecord(value)) return acceptsJson ? 1 : 0;
  if (isFileArgument(value) && isRaw && acceptsFile(content.schema, lookup)) return 5;
  if (isMultipart(type) && containsFile(value)) return 4;
  if (type === "application/merge-patch+json") return 3;
  return acceptsJson || isFormMediaType(type) ? 2 : 0;
}

/** Selects the declared content for `value`, or for the `mediaType` that the caller requested. */
export function selectBodyContent(
  body: OperationBody | undefined,
  value: unknown,
  mediaType: string | undefined,
  lookup: SchemaLookup,
): MediaContent {
  const contents = body?.contents ?? [ANY_CONTENT];
  const onlyContent = contents.length === 1 ? contents[0] : undefined;
  if (mediaType !== undefined) {
    const match = contents.find((content) => getMediaTypeEssence(content.mediaType) === getMediaTypeEssence(mediaType));
    return { ...(match ?? onlyContent ?? ANY_CONTENT), mediaType };
  }
  if (onlyContent) return onlyContent;
  const scores = contents.map((content) => scoreContentMatch(content, value, lookup));
  return contents[scores.indexOf(Math.max(...scores))] as MediaContent;
}

/** Returns whether `text` is already serialized JSON or JSON lines, rather than the value of a JSON string. */
function isSerializedJson(text: string, { schema }: MediaContent, lookup: SchemaLookup): boolean {
  if (isJsonText(text)) return !getSchemaTypes(schema, lookup).has("string") || acceptsFile(schema, lookup);
  // Specs declare JSON lines as `string` too, so the schema does not decide here.
  return hasJsonPrefix(text) && text.split("\n").every((line) => line.trim() === "" || isJsonText(line));
}

/** A range such as `image/*` is not a valid `Content-Type`, so `value` determines the concrete type. */
function resolveConcreteMediaType(content: MediaContent, value: unknown, lookup: SchemaLookup): string {
  const { mediaType } = content;
  if (!mediaType.includes("*")) return mediaType;
  if (value instanceof Uint8Array) return OCTET_STREAM;
  if (getMediaTypeEssence(mediaType) === "multipart/*") return Array.isArray(value) ? "multipart/mixed" : FORM_DATA;
  if (mediaType.includes("json")) return "application/json";
  // JSON cannot contain a file handle.
  const fields = Object.values(toRecord(value)).flat();
  if (fields.some((field) => (isFileArgument(field) ? field.data : field) instanceof FileHandle)) return FORM_DATA;
  const isPlainText = typeof value === "string" && !isSerializedJson(value, content, lookup);
  return isPlainText ? "text/plain; charset=utf-8" : "application/json";
}

/** Returns whether `file` is the entire body, rather than an API object with the same fields as a file. */
function isFileBody(file: FileArgument, content: MediaContent, lookup: SchemaLookup): boolean {
  if (isJsonMediaType(content.mediaType)) return acceptsFile(content.schema, lookup);
  if (!isRawContent(content)) return false;
  return acceptsFile(content.schema, lookup) || isFileContent(file.data) || !content.mediaType.includes("*");
}

function encodeFile(file: FileArgument, { mediaType }: MediaContent): EncodedBody {
  const parts = [toBodyPart(file.data)];
  if (mediaType.includes("*")) return { type: String(file.type || inferFileType(file) || OCTET_STREAM), parts };
  if (getMediaTypeEssence(mediaType) !== OCTET_STREAM) return { type: mediaType, parts };
  // A server that declares `application/octet-stream` may reject other types, so the file's name is ignored.
  return { type: String(file.type || OCTET_STREAM), parts };
}

export function encodeRequestBody(value: unknown, content: MediaContent, lookup: SchemaLookup): EncodedBody {
  // A caller that sets the multipart boundary may pass the serialized parts as a file, text or bytes.
  const needsParts = isMultipart(content.mediaType) && !content.mediaType.includes("boundary=");
  if (value instanceof FileHandle && !needsParts) return encodeFile({ data: value }, content);
  if (isFileArgument(value) && isFileBody(value, content, lookup)) return encodeFile(value, content);
  const type = resolveConcreteMediaType(content, value, lookup);
  const toBody = (data: string | Uint8Array): EncodedBody => ({ type, parts: [toBodyPart(data)] });
  const isString = typeof value === "string";
  const hasRawParts = type.includes("boundary=") && (isString || value instanceof Uint8Array);
  if (isMultipart(type) && !hasRawParts) return encodeMultipart(value, { ...content, mediaType: type }, lookup);
  if (value instanceof Uint8Array) return toBody(value);
  if (isString && acceptsFile(content.schema, lookup)) assertNotFileReference("body", value);
  if (isJsonMediaType(type)) {
    return toBody(isString && isSerializedJson(value, content, lookup) ? value : serializeRequestJson(value));
  }
  if (value !== null && !isContainer(value)) return toBody(String(value));
  if (isJsonLines(type)) {
    // RFC 7464 puts a record separator before each value of a JSON text sequence.
    const separator = getMediaTypeEssence(type).endsWith("json-seq") ? "\x1e" : "";
    const lines = toItemArray(value).map((item) => `${separator}${serializeRequestJson(item)}\n`);
    return toBody(lines.join(""));
  }
  if (isFormMediaType(type) && isRecord(value)) return toBody(encodeUrlEncodedForm(value, content));
  // YAML 1.2 is a superset of JSON, and some specs declare a JSON body as plain text.
  if (/yaml$|^text\/plain$/.test(getMediaTypeEssence(type))) return toBody(serializeRequestJson(value));
  const expected = isFormMediaType(type) ? "an object" : "a string or a Uint8Array";
  throw new InvalidArgumentError(`body is sent as ${type}, so it must be ${expected}.`);
}
