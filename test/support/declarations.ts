import { join } from "node:path";
import { createDirectoryWithFiles } from "./directories.ts";
import { getTypeErrors } from "./typecheck.ts";

export const createSchemaRef = (name) => ({ $ref: `#/components/schemas/${name}` });

export const createObjectSchemaWithRequired = (properties, required = [], rest = {}) => ({
  type: "object",
  properties,
  required,
  ...rest,
});

export const createJsonContent = (schema) => ({ content: { "application/json": { schema } } });

/** Creates an operation with the response schema `result` and the optional request schema `body`. */
export function createJsonOperation(operationId, result, body = undefined, rest = {}) {
  return {
    operationId,
    ...(body && { requestBody: { required: true, ...createJsonContent(body) } }),
    responses: { 200: { description: "", ...createJsonContent(result) } },
    ...rest,
  };
}

/** Returns the errors of `tsc --strict` for sources keyed by file name. */
export function typeCheckSources(texts) {
  const directory = createDirectoryWithFiles(texts);
  return getTypeErrors(...Object.keys(texts).map((name) => join(directory, name)));
}

/** Returns the errors of `tsc --strict` for independent declaration files. */
export function typeCheckDeclarations(texts) {
  return typeCheckSources(Object.fromEntries(texts.map((text, index) => [`${index}.d.ts`, `${text}\nexport {};`])));
}
