// Resolves the arguments of `describe` to operations, groups, types, docs sections and recipes.

import type { CatalogView } from "../../catalog/catalog.ts";
import { getSectionText } from "../../catalog/doc-sections.ts";
import type { RecipeRecord } from "../../catalog/format.ts";
import { formatRoute, type Operation } from "../../catalog/operation.ts";
import { parseRecipeName, RECIPES_DIRECTORY } from "../../catalog/package-files.ts";
import { qualifyName, UNNAMED_API } from "../../catalog/qualified-names.ts";
import { findClosestNames } from "../../utils/closest-names.ts";
import { getTypeBuilder } from "../client.ts";
import { buildCallType } from "../method-types.ts";
import { escapeComment, formatPropertyKey, quoteLiteral } from "../text.ts";
import { type DocumentedType, resolveTypePath, splitOffset } from "../type-paths.ts";

/** Recipes that exceed this list length are declared by name only. */
const MAX_RECIPE_LIST_LENGTH = 12_000;
const COMPILE_FAILURE_MESSAGE = "It does not compile against this API, and will not run.";

function listRecipes(catalog: CatalogView): string | undefined {
  const lines: string[] = [];
  let length = 0;
  for (const name of catalog.getRecipes().keys()) {
    const { isHelper, signature, summary, errors } = catalog.getRecipes().get(name) as RecipeRecord;
    if (isHelper) continue;
    const comment = errors.length > 0 ? COMPILE_FAILURE_MESSAGE : escapeComment(summary);
    const routeText = `${formatPropertyKey(name)}${signature};${comment && ` // ${comment}`}`;
    length += routeText.length;
    lines.push(length > MAX_RECIPE_LIST_LENGTH ? `${formatPropertyKey(name)}: Function;` : routeText);
  }
  if (lines.length === 0) return undefined;
  return `// describe("recipes.<name>") says more of one.\ndeclare const recipes: {\n${lines.join("\n")}\n};`;
}

function describeRecipes(catalog: CatalogView, input: string): string | undefined {
  if (input === RECIPES_DIRECTORY) return listRecipes(catalog);
  const name = parseRecipeName(input) ?? input.replace(/^recipes(\.|\[["'])|(["']\])?(\(\))?$/g, "");
  const recipe = catalog.getRecipes().get(name);
  if (!recipe || recipe.isHelper) return undefined;
  return recipe.errors.length > 0 ? `// ${COMPILE_FAILURE_MESSAGE}\n${recipe.declaration}` : recipe.declaration;
}

export type DescribeTarget = { name: string } & (
  | { kind: "operation"; operation: Operation }
  | { kind: "group"; operations: string[]; groups?: Map<string, string[]> }
  | { kind: "type"; part: DocumentedType; isNamed: boolean }
  | { kind: "text"; text: string }
  | { kind: "unknown" }
);

/** No path that `describe` prints is longer. */
const MAX_NAME_LENGTH = 2000;

export function parseTargetNames(args: unknown[]): string[] {
  const names = args.flat(2).map((item) => {
    const name = typeof item === "object" && item !== null && "name" in item ? item.name : item;
    if (typeof name === "string") return name.slice(0, MAX_NAME_LENGTH);
    const received = item === null || item === undefined ? "nothing (did find give no hit?)" : quoteLiteral(item);
    const expected = "the names of operations, groups and types, or hits from find";
    throw new Error(`describe takes ${expected}. It received ${received.slice(0, 80)}.`);
  });
  return [...new Set(names)];
}

function findTypeTarget(catalog: CatalogView, name: string): DescribeTarget | undefined {
  const types = getTypeBuilder(catalog);
  const declaration = types.getDeclaration(name);
  if (declaration) return { kind: "type", name, part: { ...declaration, type: { kind: "ref", name } }, isNamed: true };
  const segments = name.split(".");
  // A path starts with `group.method`, a method or a type, after the API's name in a multi-API package.
  for (const length of catalog.apiViews ? [3, 2] : [2, 1]) {
    if (length > segments.length) continue;
    const head = splitOffset(segments.slice(0, length).join(".")).base;
    const operation = catalog.getOperations().get(head);
    const root = operation ? { type: buildCallType(operation, types) } : types.getDeclaration(head);
    const part = root && resolveTypePath(root, segments.slice(length - 1), types);
    if (part) return { kind: "type", name, part, isNamed: false };
  }
  return undefined;
}

function findGroupTarget(catalog: CatalogView, name: string): DescribeTarget | undefined {
  const { base, offset = 0 } = splitOffset(name);
  const methods = catalog.getGroups().get(base)?.slice(offset);
  if (!methods?.length) return undefined;
  return { kind: "group", name, operations: methods.map((method) => (base ? `${base}.${method}` : method)) };
}

function findApiTarget(catalog: CatalogView, name: string): DescribeTarget | undefined {
  if (!catalog.apiViews?.has(name)) return undefined;
  const groups = new Map([...catalog.getGroups()].filter(([group]) => group.startsWith(`${name}.`)));
  const operations = (catalog.getGroups().get(name) ?? []).map((method) => `${name}.${method}`);
  return { kind: "group", name, groups, operations };
}

function findOperationTarget(catalog: CatalogView, name: string | undefined): DescribeTarget | undefined {
  const operation = name === undefined ? undefined : catalog.getOperations().get(name);
  return operation && { kind: "operation", name: operation.name, operation };
}

/** Models also identify an operation by its route or its `operationId`. */
function resolveOperationAlias(catalog: CatalogView, name: string): string | undefined {
  const routeText = name.replace(/^\w+ /, (method) => method.toUpperCase());
  const routes = catalog.getRoutes().values();
  return routes.find((route) => route.operationId === name || formatRoute(route) === routeText)?.name;
}

function normalizeTargetName(input: string): string {
  return input.trim().replace(/^api\.|\(\)$/g, "");
}

function findTarget(catalog: CatalogView, input: string): DescribeTarget | undefined {
  for (const name of [input, normalizeTargetName(input)]) {
    for (const findByName of [findOperationTarget, findApiTarget, findGroupTarget, findTypeTarget]) {
      const target = findByName(catalog, name);
      if (target) return target;
    }
  }
  const text = getSectionText(catalog, input);
  return text === undefined ? undefined : { kind: "text", name: input, text: `/* ${escapeComment(text)}\n*/` };
}

/** An unqualified name or route resolves to its match in each API. */
function findTargetsAcrossApis(catalog: CatalogView, input: string): DescribeTarget[] {
  const named = findTarget(catalog, input);
  if (named) return [named];
  const apis: Iterable<[string, CatalogView]> = catalog.apiViews ?? [[UNNAMED_API, catalog]];
  return [...apis].flatMap(([api, apiCatalog]) => {
    const qualifiedTarget = catalog.apiViews && findTarget(catalog, qualifyName(api, normalizeTargetName(input)));
    if (qualifiedTarget) return qualifiedTarget;
    const name = resolveOperationAlias(apiCatalog, input);
    return findOperationTarget(catalog, name && qualifyName(api, name)) ?? [];
  });
}

/** An API may have a group called `recipes`, so `input` can name both an API member and a recipe. */
export function resolveTargets(catalog: CatalogView, input: string): DescribeTarget[] {
  const targets = findTargetsAcrossApis(catalog, input);
  const isUnknown = targets.length === 0;
  const text = isUnknown || input.startsWith("recipes") ? describeRecipes(catalog, input) : undefined;
  if (text !== undefined) return [...targets, { kind: "text", name: input, text }];
  return isUnknown ? [{ kind: "unknown", name: input }] : targets;
}

export function explainUnknownTarget(catalog: CatalogView, name: string): string {
  const groups = [...catalog.getGroups().keys()].filter(Boolean);
  const closestNames = findClosestNames(name, [
    ...catalog.getRoutes().keys(),
    ...groups,
    ...catalog.getSchemas().keys(),
  ]);
  return `// Nothing is named ${quoteLiteral(name.slice(0, 100))}. Nearest: ${closestNames.join(", ")}. find(words) searches by meaning.`;
}
