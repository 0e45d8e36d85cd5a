import { expect, test } from "vitest";
import { getTypeBuilder } from "../../../templates/runtime/core/types/client.ts";
import { printType } from "../../../templates/runtime/core/types/print.ts";
import { createJsonOperation, createObjectSchemaWithRequired, createSchemaRef } from "../../support/declarations.ts";
import { buildTestCatalog } from "../../support/gateway.ts";
import { createTestSpec } from "../../support/generate.ts";

const string = { type: "string" };
const number = { type: "number" };

const schemas = {
  Cat: createObjectSchemaWithRequired({ kind: string, lives: number }),
  Dog: createObjectSchemaWithRequired({ kind: { const: "dog" } }, ["kind"]),
  Stored: createObjectSchemaWithRequired(
    { id: { ...string, readOnly: true }, secret: { ...string, writeOnly: true }, name: string },
    ["id"],
  ),
  Envelope: createObjectSchemaWithRequired(
    { ok: { type: "boolean" }, result: { anyOf: [{ type: "object" }, string] } },
    ["result"],
  ),
};

async function printViews(schema) {
  const paths = { "/it": { post: createJsonOperation("send", createSchemaRef("It"), createSchemaRef("It")) } };
  const { catalog } = await buildTestCatalog(
    createTestSpec(paths, { components: { schemas: { ...schemas, It: schema } } }),
  );
  const types = getTypeBuilder(catalog);
  const printView = (view) => printType(types.getDeclaration(types.views.getTypeName("It", view)).type);
  return { request: printView("request"), response: printView("response") };
}

test.each([
  ["a nullable string", { ...string, nullable: true }, "string | null"],
  ["a list of types", { type: ["null", "integer", "string"] }, "number | string | null"],
  ["a nullable reference", { allOf: [createSchemaRef("Cat")], nullable: true }, "Cat | null"],
  [
    "a reference or a bare nullable object",
    { anyOf: [createSchemaRef("Cat"), { type: "object", nullable: true }] },
    "Cat | null",
  ],
  ["an enum", { enum: ["a", 1, true, null] }, '"a" | 1 | true | null'],
  ["a constant", { const: 0 }, "0"],
  ["a list of a union", { type: "array", items: { oneOf: [string, number] } }, "(string | number)[]"],
  ["a pair", { type: "array", prefixItems: [string, number], minItems: 2, items: false }, "[string, number]"],
  ["an open tuple", { type: "array", prefixItems: [string, number], minItems: 1 }, "[string, number?, ...unknown[]]"],
  ["any value", {}, "unknown"],
  ["any object", { type: "object" }, "Record<string, unknown>"],
  ["an empty object", { type: "object", additionalProperties: false }, "Record<string, never>"],
  ["a map", { type: "object", additionalProperties: createSchemaRef("Cat") }, "{ [key: string]: Cat }"],
  [
    "a map with fields",
    createObjectSchemaWithRequired({ n: number }, [], { additionalProperties: string }),
    "{ n?: number; [key: string]: string | number | undefined }",
  ],
  [
    "keys that need quotes",
    createObjectSchemaWithRequired({ "a-b": string, new: string }, ["a-b"]),
    '{ "a-b": string; "new"?: string }',
  ],
  [
    "an extension",
    { allOf: [createSchemaRef("Cat")], ...createObjectSchemaWithRequired({ age: number }) },
    "Cat & { age?: number }",
  ],
  [
    "a required base field",
    { allOf: [createSchemaRef("Cat"), { required: ["lives"] }] },
    "{ kind?: string; lives: number }",
  ],
  [
    "a refined base field",
    { allOf: [createSchemaRef("Envelope"), createObjectSchemaWithRequired({ result: createSchemaRef("Cat") })] },
    "{ ok?: boolean; result: Cat }",
  ],
  [
    "one of two fields",
    createObjectSchemaWithRequired({ a: string, b: number }, [], { oneOf: [{ required: ["a"] }, { required: ["b"] }] }),
    "{ a?: string; b?: number } & ({ a: string } | { b: number })",
  ],
  [
    "a discriminated union",
    {
      oneOf: [createSchemaRef("Cat"), createSchemaRef("Dog")],
      discriminator: { propertyName: "kind", mapping: { cat: createSchemaRef("Cat").$ref } },
    },
    'Cat & { kind: "cat" } | Dog',
  ],
  ["an int64", { type: "integer", format: "int64" }, "number"],
  ["an integer whose example exceeds 2^53", { type: "integer", example: 1e18 }, "number | bigint"],
  ["a uint64", { type: "integer", format: "uint64" }, "number | bigint"],
])("prints the type of %s", async (_, schema, expected) => {
  expect(await printViews(schema)).toEqual({ request: expected, response: expected });
});

test.each([
  ["itself", schemas.Stored, "{ secret?: string; name?: string }", "{ id: string; name?: string }"],
  [
    "a field",
    createObjectSchemaWithRequired({ all: { type: "array", items: createSchemaRef("Stored") } }),
    "{ all?: StoredInput[] }",
    "{ all?: Stored[] }",
  ],
  [
    "a base",
    { allOf: [createSchemaRef("Stored"), { required: ["id", "name"] }] },
    "{ secret?: string; name: string }",
    "{ id: string; name: string }",
  ],
  [
    "a branch",
    { oneOf: [createSchemaRef("Stored"), createSchemaRef("Dog")], required: ["id"] },
    "StoredInput | Dog",
    "{ id: unknown } & (Stored | Dog)",
  ],
])(
  "omits readOnly fields from requests and writeOnly fields from responses, in %s",
  async (_, schema, request, response) => {
    expect(await printViews(schema)).toEqual({ request, response });
  },
);
