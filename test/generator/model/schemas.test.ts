import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { emitContent } from "../../../generator/emit/content.ts";
import { parseYaml } from "../../../generator/load/yaml.ts";
import { buildModel } from "../../../generator/model/build.ts";
import { InputError } from "../../../generator/shared/errors.ts";
import { createSchemaRef } from "../../support/declarations.ts";
import { createDirectoryWithFiles } from "../../support/directories.ts";
import { createTestSpec } from "../../support/generate.ts";
import { createOperationWithResponse, loadSpecModel, QUIRKS_DIRECTORY } from "../../support/spec-model.ts";
import { getTypeErrors } from "../../support/typecheck.ts";

const VALID_QUIRKS = readdirSync(QUIRKS_DIRECTORY).filter((name) => !/bomb|no-operations/.test(name));

test("each dialect's keywords are normalized to one format", async () => {
  const { operations, schemas, warnings } = await loadSpecModel("schema-keywords.yaml");
  const makeNullable = (schema) => ({ anyOf: [schema, { type: "null" }] });
  expect(schemas.Order).toEqual({
    type: "object",
    required: ["id", "note"],
    additionalProperties: false,
    properties: {
      id: { type: "string", readOnly: true },
      note: { type: ["string", "null"] },
      size: { type: ["string", "null"], enum: ["s", "m", null] },
      gift: { description: "For someone else.", ...makeNullable({ allOf: [createSchemaRef("Card")] }) },
      spare: makeNullable(createSchemaRef("Card")),
      count: { type: ["integer", "null"], exclusiveMinimum: 0 },
      place: { type: "array", prefixItems: [{ type: "number" }, { type: "string" }], items: { not: {} } },
      colours: { type: "array", items: { type: "string", enum: ["red", "green"] } },
      receipt: { type: "string", format: "binary", contentMediaType: "application/pdf" },
      anything: {},
      payment: {
        oneOf: [createSchemaRef("Card"), createSchemaRef("Cash"), createSchemaRef("Iou")],
        discriminator: {
          propertyName: "by",
          mapping: {
            card: createSchemaRef("Card").$ref,
            coins: createSchemaRef("Cash").$ref,
            Iou: createSchemaRef("Iou").$ref,
          },
        },
      },
    },
  });
  expect(operations.placeOrder.body.contents.map(({ mediaType }) => mediaType)).toEqual([
    "application/json",
    "application/xml",
  ]);
  expect(warnings).toEqual([]);
});

test("recursive schemas are preserved, and direct $ref cycles are removed", async () => {
  const { operations, schemas } = await loadSpecModel("cycles.yaml");
  expect(operations.getTree.results[0].schema.properties).toMatchObject({
    left: createSchemaRef("Tree"),
    right: createSchemaRef("Tree"),
  });
  expect(schemas.Tree.properties.children.items).toEqual(createSchemaRef("Tree"));
  expect(schemas.Shape.oneOf).toEqual([createSchemaRef("Circle")]);
  expect(schemas.Circle.allOf[0]).toEqual(createSchemaRef("ShapeBase"));
  expect(schemas.ShapeBase).toEqual({ properties: { kind: { type: "string" } } });
  expect(schemas.Echo).toEqual({});
});

test("only the schemas that the selected operations reference are retained", async () => {
  const paths = {
    "/a": {
      get: createOperationWithResponse(createSchemaRef("A")),
      put: createOperationWithResponse(createSchemaRef("C")),
    },
  };
  const components = { schemas: { A: { items: createSchemaRef("B") }, B: {}, C: {}, D: {} } };
  expect(Object.keys((await loadSpecModel(createTestSpec(paths, { components }), { readOnly: true })).schemas)).toEqual(
    ["A", "B"],
  );
});

test("the types of every quirk compile", async () => {
  const files = {};
  for (const name of VALID_QUIRKS) {
    const content = await emitContent(
      [{ name: "", model: (await loadSpecModel(name)).model, config: {} }],
      { name: "quirk-mcp" },
      QUIRKS_DIRECTORY,
    );
    files[`${VALID_QUIRKS.indexOf(name)}.d.ts`] = content.files.get("api.d.ts");
  }
  const directory = createDirectoryWithFiles(files);
  expect(await getTypeErrors(...Object.keys(files).map((name) => join(directory, name)))).toBe("");
});

test("any value at any location in a spec yields a package or an InputError", async () => {
  const documents = VALID_QUIRKS.filter((name) => name.endsWith(".yaml")).map((name) =>
    JSON.stringify(parseYaml(readFileSync(join(QUIRKS_DIRECTORY, name), "utf8"), name).value),
  );
  const listLocations = (node) =>
    Object.entries(node).flatMap(([key, child]) => [
      [node, key],
      ...(typeof child === "object" && child ? listLocations(child) : []),
    ]);
  const edgeCaseValue = fc.constantFrom(
    null,
    "",
    "__proto__",
    0,
    true,
    [],
    [null],
    [[]],
    {},
    { $ref: "#" },
    { $ref: "#/paths" },
    { $ref: 1 },
    { toString: 1 },
  );
  const changes = fc.array(fc.tuple(fc.nat(), fc.oneof(edgeCaseValue, fc.jsonValue({ maxDepth: 2 }))), {
    minLength: 1,
    maxLength: 4,
  });
  const property = fc.property(fc.constantFrom(...documents), changes, async (text, mutations) => {
    const document = JSON.parse(text);
    const locations = listLocations(document);
    for (const [index, value] of mutations) {
      const [parent, key] = locations[index % locations.length];
      parent[key] = JSON.parse(JSON.stringify(value));
    }
    let model;
    try {
      model = buildModel({ document }, {}, () => {});
    } catch (error) {
      if (error instanceof InputError) return;
      throw error;
    }
    const { files } = await emitContent([{ name: "", model, config: {} }], { name: "odd-mcp" }, QUIRKS_DIRECTORY);
    const data = ["operations", "openapi", "schemas"].map((name) => files.get(`data/${name}.jsonl`)).join();
    for (const [, name] of data.matchAll(/"\$ref":"#\/components\/schemas\/([^"]*)"/g))
      expect(model.schemas.has(name)).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test.each([
  { enum: [0, 5], "x-enum-varnames": ["Low", "High"] },
  { enum: [0, 5], "x-enumNames": ["Low", "High"] },
  {
    oneOf: [
      { const: 0, title: "Low" },
      { const: 5, description: "High" },
    ],
  },
])("the numeric enum values of %j are described", async (level) => {
  const { operations } = await loadSpecModel(createTestSpec({ "/a": { get: createOperationWithResponse(level) } }));
  expect(operations.getA.results[0].schema.description).toBe("0 = Low, 5 = High.");
});
