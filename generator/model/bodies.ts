import type { MediaContent, OperationBody, OperationResult } from "../../templates/runtime/core/catalog/operation.ts";
import type { Schema } from "../../templates/runtime/core/catalog/schema.ts";
import {
  isJsonLines,
  isJsonMediaType,
  OCTET_STREAM,
  URL_ENCODED,
} from "../../templates/runtime/core/utils/media-type.ts";
import { compareText, mapToObject, omitUndefined, type SpecNode } from "../load/spec-node.ts";
import { type DeclaredParameter, getSchemaNode } from "./parameters.ts";
import { type SchemaReader, UNKNOWN_TYPE_MESSAGE } from "./schemas/schema-reader.ts";
import { readEncodings, readSerialization } from "./serialization.ts";

/** Media types in order of how directly they represent a program's values. */
const MEDIA_TYPE_PREFERENCE = [
  /^application\/json\s*(;|$)/i,
  /^application\/merge-patch\+json/i,
  /[/+]json\s*(;|$)/i,
  /^application\/x-www-form-urlencoded/i,
  /^multipart\/form-data/i,
  /^\*\/\*/,
  /^text\/plain/i,
  /^/,
];

const MULTIPART = "multipart/form-data";
const BINARY_TYPES = /^(image|audio|video|font)\/|^application\/(octet-stream|pdf|zip|gzip|x-tar)/i;

function sortByPreference(contents: MediaContent[]): MediaContent[] {
  const getRank = ({ mediaType }: MediaContent): number =>
    MEDIA_TYPE_PREFERENCE.findIndex((pattern) => pattern.test(mediaType));
  return contents.sort((a, b) => getRank(a) - getRank(b) || compareText(a.mediaType, b.mediaType));
}

/** Returns the schema of the entire message, inferred from `mediaType` where `schema` is empty or describes one item. */
function inferMessageSchema(mediaType: string, schema: Schema): Schema {
  if (Object.keys(schema).length > 0) {
    const isItem = isJsonLines(mediaType) && (schema.type === "object" || schema.properties !== undefined);
    return isItem ? { type: "array", items: schema } : schema;
  }
  if (BINARY_TYPES.test(mediaType)) return { type: "string", format: "binary" };
  return /^text\/(?!event-stream|json)/i.test(mediaType) ? { type: "string" } : schema;
}

/** Reads the `content` of a body or a response. `isShared` is true if other operations may reference it. */
function readContents(node: SpecNode, isShared: boolean, reader: SchemaReader): MediaContent[] {
  const contents = node.entries().map(([mediaType, declaration]): MediaContent => {
    const media = reader.followRefs(declaration, UNKNOWN_TYPE_MESSAGE);
    if (!media) return { mediaType, schema: {} };
    const schema: Schema = media.has("itemSchema")
      ? { type: "array", items: reader.readRootSchema(media.at("itemSchema"), isShared) }
      : inferMessageSchema(mediaType, reader.readRootSchema(media.at("schema"), isShared));
    return { mediaType, schema, ...readEncodings(media, mediaType, reader) };
  });
  return sortByPreference(contents);
}

function readSwaggerMediaTypes(field: "consumes" | "produces", operation: SpecNode, reader: SchemaReader): string[] {
  return [...new Set((operation.has(field) ? operation : reader.root).at(field).toStrings())];
}

/** Pairs a Swagger 2.0 schema with each of `types`, which default to JSON, or to octet-stream for a binary schema. */
function readSwaggerContents(node: SpecNode, types: string[], isShared: boolean, reader: SchemaReader): MediaContent[] {
  const schema = reader.readRootSchema(node, isShared || types.length > 2);
  const mediaTypes = types.length > 0 ? types : [schema.format === "binary" ? OCTET_STREAM : "application/json"];
  const contents = mediaTypes.map((mediaType) => ({ mediaType, schema: inferMessageSchema(mediaType, schema) }));
  return sortByPreference(contents);
}

function createBody(node: SpecNode, contents: MediaContent[], reader: SchemaReader): OperationBody {
  return omitUndefined({
    required: node.at("required").flag ?? false,
    description: reader.readText(node.at("description")),
    contents: contents.length > 0 ? contents : [{ mediaType: "application/json", schema: {} }],
  });
}

/** Swagger 2.0 declares form fields as parameters. */
function readFormBody(fields: DeclaredParameter[], consumes: string[], reader: SchemaReader): OperationBody {
  const properties = mapToObject(fields, ({ name, node }) => [name, reader.readSchema(getSchemaNode(node))]);
  const required = fields.filter(({ node }) => node.at("required").flag).map(({ name }) => name);
  const schema: Schema = { type: "object", properties };
  if (required.length > 0) schema.required = required;
  const arrays = fields.filter(({ node }) => node.at("type").text === "array");
  const encoding = mapToObject(arrays, ({ name, node }) => [name, readSerialization(node, "query", reader)]);
  const hasFile = Object.values(properties ?? {}).some((field) => (field.items ?? field).format === "binary");
  const declared = [URL_ENCODED, MULTIPART].filter((form) => consumes.some((type) => type.startsWith(form)));
  const mediaTypes = hasFile ? [MULTIPART] : declared.length > 0 ? declared : [URL_ENCODED];
  const contents = mediaTypes.map((mediaType) => omitUndefined({ mediaType, schema, encoding }));
  return { required: required.length > 0, contents };
}

/** Whether the schema allows only `{}`. Some spec generators add such a body to every operation. */
function isEmptyObjectContent({ schema }: MediaContent): boolean {
  const { additionalProperties, properties = {}, type, ...rest } = schema;
  return additionalProperties === false && Object.keys({ ...properties, ...rest }).length === 0;
}

export function readBody(node: SpecNode, params: DeclaredParameter[], reader: SchemaReader): OperationBody | undefined {
  const declaration = node.at("requestBody");
  if (declaration.isPresent) {
    const target = reader.followRefs(declaration, UNKNOWN_TYPE_MESSAGE) ?? declaration;
    const body = createBody(target, readContents(target.at("content"), target !== declaration, reader), reader);
    return body.required || !body.contents.every(isEmptyObjectContent) ? body : undefined;
  }
  const consumes = readSwaggerMediaTypes("consumes", node, reader);
  const parameter = params.find(({ location }) => location === "body");
  const fields = params.filter(({ location }) => location === "formdata");
  if (!parameter) return fields.length > 0 ? readFormBody(fields, consumes, reader) : undefined;
  for (const { node } of fields) {
    reader.warn("malformed-parameter", node, "An operation with a body cannot have form fields too. It is ignored.");
  }
  const contents = readSwaggerContents(parameter.node.at("schema"), consumes, parameter.isShared, reader);
  return createBody(parameter.node, contents, reader);
}

export interface DeclaredResponse {
  status: string;
  description?: string;
  headerNames: string[];
  contents: MediaContent[];
}

export function readResponses(operation: SpecNode, reader: SchemaReader): DeclaredResponse[] {
  const entries = reader.followRefs(operation.at("responses"), "The result is unknown.")?.entries() ?? [];
  const produces = readSwaggerMediaTypes("produces", operation, reader);
  const responses = entries.flatMap(([status, declaration]) => {
    if (status.startsWith("x-")) return [];
    const node = reader.followRefs(declaration, UNKNOWN_TYPE_MESSAGE);
    if (!node) return { status, headerNames: [], contents: [{ mediaType: "*/*", schema: {} }] };
    const contents = node.at("schema").isPresent
      ? readSwaggerContents(node.at("schema"), produces, node !== declaration, reader)
      : readContents(node.at("content"), node !== declaration, reader);
    const description = reader.readText(node.at("description"));
    return { status, description, headerNames: node.at("headers").keys(), contents };
  });
  return responses.sort((a, b) => compareText(a.status, b.status));
}

/** Lists the results of the 2xx responses, or of the `default` response if there is none. */
export function listSuccessResults(responses: DeclaredResponse[]): OperationResult[] {
  const successes = responses.filter(({ status }) => status.startsWith("2"));
  const selected = successes.length > 0 ? successes : responses.filter(({ status }) => status === "default");
  return selected.flatMap(({ status, description, headerNames, contents }) => {
    const hasLocation = headerNames.some((name) => name.toLowerCase() === "location");
    const result: OperationResult = hasLocation ? { status, location: true } : { status };
    if (contents.length === 0) return result;
    return contents.map(({ mediaType, schema }): OperationResult => {
      // grpc-gateway declares one message of a stream, and marks the response with this suffix and this title.
      const isMarked = description?.includes("(streaming responses)") || schema.title?.startsWith("Stream result of ");
      if (!isMarked || !isJsonMediaType(mediaType) || schema.format === "binary")
        return { ...result, mediaType, schema };
      return { ...result, mediaType, schema: { type: "array", items: schema }, stream: true };
    });
  });
}
