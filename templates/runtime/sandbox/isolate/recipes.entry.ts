// Creates the `recipes` global. It is compiled only for a program that references it.

import { RecipeArgumentValidator } from "../../core/catalog/recipe-arguments.ts";
import { type ErrorTracker, parseRecipeImport, type RecipeModule } from "../protocol/services.ts";
import { callService, defineBundle } from "./host-bridge.ts";

/** These are the paths by which a recipe can import the package's client. */
const CLIENT_IMPORT_PATTERN = /^(\.\.\/api(\.js)?|\.\.\/runtime\/client(\/index(\.js)?)?|[^.].*\/client)$/;

export type CreateRecipes = typeof createRecipes;

function createRecipes(modules: RecipeModule[], client: object, errors: ErrorTracker): object {
  const exportsByName = new Map<string, { default?: unknown }>();

  function loadExports(module: RecipeModule): { default?: unknown } {
    const { name, loadError, isChecked } = module;
    if (!module.evaluate) throw new Error(loadError);
    let exports = exportsByName.get(name);
    if (exports) return exports;
    exports = {};
    // Cached before evaluation, so that a circular import receives the partial exports.
    exportsByName.set(name, exports);
    if (!isChecked) {
      const consequence =
        "It ran as it is now, but its types are not checked until its maintainer regenerates the package.";
      callService("addNote", `recipes/${name}.ts is new or was edited. ${consequence}`);
    }
    try {
      module.evaluate(exports, importFile, errors);
    } catch (error) {
      exportsByName.delete(name);
      throw error;
    }
    return exports;
  }

  function importFile(path: string): unknown {
    if (CLIENT_IMPORT_PATTERN.test(path)) return client;
    const module = modules.find(({ name }) => name === parseRecipeImport(path));
    if (module) return loadExports(module);
    throw new Error(`A recipe can import only the package's client and the files beside it, and not ${path}.`);
  }

  async function callRecipe(module: RecipeModule, providedArgs: unknown[]): Promise<unknown> {
    const { name, signature, parameters } = module;
    try {
      const run = loadExports(module).default;
      if (typeof run !== "function") throw new Error(`recipes/${name}.ts has no function as its default export.`);
      const validator = parameters && new RecipeArgumentValidator(parameters);
      const args = validator?.applyDefault(providedArgs) ?? providedArgs;
      const argumentError = validator?.findError(args);
      if (argumentError)
        throw new Error(`recipes.${name} was not run: ${argumentError}. Call it as ${name}${signature}`);
      return await run(...args);
    } catch (error) {
      throw errors.markUnhandled(error);
    }
  }

  const callable = modules.filter(({ isCallable }) => isCallable);
  return Object.fromEntries(callable.map((module) => [module.name, (...args: unknown[]) => callRecipe(module, args)]));
}

defineBundle(() => createRecipes);
