// Compiles and links the files of recipes/. A file is read only when a program references it.

import { fstatSync } from "node:fs";
import { type AnyNode, type Program, parse } from "acorn";
import { type AncestorVisitors, ancestor } from "acorn-walk";
import type { CatalogView } from "../../core/catalog/catalog.ts";
import { decodeRecipe } from "../../core/catalog/decode-file.ts";
import { computeDigest } from "../../core/catalog/digest.ts";
import { getRecipePath, type OpenFiles, parseRecipeName, readOpenFile } from "../../core/catalog/package-files.ts";
import { findClosestNames } from "../../core/utils/closest-names.ts";
import { ERROR_TRACKER_VARIABLE, parseRecipeImport, type RecipeModule } from "../protocol/services.ts";
import type { BundleLoader } from "./bundle-loader.ts";
import { ProgramError, UNAVAILABLE_GLOBAL_HINTS } from "./source/errors.ts";
import { applySourceEdits, createErrorTrackingEdits } from "./source/instrument.ts";
import { getCalledMethodName, getStaticPropertyName } from "./source/validate.ts";

interface RecipeReferences {
  /** The recipes that the code calls or imports by name, each with the line of the reference. */
  linesByName: Map<string, number | undefined>;
  /** Whether it may access other recipes, as `recipes[name]` does. */
  hasDynamicAccess: boolean;
}

function findRecipeReferences(tree: Program): RecipeReferences {
  const called = new Map<string, number | undefined>();
  const imported = new Map<string, number | undefined>();
  let hasDynamicAccess = false;
  let hasOwnVariable = false;
  // acorn-walk visits each declared name as a VariablePattern, which its types omit.
  const visitors: AncestorVisitors<unknown> & { VariablePattern(node: { name: string }): void } = {
    VariablePattern: ({ name }) => {
      hasOwnVariable ||= name === "recipes";
    },
    Identifier: ({ name, loc }, _state, ancestors) => {
      if (name !== "recipes") return;
      const [call, member] = ancestors.slice(-3, -1) as AnyNode[];
      const isCalled = call?.type === "CallExpression" && call.callee === member;
      const key = isCalled ? getCalledMethodName(call) : undefined;
      if (key === undefined) hasDynamicAccess = true;
      else called.set(key, loc?.start.line);
    },
    MemberExpression: ({ object, property, computed }) => {
      const isGlobal = object.type === "Identifier" && object.name === "globalThis";
      hasDynamicAccess ||= isGlobal && getStaticPropertyName(property, computed) === "recipes";
    },
    CallExpression: ({ callee, arguments: [path], loc }) => {
      if (callee.type !== "Identifier" || callee.name !== "require" || path?.type !== "Literal") return;
      const name = parseRecipeImport(String(path.value));
      if (name !== undefined) imported.set(name, loc?.start.line);
    },
  };
  ancestor(tree, visitors);
  // After `const recipes = await api.recipes.list()`, a call such as `recipes.map(…)` references no recipe.
  if (hasOwnVariable) return { linesByName: imported, hasDynamicAccess: true };
  return { linesByName: new Map([...called, ...imported]), hasDynamicAccess };
}

interface CompiledRecipe {
  text: string;
  /** A function that evaluates the file as a CommonJS module, with the same line numbers. */
  source: string;
  references: RecipeReferences;
  metadata: Pick<RecipeModule, "isChecked" | "signature" | "parameters">;
}

/** A string is the error message of a recipe that cannot run. */
type LoadedRecipe = CompiledRecipe | string;

export class RecipeLoader {
  readonly #files: OpenFiles;
  readonly #catalog: CatalogView;
  readonly #bundles: BundleLoader;
  readonly #cache = new Map<string, LoadedRecipe>();

  constructor(files: OpenFiles, catalog: CatalogView, bundles: BundleLoader) {
    this.#files = files;
    this.#catalog = catalog;
    this.#bundles = bundles;
  }

  listCallableNames(): string[] {
    const names = Object.keys(this.#files).flatMap((path) => parseRecipeName(path) ?? []);
    return names.filter((name) => !this.#catalog.getRecipes().get(name)?.isHelper);
  }

  loadRecipe(name: string): LoadedRecipe {
    const path = getRecipePath(name);
    const file = this.#files[path];
    if (!file) return this.#formatMissingRecipeMessage(name);
    // An editor either modifies the open file or replaces it.
    const { mtimeMs, nlink } = fstatSync(file.descriptor);
    if (mtimeMs !== file.modified || nlink === 0) {
      return `${path} has changed since the server started. Its maintainer must regenerate the package and restart the server.`;
    }
    return this.#cache.getOrInsertComputed(name, () => this.#compileRecipe(name, readOpenFile(this.#files, path)));
  }

  #formatMissingRecipeMessage(name: string): string {
    if (this.#catalog.getRecipes().has(name)) {
      return `${getRecipePath(name)} is missing. The package's maintainer must restore it, or regenerate the package.`;
    }
    const closestNames = findClosestNames(name, this.listCallableNames());
    const suggestion = closestNames.length > 0 ? `Nearest: ${closestNames.join(", ")}.` : "This package has none.";
    return `There is no recipe ${JSON.stringify(name)}. ${suggestion} The maintainer adds one as recipes/<name>.ts, then regenerates the package and restarts the server.`;
  }

  #compileRecipe(name: string, bytes: Uint8Array): LoadedRecipe {
    const text = decodeRecipe(bytes);
    if (text === undefined) return `${getRecipePath(name)} is not UTF-8 text. Its maintainer must save it as UTF-8.`;
    const record = this.#catalog.getRecipes().get(name);
    const checked = record?.digest === computeDigest(text) ? record : undefined;
    const [error] = checked?.errors ?? [];
    if (error) {
      return `${getRecipePath(name)} does not compile against this API, so its maintainer must fix it. Line ${error.line}: ${error.message}`;
    }
    try {
      const source = this.#bundles.loadModule("strip-types").toCommonJs(text.replace(/^#!/, "//"));
      const tree = parse(source, { ecmaVersion: "latest", locations: true });
      const { openings, closings } = createErrorTrackingEdits({ source, tree });
      return {
        text,
        source: `(exports, require, ${ERROR_TRACKER_VARIABLE}) => {${applySourceEdits(source, [...openings, ...closings])}\n}`,
        references: findRecipeReferences(tree),
        metadata: { isChecked: checked !== undefined, signature: checked?.signature, parameters: checked?.parameters },
      };
    } catch (thrown) {
      const { message, loc } = thrown as Error & { loc?: { line: number } };
      const description = message.replace(/ \(\d+:\d+\)$/, "");
      return `${getRecipePath(name)} has a syntax error, so its maintainer must fix it. Line ${loc?.line ?? 1}: ${description}.`;
    }
  }
}

/** A recipe whose source starts at `firstLine` of the linked script. */
export interface LinkedRecipeFile {
  path: string;
  firstLine: number;
  text: string;
}

interface LinkedSource {
  source: string;
  files: LinkedRecipeFile[];
}

/** Loads the transitive references of `tree`. Throws if it calls by name a recipe that cannot run. */
function loadReferencedRecipes(tree: Program, loader: RecipeLoader, hasApi: boolean): Map<string, LoadedRecipe> {
  const { linesByName, hasDynamicAccess } = findRecipeReferences(tree);
  for (const [name, line] of linesByName) {
    const recipe = hasApi ? loader.loadRecipe(name) : UNAVAILABLE_GLOBAL_HINTS.api;
    if (typeof recipe === "string") throw new ProgramError("Error", recipe, line);
  }
  const recipes = new Map<string, LoadedRecipe>();
  if (!hasApi) return recipes;
  const names = new Set(hasDynamicAccess ? [...linesByName.keys(), ...loader.listCallableNames()] : linesByName.keys());
  for (const name of names) {
    const recipe = loader.loadRecipe(name);
    recipes.set(name, recipe);
    if (typeof recipe === "string") continue;
    for (const dependency of recipe.references.linesByName.keys()) names.add(dependency);
    if (recipe.references.hasDynamicAccess) for (const dependency of loader.listCallableNames()) names.add(dependency);
  }
  return recipes;
}

/** Appends the referenced recipes to `program`, so that one script evaluates to a `ProgramFunction` with all of them. */
export function linkRecipes(program: string, tree: Program, loader: RecipeLoader, hasApi: boolean): LinkedSource {
  const recipes = program.includes("recipes") ? loadReferencedRecipes(tree, loader, hasApi) : undefined;
  if (!recipes?.size) return { source: program, files: [] };

  const callable = loader.listCallableNames();
  const files: LinkedRecipeFile[] = [];
  const parts: string[] = [];
  let nextLine = 1;
  const appendPart = (part: string): void => {
    parts.push(part);
    nextLine += part.split(/\r\n?|\n/).length;
  };
  appendPart(`Object.assign(${program}, { recipes: [`);
  for (const [name, recipe] of recipes) {
    const identity = { name, isCallable: callable.includes(name) };
    if (typeof recipe === "string") {
      appendPart(`${JSON.stringify({ ...identity, loadError: recipe })},`);
      continue;
    }
    const { text, source, metadata } = recipe;
    files.push({ path: getRecipePath(name), firstLine: nextLine, text });
    appendPart(`{ ...${JSON.stringify({ ...identity, ...metadata })}, evaluate: ${source} },`);
  }
  appendPart("] })");
  return { source: parts.join("\n"), files };
}
