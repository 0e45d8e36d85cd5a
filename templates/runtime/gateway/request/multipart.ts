// `FormData` is not used, because it cannot set the media type of a non-file part, or write a part without a name.

import { randomUUID } from "node:crypto";
import { FileHandle } from "../../core/calls.ts";
import { getFieldSchema, getFlattenedSchema, getItemSchema } from "../../core/catalog/flattened-schema.ts";
import type { Encoding, MediaContent } from "../../core/catalog/operation.ts";
import { flattenSchema, getSchemaProperties, type Schema, type SchemaLookup } from "../../core/catalog/schema.ts";
import { formatExcerpt, InvalidArgumentError } from "../../core/errors.ts";
import { getMediaTypeEssence, isJsonMediaType, isMultipart, OCTET_STREAM } from "../../core/utils/media-type.ts";
import { isContainer, isRecord, type UnknownRecord } from "../../core/utils/records.ts";
import { encodeHeaderValue, isHeaderName } from "../../http/headers.ts";
import { percentEncode } from "../../http/query.ts";
import {
  acceptsFile,
  assertNotFileReference,
  type EncodedBody,
  type FileArgument,
  FORM_DATA,
  getFileName,
  inferFileType,
  isFile,
  isFileArgument,
  isFileContent,
  listSchemaParts,
  toBodyPart,
} from "./file-arguments.ts";
import { getFieldEncoding, serializeForMediaType, serializeStyled, splitFieldValues } from "./forms.ts";
import { encodeVerbatim, registerKeys } from "./styles.ts";
import { toItemArray, toNonEmptyArray } from "./values.ts";

const INVALID_FORM_MESSAGE = "body must be an object of the form's fields. A file is { name, type?, data }.";

interface MultipartPart {
  name?: string;
  filename?: string;
  type?: string;
  headers?: Record<string, string>;
  data: FileArgument["data"][];
}

/** The spec's definition of one named or positional part. `path` is its argument path, for errors. */
type PartDefinition = { path: string; schema: Schema | undefined; encoding: Encoding; lookup: SchemaLookup };

function toFileArgument(value: unknown, { path, schema, lookup }: PartDefinition): FileArgument | undefined {
  if (isFileContent(value)) return { data: value };
  if (isFileArgument(value) && isFileContent(value.data)) return value;
  // An object that the API defines may also have the fields `name` and `data`.
  const declaresFields = getSchemaProperties(schema, lookup).size > 0;
  if (!acceptsFile(schema, lookup)) return isFileArgument(value) && !declaresFields ? value : undefined;
  if (isFileArgument(value)) return value;
  if (isRecord(value) && !declaresFields) {
    const message = `${formatExcerpt(path)} must be a file: { name, type?, data }, with its content in data.`;
    throw new InvalidArgumentError(message);
  }
  if (typeof value !== "string") return undefined;
  // A schema may accept plain text as an alternative, as for "a file or its URL".
  const branches = listSchemaParts(schema, lookup).flatMap(({ anyOf = [], oneOf = [] }) => [...anyOf, ...oneOf]);
  const isString = (branch: Schema): boolean => flattenSchema(branch, lookup).some(({ type }) => type === "string");
  if (branches.some((branch) => !acceptsFile(branch, lookup) && isString(branch))) return undefined;
  assertNotFileReference(path, value);
  return { data: value };
}

function createPart(value: unknown, name: string | undefined, definition: PartDefinition): MultipartPart {
  const { path, schema = {}, encoding, lookup } = definition;
  const { headers, contentType } = encoding;
  const typeList =
    contentType ?? listSchemaParts(schema, lookup).find((part) => part.contentMediaType)?.contentMediaType;
  const types = typeList?.split(",").map((type) => type.trim()) ?? [];
  const type = types.find((candidate) => !candidate.includes("*"));
  const file = toFileArgument(value, definition);
  if (file) {
    // The file's name determines its type, unless the program sets one or the spec allows only one.
    const onlyType = types.length === 1 && type !== OCTET_STREAM ? type : undefined;
    const fileType = file.type ?? onlyType ?? inferFileType(file) ?? type ?? OCTET_STREAM;
    return { name, filename: getFileName(file) ?? name, type: fileType, headers, data: [file.data] };
  }
  if (!isContainer(value)) return { name, type, headers, data: [serializeForMediaType(value, type)] };
  if (type && isMultipart(type)) {
    const nested = encodeParts(value, { ...encoding, mediaType: type, schema }, lookup);
    return { name, type: nested.type, headers, data: nested.parts };
  }
  if (type && !isJsonMediaType(type) && getMediaTypeEssence(type).endsWith("xml")) {
    throw new InvalidArgumentError(`${formatExcerpt(path)} is sent as ${formatExcerpt(type)}, so it must be a string.`);
  }
  return { name, type: type ?? "application/json", headers, data: [serializeForMediaType(value, type)] };
}

function createNamedParts(fields: UnknownRecord, content: MediaContent, lookup: SchemaLookup): MultipartPart[] {
  const flattened = getFlattenedSchema(content.schema, lookup);
  const argumentsByKey = new Map<string, string>();
  const parts = Object.entries(fields).flatMap(([name, value]): MultipartPart[] => {
    if (value === null) return [];
    const encoding = getFieldEncoding(content, name);
    const definition = { path: `body.${name}`, schema: getFieldSchema(flattened, name), encoding, lookup };
    const items = toItemArray(value);
    const hasFile = items.some((item) => toFileArgument(item, definition));
    const pairs = hasFile ? undefined : serializeStyled(name, value, content, encodeVerbatim);
    registerKeys(argumentsByKey, name, pairs?.map(([key]) => key) ?? [name]);
    if (pairs) return pairs.map(([key, data]) => ({ name: key, headers: encoding.headers, data: [data] }));
    return (hasFile ? items : splitFieldValues(name, value, encoding)).map((item) =>
      createPart(item, name, definition),
    );
  });
  // Servers that stream an upload need the other fields before it.
  return parts.sort((a, b) => Number(a.filename !== undefined) - Number(b.filename !== undefined));
}

/** OpenAPI 3.2 describes ordered, unnamed parts as an array ("Encoding By Position"). */
function createPositionalParts(items: unknown[], content: MediaContent, lookup: SchemaLookup): MultipartPart[] {
  const flattened = getFlattenedSchema(content.schema, lookup);
  return toNonEmptyArray("body", items).map((item, index) => {
    const encoding = content.prefixEncoding?.[index] ?? content.itemEncoding ?? {};
    const schema = getItemSchema(flattened, index);
    return createPart(item, undefined, { path: `body[${index}]`, schema, encoding, lookup });
  });
}

/** Escapes `text` as browsers do (HTML, "multipart/form-data encoding algorithm"). */
function quoteParameter(text: string): string {
  return `"${text.replace(/["\r\n]/g, percentEncode).replaceAll("\\", "\\\\")}"`;
}

function formatContentDisposition({ name, filename, headers }: MultipartPart): string | undefined {
  const declared = headers?.["content-disposition"];
  const start = declared ?? (name === undefined ? undefined : `form-data; name=${quoteParameter(name)}`);
  if (filename === undefined || declared?.includes("filename")) return start;
  return `${start ?? "attachment"}; filename=${quoteParameter(String(filename))}`;
}

function formatPartHeaders(part: MultipartPart): string {
  const disposition = formatContentDisposition(part);
  const type = part.type && encodeHeaderValue(`the type of ${part.name ?? "a part"}`, String(part.type));
  let text = disposition ? `Content-Disposition: ${disposition}\r\n` : "";
  if (part.type) text += `Content-Type: ${type}\r\n`;
  for (const [name, value] of Object.entries(part.headers ?? {})) {
    if (name !== "content-disposition" && isHeaderName(name)) text += `${name}: ${value}\r\n`;
  }
  return text;
}

function encodeParts(value: UnknownRecord | unknown[], content: MediaContent, lookup: SchemaLookup): EncodedBody {
  const parts = Array.isArray(value)
    ? createPositionalParts(value, content, lookup)
    : createNamedParts(value, content, lookup);
  let type = content.mediaType.replace(/;\s*boundary[*\d\s]*=("[^"]*"|[^;]*)/gi, "");
  const isField = (part: MultipartPart) => formatContentDisposition(part)?.startsWith("form-data");
  if (getMediaTypeEssence(type) === FORM_DATA && !parts.every(isField))
    throw new InvalidArgumentError(INVALID_FORM_MESSAGE);
  // RFC 2387 requires the media type of the first part as a parameter.
  if (getMediaTypeEssence(type) === "multipart/related" && !/;\s*type=/i.test(type)) {
    type += `; type=${quoteParameter(getMediaTypeEssence(String(parts[0]?.type ?? "text/plain")))}`;
  }
  const boundary = `codemode-${randomUUID()}`;
  const chunks = parts.flatMap((part) => [`--${boundary}\r\n${formatPartHeaders(part)}\r\n`, ...part.data, "\r\n"]);
  return { type: `${type}; boundary=${boundary}`, parts: [...chunks, `--${boundary}--\r\n`].map(toBodyPart) };
}

export function encodeMultipart(value: unknown, content: MediaContent, lookup: SchemaLookup): EncodedBody {
  const { mediaType, schema, prefixEncoding, itemEncoding } = content;
  const isPositional = getMediaTypeEssence(mediaType) !== FORM_DATA || prefixEncoding || itemEncoding;
  const isBareFile = Array.isArray(value) ? !isPositional : !isRecord(value) || isFile(value);
  // Some specs use the file's schema as the body's, with no field name. The conventional name is `file`.
  if (isBareFile && acceptsFile(schema, lookup)) {
    return encodeParts({ file: value }, { mediaType, schema: { properties: { file: schema } } }, lookup);
  }
  if (isContainer(value) && !(value instanceof FileHandle)) return encodeParts(value, content, lookup);
  throw new InvalidArgumentError(INVALID_FORM_MESSAGE);
}
