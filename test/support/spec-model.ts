import { join } from "node:path";
import { loadSpec } from "../../generator/load/load.ts";
import { buildModel } from "../../generator/model/build.ts";
import { createDirectoryWithFiles, REPOSITORY_ROOT } from "./directories.ts";

export const QUIRKS_DIRECTORY = join(REPOSITORY_ROOT, "specs/quirks");

/** Loads and models a document, a URL, or a path from `options.cwd`, which is specs/quirks by default. */
export async function loadSpecModel(spec, options = {}) {
  const source = typeof spec === "string" ? spec : join(createDirectoryWithFiles({ "spec.json": spec }), "spec.json");
  const warnings = [];
  const warn = (warning) => warnings.push(warning);
  const model = buildModel(await loadSpec(source, { cwd: QUIRKS_DIRECTORY, ...options }, warn), options, warn);
  const operations = Object.fromEntries(model.operations.map(({ operation }) => [operation.name, operation]));
  return { model, warnings, operations, names: Object.keys(operations), schemas: Object.fromEntries(model.schemas) };
}

/** Loads and models a spec from a file's text or bytes. */
export function loadSpecModelFromText(content, name = "spec.yaml") {
  return loadSpecModel(name, { cwd: createDirectoryWithFiles({ [name]: content }) });
}

export function createOperationWithResponse(schema, rest = {}) {
  return { responses: { 200: { content: { "application/json": { schema } } } }, ...rest };
}
