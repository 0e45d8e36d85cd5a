import type { OpenApiOperation } from "../../templates/runtime/core/catalog/format.ts";
import type { MediaContent, Operation, Parameter } from "../../templates/runtime/core/catalog/operation.ts";
import type { SpecReader } from "../load/references.ts";
import { mapToObject, omitUndefined, type SpecNode, toPlainJson } from "../load/spec-node.ts";
import { type DeclaredResponse, listSuccessResults, readBody, readResponses } from "./bodies.ts";
import type { ModelOperation, SpecEndpoint } from "./model.ts";
import { listDeclaredParameters, readParameters } from "./parameters.ts";
import type { SchemaReader } from "./schemas/schema-reader.ts";

/** Longer vendor extensions are samples or documentation, which programs do not scan. */
const MAX_EXTENSION_LENGTH = 600;
const SAMPLE_EXTENSION = /example|sample|snippet/i;

function readExtensions(operation: SpecNode, reader: SpecReader): Record<string, unknown> {
  const entries = operation.keys().flatMap((key) => {
    if (!key.startsWith("x-") || SAMPLE_EXTENSION.test(key)) return [];
    const value = toPlainJson(reader.tryFollowRefs(operation.at(key))?.value, MAX_EXTENSION_LENGTH);
    return value === undefined || JSON.stringify(value).includes('"$ref"') ? [] : [[key, value]];
  });
  return Object.fromEntries(entries);
}

function toContentObject(contents: MediaContent[]): object | undefined {
  return mapToObject(contents, ({ mediaType, ...media }) => [mediaType, media]);
}

function toParameterObject(parameter: Parameter): object {
  const { name, description, required, deprecated, style, explode, allowReserved, schema, mediaType } = parameter;
  const isDefaultStyle = (style === "form" && explode) || (style === "simple" && !explode);
  const value = mediaType ? { content: toContentObject([{ mediaType, schema }]) } : { schema };
  return omitUndefined({
    name,
    in: parameter.in,
    description,
    required: required || parameter.fallback !== undefined,
    deprecated,
    ...(isDefaultStyle ? {} : { style, explode }),
    allowReserved,
    ...value,
  });
}

function toResponseObject({ description, headerNames, contents }: DeclaredResponse): object {
  const headers = mapToObject(headerNames, (name) => [name, {}]);
  return omitUndefined({ description, headers, content: toContentObject(contents) });
}

/** Returns the scheme names in each alternative of the `security` of an operation or of the document. */
export function readSecurity(parent: SpecNode): Operation["security"] {
  const security = parent.at("security");
  return Array.isArray(security.value) ? security.items().map((alternative) => alternative.keys()) : undefined;
}

/** Returns the record that calls use (`operation`) and the one that programs scan (`openapi`). */
export function readOperation(endpoint: SpecEndpoint, reader: SchemaReader): ModelOperation {
  const { route, operation: node } = endpoint;
  const declared = listDeclaredParameters(endpoint, reader);
  const parameters = readParameters(endpoint, declared, reader);
  const body = readBody(node, declared, reader);
  const responses = readResponses(node, reader);
  const description = reader.readText(node.at("description"));
  const results = listSuccessResults(responses);
  const content = toContentObject(body?.contents ?? []);
  const security = readSecurity(node);
  const operation: Operation = omitUndefined({ ...route, description, parameters, body, results, security });
  const openapi: OpenApiOperation = omitUndefined({
    operationId: route.operationId,
    summary: reader.readText(node.at("summary")),
    description,
    tags: route.tags,
    deprecated: route.deprecated,
    externalDocs: toPlainJson(node.at("externalDocs").object, MAX_EXTENSION_LENGTH),
    parameters: parameters.map(toParameterObject),
    requestBody: body && omitUndefined({ description: body.description, required: body.required, content }),
    responses: Object.fromEntries(responses.map((response) => [response.status, toResponseObject(response)])),
    security: security && toPlainJson(node.at("security").value),
    ...readExtensions(node, reader),
  });
  return { operation, openapi };
}
