import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { createSchemaRef } from "../../support/declarations.ts";
import { createDirectoryWithFiles, createTempDirectory } from "../../support/directories.ts";
import { createTestSpec } from "../../support/generate.ts";
import { startMockApi } from "../../support/mock-api.ts";
import { createOperationWithResponse, loadSpecModel, QUIRKS_DIRECTORY } from "../../support/spec-model.ts";

const createSpecWithRef = ($ref, rest) =>
  createTestSpec({ "/a": { get: createOperationWithResponse({ $ref }) } }, rest);

describe("a multi-file spec", () => {
  test("is resolved relative to each file, with schemas named after their files", async () => {
    const { model, operations, schemas, warnings } = await loadSpecModel("many-files/openapi.yaml");
    expect(warnings).toEqual([]);
    expect(model.about.info.description).toBe("Keeps track of plants.");
    expect(operations.getFlower).toMatchObject({
      summary: "Get a plant",
      parameters: [{ name: "id", schema: createSchemaRef("Identifier") }],
      results: [{ schema: createSchemaRef("Plant") }],
    });
    expect(operations.listPlants.results[0].schema.items).toEqual(createSchemaRef("Plant"));
    expect(Object.keys(schemas)).toEqual(["FlowerBed", "Height", "Identifier", "Plant"]);
    expect(schemas.Plant.properties).toEqual({
      height: createSchemaRef("Height"),
      bed: createSchemaRef("FlowerBed"),
      parent: createSchemaRef("Plant"),
    });
  });

  test("yields the same model in any directory", async () => {
    const directory = join(createTempDirectory(), "mes spécs #1 100% [x]?");
    cpSync(join(QUIRKS_DIRECTORY, "many-files"), directory, { recursive: true });
    expect(await loadSpecModel(directory)).toEqual(await loadSpecModel("many-files"));
  });

  test("may be a chain of a thousand files", async () => {
    const createLink = (index) => [
      `${index}.json`,
      index < 999 ? { properties: { next: { $ref: `${index + 1}.json` } } } : { type: "null" },
    ];
    const files = Object.fromEntries(Array.from({ length: 1000 }, (_, index) => createLink(index)));
    const { model } = await loadSpecModel("spec.json", {
      cwd: createDirectoryWithFiles({ ...files, "spec.json": createSpecWithRef("0.json") }),
    });
    expect(model.schemas.size).toBe(1000);
  });

  test("fails on a syntax error in a file that an operation needs, and only then", async () => {
    const unneeded = createTestSpec({ "/a": { get: { "x-sample": { $ref: "bad.yaml" } } } });
    const cwd = createDirectoryWithFiles({
      "needs.json": createSpecWithRef("bad.yaml"),
      "spare.json": unneeded,
      "bad.yaml": "a: 1\n b: 2",
    });
    await expect(loadSpecModel("needs.json", { cwd })).rejects.toThrow(/bad.yaml is not valid YAML.*line 2/);
    expect((await loadSpecModel("spare.json", { cwd })).warnings).toMatchObject([
      { pointer: "/paths/~1a/get/x-sample" },
    ]);
  });

  test("has warnings that name the file", async () => {
    const cwd = createDirectoryWithFiles({
      "spec.json": createSpecWithRef("in/a.json"),
      "in/a.json": { items: { $ref: "gone.json" } },
    });
    const { warnings } = await loadSpecModel("spec.json", { cwd });
    expect(warnings).toMatchObject([{ kind: "dangling-ref", pointer: "in/a.json#/items" }]);
  });
});

describe("a $ref outside the spec's directory or origin", () => {
  const deniedWarnings = [{ kind: "refused-ref", message: expect.stringContaining("--allow-ref") }];

  test("is read from only the working directory or an allowed directory", async () => {
    expect(await loadSpecModel("outside-ref.yaml")).toMatchObject({
      warnings: deniedWarnings,
      model: { schemas: new Map() },
    });
    expect((await loadSpecModel("outside-ref.yaml", { allowRefs: [".."] })).schemas).toHaveProperty("FileInfo");
    expect(
      (await loadSpecModel("quirks/outside-ref.yaml", { cwd: join(QUIRKS_DIRECTORY, "..") })).schemas,
    ).toHaveProperty("FileInfo");
  });

  test.each([
    "link.json",
    "../api-private/secret.json",
    "%2e%2e/api-private/secret.json",
    "..%2fapi-private/secret.json",
  ])("is not read through %s", async ($ref) => {
    const directory = createDirectoryWithFiles({
      "api/spec.json": createSpecWithRef($ref),
      "api-private/secret.json": { const: "hidden" },
    });
    symlinkSync("../api-private/secret.json", join(directory, "api/link.json"));
    const { warnings, schemas } = await loadSpecModel("spec.json", { cwd: join(directory, "api") });
    expect(warnings).toMatchObject(deniedWarnings);
    expect(schemas).toEqual({});
  });

  test("is not downloaded from another origin, directly or by a redirect", async () => {
    const otherServer = await startMockApi();
    const specServer = await startMockApi(({ url }, response) =>
      url === "/spec" ? createSpecWithRef("moved") : response.writeHead(302, { location: otherServer.url }).end(),
    );
    onTestFinished(() => Promise.all([otherServer.close(), specServer.close()]));
    expect((await loadSpecModel(createSpecWithRef(`${otherServer.url}/a.json`))).warnings).toMatchObject(
      deniedWarnings,
    );
    await expect(loadSpecModel(`${specServer.url}/spec`)).rejects.toThrow(`--allow-ref ${otherServer.url}`);
    expect(otherServer.requests).toEqual([]);
  });

  test("does not let a download read the working directory", async () => {
    const cwd = createDirectoryWithFiles({ "local.json": { const: "hidden" } });
    const api = await startMockApi(() => createSpecWithRef(pathToFileURL(join(cwd, "local.json")).href));
    onTestFinished(api.close);
    const { warnings, schemas } = await loadSpecModel(api.url, { cwd });
    expect(warnings).toMatchObject(deniedWarnings);
    expect(schemas).toEqual({});
    expect(JSON.stringify(warnings)).not.toContain(cwd);
    expect((await loadSpecModel(api.url, { cwd, allowRefs: ["."] })).schemas).toEqual({ Local: { const: "hidden" } });
  });
});

test("an invalid value affects only its own location, and has a warning with its pointer", async () => {
  const { operations, warnings } = await loadSpecModel("broken-parts.yaml");
  expect(Object.keys(operations)).toEqual(["getThing", "updateThing"]);
  expect(operations.getThing.parameters.map(({ name }) => name)).toEqual(["id", "kept"]);
  expect(operations.getThing.results[0].schema.properties).toEqual({
    dangling: {},
    malformed: {},
    mistyped: {},
    $ref: { type: "string" },
    fine: { type: "integer", example: 3 },
  });
  const properties = "/get/responses/200/content/application~1json/schema/properties";
  expect(warnings.map(({ kind, pointer }) => `${kind} ${pointer.replace("/paths/~1things~1{id}", "")}`).sort()).toEqual(
    [
      "dangling-ref /get/parameters/0",
      `dangling-ref ${properties}/dangling`,
      "dangling-ref /get/x-policy",
      "dangling-ref /put",
      `malformed-schema ${properties}/malformed`,
      `malformed-schema ${properties}/mistyped/type`,
      "undeclared-parameter /get",
      "undeclared-parameter /put",
      "unknown-method /pots",
      "unused-parameter /get",
    ],
  );
});

test.each([
  ["a bare name", "Tag", { Tag: { type: "string" } }],
  ["Swagger's schema location", "#/definitions/Tag", { Tag: { type: "string" } }],
  ["an $anchor", "#label", { Tag: { $anchor: "label", type: "string" } }],
  ["an $id", "https://schemas.test/tag", { Tag: { $id: "https://schemas.test/tag", type: "string" } }],
  [
    "an inlined schema's own $defs",
    createSchemaRef("Box").$ref,
    { Box: { items: { $ref: "#/$defs/Tag" }, $defs: { Tag: { type: "string" } } } },
  ],
  [
    "an $id relative to another",
    createSchemaRef("Box").$ref,
    {
      Box: { $id: "https://schemas.test/box", items: { $ref: "tag" } },
      Tag: { $id: "https://schemas.test/tag", type: "string" },
    },
  ],
])("a $ref may use %s", async (_, $ref, schemas) => {
  const result = await loadSpecModel(createSpecWithRef($ref, { components: { schemas } }));
  expect([result.warnings, result.schemas.Tag]).toEqual([[], { type: "string" }]);
});

test("a $ref does not resolve to an inherited property", async () => {
  const { warnings } = await loadSpecModel(createSpecWithRef("#/info/constructor"));
  expect(warnings).toMatchObject([{ kind: "dangling-ref" }]);
});

test("a small spec whose shared components expand beyond the size limit is rejected", async () => {
  const paths = Object.fromEntries(Array.from({ length: 300 }, (_, index) => [`/${index}`, { $ref: "#/x-path" }]));
  const spec = createTestSpec(paths, { "x-path": { get: { summary: "Long", description: "a".repeat(2 ** 20) } } });
  await expect(loadSpecModel(spec)).rejects.toThrow("limit of 256 MB");
});

test("each link in a chain of paths keeps its own operations", async () => {
  const paths = { "/a": { $ref: "#/paths/~1b" }, "/b": { $ref: "#/paths/~1c", put: {} }, "/c": { get: {} } };
  expect((await loadSpecModel(createTestSpec(paths))).names).toEqual(["getA", "getB", "getC", "updateA", "updateB"]);
});

test("a schema in another file may be called example, or have a fragment as its $id", async () => {
  const parts = { example: { items: { $ref: "#/word" } }, word: { $id: "#/word", type: "string" } };
  const cwd = createDirectoryWithFiles({ "spec.json": createSpecWithRef("parts.json#/example"), "parts.json": parts });
  expect((await loadSpecModel("spec.json", { cwd })).schemas).toEqual({
    Example: { items: createSchemaRef("Word") },
    Word: { type: "string" },
  });
});
