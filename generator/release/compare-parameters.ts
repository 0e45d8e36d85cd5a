import type { RecipeParameters } from "../../templates/runtime/core/catalog/format.ts";
import { RecipeArgumentValidator } from "../../templates/runtime/core/catalog/recipe-arguments.ts";
import { getHighestLevel } from "./change.ts";
import { SchemaComparison } from "./compare-schemas.ts";

function acceptsNoArguments(parameters: RecipeParameters): boolean {
  const validator = new RecipeArgumentValidator(parameters);
  return validator.findError(validator.applyDefault([])) === undefined;
}

/** An optional parameter has the branch `{ not: {} }`. */
function getLastRequiredIndex({ tuple: { prefixItems = [] } }: RecipeParameters): number {
  return prefixItems.findLastIndex(({ anyOf }) => !anyOf?.some((branch) => branch.not));
}

/** Whether a recipe with the parameters `after` may reject arguments that it accepted with `before`. */
export function hasBreakingParameters(before: RecipeParameters, after: RecipeParameters): boolean {
  if (acceptsNoArguments(before) && !acceptsNoArguments(after)) return true;
  if (getLastRequiredIndex(after) > Math.max(getLastRequiredIndex(before), 0)) return true;
  const comparison = new SchemaComparison(
    (name) => before.schemas[name],
    (name) => after.schemas[name],
  );
  const pairs = (before.tuple.prefixItems ?? []).map((schema, index) =>
    comparison.addPair([schema], [after.tuple.prefixItems?.[index] ?? after.tuple.items ?? {}], "request", ""),
  );
  comparison.compareAll();
  return pairs.some(({ details }) => getHighestLevel([...details.values()]) === "major");
}
