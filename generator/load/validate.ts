// Implements --validate: runs swagger-parser and maps each error to its location in the source files.
import { InputError } from "../shared/errors.ts";
import { type BundledSpec, bundleSpec } from "./bundle.ts";
import { isJsonObject, type JsonObject } from "./raw-scalar.ts";
import type { SpecFiles } from "./references.ts";
import { escapePointerToken } from "./spec-node.ts";
import { type AjvError, type SpecViolation, toViolations } from "./violations.ts";

/** `supported` is the version that is passed to swagger-parser. Patch releases share a schema. */
const SCHEMA_VERSIONS = [
  { field: "swagger", pattern: /^2(\.0)?$/, exact: /^2\.0$/, supported: "2.0" },
  { field: "openapi", pattern: /^3$|^3\.0(\.|$)/, exact: /^3\.0\.\d+(-.+)?$/, supported: "3.0.4" },
  { field: "openapi", pattern: /^3\.1(\.|$)/, exact: /^3\.1\.\d+(-.+)?$/, supported: "3.1.1" },
];

/** Runs one kind of validation. Resolvers are disabled, so swagger-parser can open no file and reach no host. */
async function runValidator(document: JsonObject, options: object): Promise<void> {
  const { default: SwaggerParser } = await import("@apidevtools/swagger-parser");
  const resolve = { external: false, file: false, http: false } as const;
  await SwaggerParser.validate(document as never, { resolve, ...options });
}

/** Reports and corrects an invalid version or missing `paths`, either of which would stop swagger-parser. */
function normalizeVersionFields(document: JsonObject): SpecViolation[] {
  const version = SCHEMA_VERSIONS.find(({ field, pattern }) => pattern.test(String(document[field])));
  if (!version) {
    const label = `The spec's version is ${JSON.stringify(document.openapi ?? document.swagger)}`;
    const supportedVersions = "--validate supports only Swagger 2.0 and OpenAPI 3.0 and 3.1";
    throw new InputError(`${label}. It was not validated: ${supportedVersions}. Generation may still succeed.`);
  }
  const violations: SpecViolation[] = [];
  const { field, exact, supported } = version;
  const declaredVersion = document[field];
  if (typeof declaredVersion !== "string" || !exact.test(declaredVersion)) {
    violations.push({ pointer: `/${field}`, message: `must be a string such as "${supported}"` });
  }
  document[field] = supported;
  if (isJsonObject(document.info) && typeof document.info.version === "number") {
    violations.push({ pointer: "/info/version", message: "must be string" });
    document.info.version = "";
  }
  if (document.paths === undefined) {
    const mayLackPaths = supported.startsWith("3.1") && (document.components || document.webhooks);
    if (!mayLackPaths) violations.push({ pointer: "", message: "must have required property 'paths'" });
    document.paths = {};
  }
  return violations;
}

/** Validates against the version's JSON Schema. `$ref`s are not dereferenced, so each violation is reported once. */
async function findSchemaViolations({ document, sourcePointers }: BundledSpec): Promise<SpecViolation[]> {
  try {
    await runValidator(document, { dereference: { excludedPathMatcher: () => true }, validate: { spec: false } });
    return [];
  } catch (error) {
    const { details } = error as { details?: AjvError[] };
    if (!details) throw error;
    return toViolations(details).map(({ pointer, message }) => ({
      pointer: sourcePointers.get(pointer) ?? pointer,
      message,
    }));
  }
}

/** Checks the Swagger 2.0 rules that JSON Schema cannot express. swagger-parser reports only the first violation. */
async function findSwaggerRuleViolations({ document }: BundledSpec): Promise<SpecViolation[]> {
  // A `$ref` in an example is data, and may be dangling.
  const isExample = (path: string): boolean => /\/(examples?|x-[^/]*)$/.test(path);
  try {
    await runValidator(document, { dereference: { excludedPathMatcher: isExample }, validate: { schema: false } });
    return [];
  } catch (error) {
    // The error for a duplicate parameter is wrapped in another error's message.
    const message = (error as Error).message.replace(/^(SyntaxError: )?Validation failed\. /, "");
    return [{ pointer: findPointerInMessage(message, document), message }];
  }
}

/** swagger-parser writes an operation's location unescaped, as `/paths/pets/{id}/get`. Returns the JSON pointer. */
function findPointerInMessage(message: string, document: JsonObject): string {
  const definition = /\/definitions\/[^\s'/]+/.exec(message)?.[0];
  if (definition) return definition;
  const [, path, method] = /\/paths(\/\S*?)\/(get|put|post|delete|options|head|patch)(?=[\s/])/.exec(message) ?? [];
  if (path === undefined || !Object.hasOwn(document.paths as object, path)) return "/paths";
  return `/paths/${escapePointerToken(path)}/${method}`;
}

/** Returns every violation of the spec's OpenAPI version. Throws if that version is unsupported. */
export async function findViolations(spec: SpecFiles): Promise<SpecViolation[]> {
  if (spec.document.openapi === undefined && spec.document.swagger === undefined) {
    return [{ pointer: "", message: "must have 'openapi' or 'swagger'. Nothing else can be validated until it does" }];
  }
  const bundle = bundleSpec(spec);
  const violations = [...normalizeVersionFields(bundle.document), ...bundle.brokenRefs];
  violations.push(...(await findSchemaViolations(bundle)));
  // The Swagger rules assume a document that matches the schema.
  if (violations.length > 0 || !bundle.document.swagger) return violations;
  return findSwaggerRuleViolations(bundle);
}
