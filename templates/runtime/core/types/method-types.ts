import type { MediaContent, Operation, OperationBody, OperationResult } from "../catalog/operation.ts";
import {
  flattenSchema,
  getSchemaProperties,
  getSchemaTypes,
  type Schema,
  type SchemaLookup,
} from "../catalog/schema.ts";
import {
  getMediaTypeEssence,
  isEventStream,
  isFormMediaType,
  isJsonLines,
  isJsonMediaType,
  isMultipart,
  isTextMediaType,
  OCTET_STREAM,
} from "../utils/media-type.ts";
import { createUnion } from "./combine.ts";
import { isBinarySchema } from "./composition.ts";
import { buildSchemaDoc } from "./docs.ts";
import { createTypeField, type TypeBuilder } from "./from-schema.ts";
import {
  createAtomicType,
  isAtomicType,
  type MethodTypeNode,
  STRING_TYPE,
  type TypeField,
  type TypeNode,
  UNDEFINED_TYPE,
  UNKNOWN_TYPE,
} from "./type-node.ts";

/** A field that really accepts a URL has a `pattern` or a `maxLength`, and a file field has neither. */
function canBeFile({ format, readOnly, pattern, maxLength }: Schema): boolean {
  return format === "uri" && !readOnly && pattern === undefined && maxLength === undefined;
}

/** Django REST Framework declares a file field as a `uri`, its type in a response. Lets such fields accept a file. */
function widenUriFieldsToFiles(form: Schema, lookup: SchemaLookup): Schema {
  const fields = [...getSchemaProperties(form, lookup)];
  const getItemSchema = (field: Schema): Schema => field.items ?? field;
  const parts = flattenSchema(form, lookup);
  // A spec that declares any field as binary is assumed to declare all its file fields that way.
  const declaresFile = fields.some(([, field]) =>
    flattenSchema(getItemSchema(field), lookup, true).some(isBinarySchema),
  );
  const hasBranches = parts.some(({ anyOf, oneOf }) => anyOf ?? oneOf);
  if (declaresFile || hasBranches || !fields.some(([, field]) => canBeFile(getItemSchema(field)))) return form;

  function widenField(field: Schema): Schema {
    if (field.readOnly || !canBeFile(getItemSchema(field))) return field;
    if (field.items) return { ...field, items: widenField(field.items) };
    return { description: field.description, anyOf: [{ type: "string", format: "binary" }, field] };
  }
  const properties = Object.fromEntries(fields.map(([name, field]) => [name, widenField(field)]));
  return { type: "object", properties, required: parts.flatMap(({ required = [] }) => required) };
}

const UINT8_ARRAY_TYPE = createAtomicType("Uint8Array");
const MAX_MEDIA_TYPE_COUNT = 5;
const RAW_BODY_TYPE = createUnion([STRING_TYPE, UINT8_ARRAY_TYPE]);

function hasBinaryPart(schema: Schema | undefined, types: TypeBuilder): boolean {
  return flattenSchema(schema, types.lookup).some(isBinarySchema);
}

/** Frameworks declare a wildcard media type for JSON. */
function canBeJson(mediaType: string): boolean {
  return isJsonMediaType(mediaType) || /^(\*|application)\/\*/.test(mediaType);
}

/** An RFC 6902 patch. Specs often reuse the schema of their other patch formats for it. */
const JSON_PATCH_SCHEMA: Schema = {
  type: "array",
  items: {
    properties: { op: { type: "string" }, path: { type: "string" }, value: {}, from: { type: "string" } },
    required: ["op", "path"],
  },
};

/** A server-sent event. `data` is parsed if it is JSON. */
const EVENT_SCHEMA: Schema = {
  properties: { event: { type: "string" }, id: { type: "string" }, data: {} },
  required: ["data"],
};

/** Whether the client serializes a program's value to this media type, rather than sending raw text or bytes. */
export function isSerializedContent({ mediaType, schema }: MediaContent, types: TypeBuilder): boolean {
  return (canBeJson(mediaType) || isFormMediaType(mediaType)) && !hasBinaryPart(schema, types);
}

function buildContentType(content: MediaContent, types: TypeBuilder): TypeNode {
  const { mediaType, schema } = content;
  const isJsonPatch = getMediaTypeEssence(mediaType) === "application/json-patch+json";
  const isArray = getSchemaTypes(schema, types.lookup).has("array");
  if (isJsonPatch && !isArray) return types.buildRequestType(JSON_PATCH_SCHEMA);
  if (isJsonLines(mediaType) && isArray) return createUnion([types.buildRequestType(schema), RAW_BODY_TYPE]);
  if (!isSerializedContent(content, types)) return RAW_BODY_TYPE;
  if (isMultipart(mediaType)) return types.buildRequestType(widenUriFieldsToFiles(schema, types.lookup), true);
  return types.buildRequestType(schema);
}

/** The client selects the media type by the value of `body`. */
function buildBodyField({ contents, required, description }: OperationBody, types: TypeBuilder): TypeField {
  const contentTypes = contents.map((content) => buildContentType(content, types));
  // Text that a program must serialize itself, such as XML, is included only if it is the preferred media type.
  const members = contentTypes.filter((type, index) => {
    if (index === 0) return true;
    return type === RAW_BODY_TYPE ? hasBinaryPart(contents[index]?.schema, types) : !isAtomicType(type, UNKNOWN_TYPE);
  });
  const mediaTypes = contents.map(({ mediaType }) => mediaType);
  const hasPatchFormats = contents.length > 1 && mediaTypes.some((mediaType) => mediaType.includes("patch"));
  const needsNote = contentTypes[0] === RAW_BODY_TYPE || hasPatchFormats;
  const notes = needsNote ? [`Sent as ${mediaTypes.slice(0, MAX_MEDIA_TYPE_COUNT).join(" or ")}`] : [];
  const doc = buildSchemaDoc({}, types.lookup, { text: description, notes });
  return createTypeField("body", createUnion(members), required, doc);
}

/** Event data is parsed if it is JSON, so the spec's type for it is reliable only if it is not a string. */
function getEventStreamSchema(schema: Schema, { lookup }: TypeBuilder): Schema {
  const event = flattenSchema(schema, lookup).find(({ items }) => items)?.items;
  const dataTypes = getSchemaTypes(getSchemaProperties(event, lookup).get("data"), lookup);
  return dataTypes.size > 0 && !dataTypes.has("string") ? schema : { type: "array", items: EVENT_SCHEMA };
}

/** Specs describe JSON Lines by either the array or a single line. */
function getJsonLinesSchema(schema: Schema, types: TypeBuilder): Schema {
  const schemaTypes = getSchemaTypes(schema, types.lookup);
  return schemaTypes.has("array") ? schema : { type: "array", items: schemaTypes.has("object") ? schema : {} };
}

function buildResultType({ mediaType = "", schema = {} }: OperationResult, types: TypeBuilder): TypeNode {
  if (isEventStream(mediaType)) return types.buildResponseType(getEventStreamSchema(schema, types));
  if (isJsonLines(mediaType)) return types.buildResponseType(getJsonLinesSchema(schema, types));
  if (canBeJson(mediaType)) return hasBinaryPart(schema, types) ? RAW_BODY_TYPE : types.buildResponseType(schema);
  return isTextMediaType(mediaType) ? STRING_TYPE : UINT8_ARRAY_TYPE;
}

function buildReturnType({ results, method }: Operation, types: TypeBuilder): TypeNode {
  if (method === "HEAD") return UNDEFINED_TYPE;
  const withBody = results.filter((result) => result.mediaType !== undefined);
  const withoutBody = results.filter((result) => result.mediaType === undefined);
  if (withBody.length === 0) {
    // Many specs omit an existing body, so only these statuses are trusted to have none.
    const hasNoBody = withoutBody.length > 0 && withoutBody.every(({ status }) => status === "204" || status === "205");
    return hasNoBody ? UNDEFINED_TYPE : UNKNOWN_TYPE;
  }
  const jsonResults = withBody.filter((result) => canBeJson(result.mediaType ?? ""));
  const resultTypes = (jsonResults.length > 0 ? jsonResults : withBody)
    .map((result) => buildResultType(result, types))
    .filter((type) => !isAtomicType(type, UNKNOWN_TYPE));
  if (resultTypes.length === 0) return UNKNOWN_TYPE;
  return createUnion(withoutBody.length > 0 ? [...resultTypes, UNDEFINED_TYPE] : resultTypes);
}

function buildItemType(result: TypeNode, path: string[], types: TypeBuilder): TypeNode {
  let nodes = [result];
  for (const key of path) {
    nodes = nodes.flatMap((node) => types.getFields(node)).flatMap(({ name, type }) => (name === key ? type : []));
  }
  const arrays = nodes.flatMap((node) => types.getLeafTypes(node)).filter((node) => node.kind === "array");
  const items = arrays.map(({ item }) => item).filter((item) => !isAtomicType(item, UNKNOWN_TYPE));
  return items.length > 0 ? createUnion(items) : UNKNOWN_TYPE;
}

export function buildCallType(operation: Operation, types: TypeBuilder): MethodTypeNode {
  const fields = operation.parameters.map(({ argument, schema, required, description, deprecated }) => {
    const doc = buildSchemaDoc(schema, types.lookup, { text: description, deprecated });
    return createTypeField(argument, types.buildRequestType(schema), required, doc);
  });
  if (operation.body) fields.push(buildBodyField(operation.body, types));
  const result = buildReturnType(operation, types);
  const itemsPath = operation.pagination?.items;
  const item = itemsPath?.length ? buildItemType(result, itemsPath, types) : undefined;
  const argsMode = fields.every(({ optional }) => optional) ? "optional" : "required";
  return {
    kind: "method",
    args: { kind: "object", fields },
    argsMode: fields.length ? argsMode : "none",
    result,
    item,
  };
}

/** Returns the properties of a result that its type cannot express. */
export function listResultNotes({ results }: Operation): string[] {
  const notes: string[] = [];
  // A download is decoded by the Content-Type of the actual response.
  const isDownload = ({ mediaType = "" }: OperationResult): boolean => getMediaTypeEssence(mediaType) === OCTET_STREAM;
  if (results.length > 0 && results.every(isDownload)) notes.push("Gives a string if the file is sent as text");
  const hasLocation = results.some(({ location }) => location);
  if (hasLocation) notes.push("With { full: true }, headers.location has the result's URL");
  return notes;
}
