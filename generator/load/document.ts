import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { decodeFile } from "../../templates/runtime/core/catalog/decode-file.ts";
import { InputError } from "../shared/errors.ts";
import type { WarningHandler } from "../shared/types.ts";
import type { JsonObject } from "./raw-scalar.ts";
import { SpecNode } from "./spec-node.ts";

/** Matches the version key at the start of a YAML line, or anywhere in JSON. */
export const VERSION_KEY = /^["']?(openapi|swagger)["']?\s*:|"(openapi|swagger)"\s*:\s*"?\d/m;

/** Returns `path`, or if it is a directory, the only OpenAPI document at its top level. */
export async function resolveEntryFile(path: string, label: string): Promise<string> {
  if (!(await stat(path).catch(() => undefined))?.isDirectory()) return path;
  const specNames: string[] = [];
  for (const name of (await readdir(path)).filter((name) => /\.(json|ya?ml)$/i.test(name)).sort()) {
    const bytes = await readFile(join(path, name)).catch(() => new Uint8Array());
    if (VERSION_KEY.test(decodeFile(bytes, { fatal: false }))) specNames.push(name);
  }
  if (specNames.length === 1) return join(path, specNames[0] as string);
  const contents = specNames.length > 0 ? `several OpenAPI documents: ${specNames.join(", ")}` : "no OpenAPI document";
  throw new InputError(`${label} is a directory whose top level has ${contents}. Pass the main file as --spec.`);
}

/** The minor version is optional, because YAML parses an unquoted `2.0` as `2`. */
const SUPPORTED_VERSION = /^([23](-|$)|(2\.0|3\.[012])([.-]|$))/;

/** Formats that are mistaken for OpenAPI, identified by a top-level key. */
const OTHER_FORMATS: [key: string, description: string][] = [
  ["item", "a Postman collection. Convert it to OpenAPI first"],
  ["collection", "a Postman collection. Convert it to OpenAPI first"],
  ["__export_format", "an Insomnia export. Convert it to OpenAPI first"],
  ["discoveryVersion", "a Discovery document. Convert it to OpenAPI first"],
  ["swaggerVersion", "Swagger 1. Convert it to Swagger 2.0 or OpenAPI 3 first"],
  ["asyncapi", "an AsyncAPI document, which describes messages and not HTTP operations"],
  ["overlay", "an overlay. Pass it as --overlay, and the spec that it modifies as --spec"],
  ["$schema", "a JSON Schema, which describes data and not HTTP operations"],
];

function createNotOpenApiError(root: SpecNode, label: string): InputError {
  const format = OTHER_FORMATS.find(([key]) => root.has(key))?.[1];
  if (format) return new InputError(`${label} is not an OpenAPI document: it is ${format}.`);
  const firstKeys = root.keys().slice(0, 5);
  const quotedKeys = firstKeys.map((key) => JSON.stringify(key.slice(0, 40)));
  const detail = quotedKeys.length > 0 ? ` It starts with ${quotedKeys.join(", ")}.` : "";
  return new InputError(`${label} is not an OpenAPI document: it has no top-level "openapi" or "swagger".${detail}`);
}

/** Returns `value` if it is an OpenAPI document. Otherwise throws an error that names its actual format. */
export function toOpenApiDocument(value: unknown, label: string, warn: WarningHandler): JsonObject {
  const root = new SpecNode(value);
  if (!root.isPresent) throw new InputError(`${label} is empty.`);
  const field = root.has("swagger") && !root.has("openapi") ? "swagger" : "openapi";
  const isDocument = [field, "paths", "x-ms-paths"].some((key) => root.has(key));
  if (!root.object || !isDocument) throw createNotOpenApiError(root, label);
  if (!SUPPORTED_VERSION.test(root.at(field).text ?? "")) {
    const message = "This is not Swagger 2.0 or OpenAPI 3.0 to 3.2. It is parsed as a supported version.";
    warn({ kind: "unknown-version", pointer: `/${field}`, message });
  }
  return root.object;
}
