import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import type { SourceFile } from "ts-morph";
import { decodeRecipe } from "../../../templates/runtime/core/catalog/decode-file.ts";
import { computeDigest } from "../../../templates/runtime/core/catalog/digest.ts";
import type { RecipeRecord } from "../../../templates/runtime/core/catalog/format.ts";
import {
  getRecipePath,
  listRecipeDirectory,
  listRecipeFiles,
  parseRecipeName,
  RECIPES_DIRECTORY,
} from "../../../templates/runtime/core/catalog/package-files.ts";
import { quoteLiteral } from "../../../templates/runtime/core/types/text.ts";
import { createProject, getProjectErrors } from "../../shared/compile.ts";
import { InputError } from "../../shared/errors.ts";

const EXPORTED_TYPE = /^export (?:type|interface) ([^\s<]+) /gm;
const NAMESPACE = /^export declare namespace (\S+) \{$(.*?)^\}/gms;
const NAMESPACED_TYPE = /^ {2}export type (\S+) /gm;

/** The ambient declarations that recipes are type-checked against. */
const SANDBOX_GLOBALS = `
const api: typeof $client.api;
const paginate: typeof $client.paginate;
const ApiError: typeof $client.ApiError;
type ApiError = $client.ApiError;
type FullResponse<Body> = $client.FullResponse<Body>;
const files: typeof $client.files;
function find(query: string, options?: { limit?: number }): Record<"name" | "method" | "path" | "summary" | "signature", string>[];
function describe(...what: unknown[]): string;
const console: Record<"log" | "info" | "warn" | "error" | "debug", (...values: unknown[]) => void>;
function setTimeout(callback: (...args: any[]) => void, ms?: number, ...args: unknown[]): number;
function clearTimeout(id: number | undefined): void;
function setInterval(callback: (...args: any[]) => void, ms?: number, ...args: unknown[]): number;
function clearInterval(id: number | undefined): void;
function queueMicrotask(callback: () => void): void;
function atob(text: string): string;
function btoa(text: string): string;
function structuredClone<Value>(value: Value): Value;
const crypto: { randomUUID(): string };
const spec: any, URL: any, URLSearchParams: any, TextEncoder: any, TextDecoder: any, Buffer: any;
type URL = any;
type URLSearchParams = any;
type Buffer = any;`;

function declareGlobalNamespaces(clientTypes: string): string[] {
  return [...clientTypes.matchAll(NAMESPACE)].map(([, api, body = ""]) => {
    const types = [...body.matchAll(NAMESPACED_TYPE)].map(([, name]) => `type ${name} = $client.${api}.${name};`);
    return `namespace ${api} {\n${types.join("\n")}\n}`;
  });
}

/** A recipe may use the client and its types as globals, or import them by any path that resolves on disk. */
function buildRecipeEnvironment(packageName: string, clientTypes: string, names: string[]): Map<string, string> {
  const types = [...clientTypes.matchAll(EXPORTED_TYPE)].map(([, name]) => `type ${name} = $client.${name};`);
  const recipes = names.map(
    (name) => `${quoteLiteral(name)}: typeof import(${quoteLiteral(`./${getRecipePath(name)}`)}).default;`,
  );
  const namespaces = declareGlobalNamespaces(clientTypes);
  const globals = [...types, ...namespaces, SANDBOX_GLOBALS, `const recipes: {\n${recipes.join("\n")}\n};`];
  return new Map([
    ["api.d.ts", clientTypes],
    ["runtime/client/index.d.ts", 'export * from "/api.js";'],
    [`node_modules/${packageName}/client.d.ts`, 'export * from "/api.js";'],
    ["globals.d.ts", `import * as $client from "./api.js";\ndeclare global {\n${globals.join("\n")}\n}`],
  ]);
}

export type RecipeMap = Map<string, RecipeRecord>;

const NO_DEFAULT_FUNCTION_MESSAGE =
  "A recipe's default export must be a function: export default async function (args: { … }) { … }";

function isRecipeSourceFile(file: SourceFile): boolean {
  return parseRecipeName(file.getFilePath().slice(1)) !== undefined;
}

export async function readRecipes(root: string, packageName: string, clientTypes: string): Promise<RecipeMap> {
  const recipeFiles = listRecipeFiles(pathToFileURL(`${root}/`)).map(({ path, url }) => {
    const text = decodeRecipe(readFileSync(url));
    if (text === undefined) throw new InputError(`${path} is not UTF-8 text. Save it as UTF-8.`);
    return { name: parseRecipeName(path) as string, path, text };
  });
  const recipes: RecipeMap = new Map();
  if (recipeFiles.length === 0) return recipes;

  const { findRuleViolations, readUsage } = await import("./signature.ts");
  const names = recipeFiles.map(({ name }) => name);
  const project = await createProject(buildRecipeEnvironment(packageName, clientTypes, names));
  for (const { path, text } of recipeFiles) project.createSourceFile(path, text);
  for (const { name, path, text } of recipeFiles) {
    const file = project.getSourceFileOrThrow(`/${path}`);
    const errors = findRuleViolations(file);
    // For an unresolved import, the compiler's own hint (to install the module) would be misleading.
    const explainedLines = errors.map(({ line }) => line);
    for (const { line, message } of await getProjectErrors(project, [path])) {
      if (!explainedLines.includes(line)) errors.push({ line, message });
    }
    const record: RecipeRecord = { digest: computeDigest(text), summary: "", signature: "", declaration: "", errors };
    const defaultExport = file.getDefaultExportSymbol();
    const [call, ...overloads] = defaultExport?.getTypeAtLocation(file).getCallSignatures() ?? [];
    if (call) {
      const imported = file.getReferencedSourceFiles().filter(isRecipeSourceFile);
      Object.assign(record, readUsage(name, [call, ...overloads], [file, ...imported]));
    } else if (file.getReferencingSourceFiles().some(isRecipeSourceFile)) record.isHelper = true;
    else errors.push({ line: 1, message: NO_DEFAULT_FUNCTION_MESSAGE });
    recipes.set(name, record);
  }
  return recipes;
}

export function filterCallableRecipes(recipes: RecipeMap): RecipeMap {
  return new Map([...recipes].filter(([, { isHelper }]) => !isHelper));
}

/** Files that are clearly not recipes: hidden files, editor backups, tests, declarations, notes and tsconfig.json. */
const NON_RECIPE_FILE = /^\.|~$|\.(d|test|spec)\.[cm]?[jt]s$|\.md$|^tsconfig\.json$|^(__)?tests?(__)?$|^Thumbs\.db$/;

/** Returns the paths in recipes/ that look like recipes but are not loaded. */
export function findIgnoredRecipeFiles(root: string): string[] {
  const url = pathToFileURL(`${root}/`);
  const loadedPaths = new Set(listRecipeFiles(url).map(({ path }) => path));
  const entries = listRecipeDirectory(url).filter((entry) => !NON_RECIPE_FILE.test(entry));
  return entries.map((entry) => `${RECIPES_DIRECTORY}/${entry}`).filter((path) => !loadedPaths.has(path));
}
