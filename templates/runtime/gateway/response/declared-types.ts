// What the spec declares about the successful responses to a request.

import { getSchemaTypes, type SchemaLookup } from "../../core/catalog/schema.ts";
import { isJsonLines, isJsonMediaType } from "../../core/utils/media-type.ts";
import type { RequestTarget } from "../policy/request-target.ts";

export function listDeclaredTypes({ operation }: RequestTarget): string[] {
  return operation?.results.flatMap(({ mediaType }) => mediaType ?? []) ?? [];
}

/** Returns whether every declared response is a sequence of JSON messages, which is typed as an array. */
export function hasOnlySequenceResponses({ operation }: RequestTarget): boolean {
  const results = operation?.results ?? [];
  return results.length > 0 && results.every(({ stream, mediaType = "" }) => stream || isJsonLines(mediaType));
}

/** Many specs declare a download as JSON, so a binary schema overrides the media type. */
export function hasFileResponse({ operation }: RequestTarget): boolean {
  return operation?.results.some(({ schema }) => schema?.format === "binary") ?? false;
}

export function hasOnlyJsonResponses(target: RequestTarget): boolean {
  const declaredTypes = listDeclaredTypes(target);
  return declaredTypes.length > 0 && declaredTypes.every(isJsonMediaType) && !hasFileResponse(target);
}

/** Returns whether the operation declares only JSON objects or arrays. */
export function hasStructuredResponse(target: RequestTarget, lookup: SchemaLookup): boolean {
  if (!hasOnlyJsonResponses(target)) return false;
  const types = target.operation?.results.flatMap(({ schema }) => [...getSchemaTypes(schema, lookup)]) ?? [];
  return (types.includes("object") || types.includes("array")) && !types.includes("string");
}
