import { join } from "node:path";
import { expect, test } from "vitest";
import { createDirectoryWithFiles } from "../../support/directories.ts";
import { loadSpecModel } from "../../support/spec-model.ts";

function loadWithOverlays(spec, ...actionLists) {
  const files = actionLists.map((actions, index) => [`${index}.json`, { overlay: "1.1.0", actions }]);
  const directory = createDirectoryWithFiles(Object.fromEntries(files));
  return loadSpecModel(spec, { overlays: files.map(([name]) => join(directory, name)) });
}

test("an update merges objects and appends to arrays, for each overlay in order", async () => {
  const { operations } = await loadWithOverlays(
    "swagger-2.yaml",
    [
      { target: "$.paths['/loans'].post", update: { summary: "First", tags: ["loans"] } },
      { target: "$.paths['/loans'].post.parameters", update: { name: "why", in: "query" } },
    ],
    [{ target: "$.paths.*[?@.summary == 'First'].summary", update: "Second" }],
  );
  expect(operations["loans.borrow"]).toMatchObject({ summary: "Second", parameters: [{ name: "why" }], body: {} });
});

test("a remove action deletes each match from its array or object", async () => {
  const { operations, names } = await loadWithOverlays("swagger-2.yaml", [
    { target: "$..parameters[?@.items.type == 'string' && @.name != 'sizes']", remove: true },
    { target: "$.paths.*.post", remove: true },
  ]);
  expect(names).toEqual(["listBooks"]);
  expect(operations.listBooks.parameters.map(({ name }) => name)).toEqual(["ids", "sizes"]);
});

test("a copy action uses a value from elsewhere in the spec", async () => {
  const { operations } = await loadWithOverlays("anchors.yaml", [
    { target: "$.paths['/bars'].get.parameters", copy: "$.paths['/cafés'].get.parameters" },
  ]);
  expect(operations.listBars.parameters.map(({ name }) => name)).toEqual(["from", "page"]);
});

test("a change at one YAML alias does not affect the others", async () => {
  const { operations } = await loadWithOverlays("anchors.yaml", [
    { target: "$.paths['/bars'].get.parameters[0].schema", update: { type: "string" } },
  ]);
  expect([operations.listBars, operations.listCafes].map(({ parameters }) => parameters[0].schema.type)).toEqual([
    "string",
    "integer",
  ]);
});

test("targets match operations and schemas in other files", async () => {
  const { names, schemas, warnings } = await loadWithOverlays("many-files", [
    { target: "$.paths['/plants'].get", update: { operationId: "allPlants" } },
    { target: "$.components.schemas.Plant.properties.bed", remove: true },
  ]);
  expect(names).toContain("allPlants");
  expect([Object.keys(schemas), warnings]).toEqual([["Height", "Identifier", "Plant"], []]);
});

test("an overlay that removes an invalid value removes its warning", async () => {
  const { warnings } = await loadWithOverlays("broken-parts.yaml", [{ target: "$..['x-policy']", remove: true }]);
  expect(warnings.filter(({ pointer }) => pointer.includes("x-policy"))).toEqual([]);
});

test("a __proto__ key does not pollute the prototype", async () => {
  await loadWithOverlays("anchors.yaml", [{ target: "$", update: JSON.parse('{"__proto__": {"polluted": true}}') }]);
  expect({}.polluted).toBeUndefined();
});

test("a target that matches nothing is reported", async () => {
  const { warnings } = await loadWithOverlays("anchors.yaml", [{ target: "$.paths['/pubs']", remove: true }]);
  expect(warnings).toMatchObject([
    { kind: "unmatched-overlay", pointer: expect.stringMatching(/0.json#\/actions\/0$/) },
  ]);
});

test.each([
  [undefined, 'no list of "actions"'],
  [[{ update: {} }], 'needs a "target"'],
  [[{ target: "$.paths./bars", remove: true }], "is not JSONPath"],
  [[{ target: "$.info", updates: {} }], 'needs "update", "copy" or "remove: true"'],
  [[{ target: "$.info", update: "text" }], "must update with one"],
  [[{ target: "$", remove: true }], "removes the entire document"],
])("an invalid overlay is rejected: %j", async (actions, message) => {
  await expect(loadWithOverlays("anchors.yaml", actions)).rejects.toThrow(message);
});
