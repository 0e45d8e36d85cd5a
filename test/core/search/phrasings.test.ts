import { expect, test } from "vitest";
import { createFind } from "../../../templates/runtime/core/search/find.ts";
import { createTestSpec } from "../../support/generate.ts";
import { buildSearchableCatalog } from "../../support/search.ts";

const ROUTES = {
  "get /boats/{id}": "Get boat",
  "patch /boats/{id}": "Update boat",
  "post /boats": "Create boat",
  "post /boats/{id}/sailors": "Add sailor",
  "delete /boats/{id}/sailors": "Remove sailor",
};
for (const part of ["scheme", "chart", "rule", "swatch", "palette", "code", "sample"]) {
  ROUTES[`get /boat-colours/${part}`] = `Get boat colour ${part}`;
}

const paths = {};
for (const [route, summary] of Object.entries(ROUTES)) {
  const [method, path] = route.split(" ");
  const parameters = path.includes("{") ? [{ name: "id", in: "path", required: true, schema: { type: "string" } }] : [];
  paths[path] = { ...paths[path], [method]: { summary, parameters, responses: { 200: { description: "OK" } } } };
}
const find = createFind(await buildSearchableCatalog(createTestSpec(paths)));
const findSummaries = (query, limit) => find(query, { limit }).map(({ summary }) => summary);

test("a query for a property finds the operation that gets its parent", () => {
  expect(findSummaries("the colour of a boat", 5)).toContain("Get boat");
});

test('"take … off" finds a deletion, and "make … private" an update', () => {
  expect(findSummaries("take a sailor off a boat", 1)).toEqual(["Remove sailor"]);
  expect(findSummaries("make a boat private", 1)).toEqual(["Update boat"]);
});
