import { expect, test } from "vitest";
import { findCompileErrors } from "../../generator/shared/compile.ts";

test.each([
  "Object.groupBy([1], String)",
  "new Set([1]).union(new Set([2]))",
  "[1].values().map(String).toArray()",
  "new Map<string, number>().getOrInsert('a', 1)",
])("the compiler for recipes and declarations accepts %s", async (expression) => {
  expect(await findCompileErrors(new Map([["recipe.ts", `export default ${expression};`]]))).toEqual([]);
});
