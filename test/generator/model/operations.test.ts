import { describe, expect, test } from "vitest";
import { createSchemaRef } from "../../support/declarations.ts";
import { createTestSpec } from "../../support/generate.ts";
import { createOperationWithResponse, loadSpecModel } from "../../support/spec-model.ts";

const loadOperation = async (path, item, rest) =>
  (await loadSpecModel(createTestSpec({ [path]: item }, rest))).model.operations[0];

describe("Swagger 2.0", async () => {
  const { model, operations, schemas, warnings } = await loadSpecModel("swagger-2.yaml");

  test("collection formats become styles", () => {
    expect(operations.listBooks.parameters.map(({ style, explode }) => `${style} ${explode}`)).toEqual([
      "form false",
      "form true",
      "pipeDelimited false",
      "tabDelimited false",
    ]);
    expect(operations.listBooks.parameters[0].schema).toEqual({ type: "array", items: { type: "integer" } });
  });

  test("a body is JSON unless it has form fields or a file", () => {
    expect(operations.addBook.body).toEqual({
      required: true,
      contents: [{ mediaType: "application/json", schema: createSchemaRef("Book") }],
    });
    expect(operations.borrow.body.contents).toMatchObject([{ mediaType: "application/x-www-form-urlencoded" }]);
    expect(operations.uploadCover.body.contents).toMatchObject([
      {
        mediaType: "multipart/form-data",
        schema: { required: ["image"], properties: { image: { type: "string", format: "binary" } } },
        encoding: { labels: { style: "form", explode: false } },
      },
    ]);
  });

  test("results, the server, the credentials and null are read too", () => {
    expect(operations.addBook.results).toEqual([{ status: "204" }]);
    expect(operations.uploadCover.results).toMatchObject([{ mediaType: "application/octet-stream" }]);
    expect(model.servers.main.url).toBe("https://shelves.test/v1");
    expect(model.auth.settings.map(({ name }) => name)).toEqual(["USERNAME", "PASSWORD"]);
    expect(schemas.Book.properties.isbn).toEqual({ type: ["string", "null"] });
    expect(warnings).toEqual([]);
  });
});

test("OpenAPI 3.2 has more methods, querystring parameters and streams", async () => {
  const { operations, warnings } = await loadSpecModel("openapi-3.2.yaml");
  expect(operations.purgeEntries).toMatchObject({ method: "PURGE", writes: true });
  expect(operations.queryEntries).toMatchObject({
    method: "QUERY",
    writes: false,
    parameters: [{ in: "querystring", mediaType: "application/x-www-form-urlencoded" }],
    results: [{ schema: { type: "array", items: { type: "string" } } }],
  });
  expect(warnings).toEqual([]);
});

test("an operation's parameter replaces its path's, and headers that are derived from the request are omitted", async () => {
  const createHeader = (name, rest) => ({ name, in: "header", ...rest });
  const { operation, openapi } = await loadOperation("/a", {
    parameters: [createHeader("X-Trace"), createHeader("X-Team")],
    get: {
      parameters: [createHeader("x-trace", { required: true }), createHeader("Content-Type", { required: true })],
    },
  });
  expect(operation.parameters).toMatchObject([{ name: "x-trace", required: true }, { name: "X-Team" }]);
  expect(openapi.parameters).toMatchObject([{ name: "x-trace" }, { name: "X-Team" }]);
});

test("each parameter has a unique argument name", async () => {
  const { operations } = await loadSpecModel("awkward-names.yaml");
  const { parameters } = Object.values(operations).find(({ method }) => method === "PUT");
  expect(parameters.map(({ argument }) => argument)).toEqual(["id", "id_query", "body_query", "__proto___query"]);
});

test.each([
  ["/files/{+name}", "/files/{+name}", { name: "+name", argument: "name", multiSegment: true }],
  ["/files/:name/raw", "/files/{name}/raw", { name: "name", argument: "name" }],
  ["files/{name}", "/files/{name}", { name: "name", required: true }],
])("the path %s gets its parameter", async (pathKey, path, parameter) => {
  const { operation } = await loadOperation(pathKey, {
    get: { parameters: [{ name: "name", in: "path", description: "Which." }] },
  });
  expect(operation).toMatchObject({ path, parameters: [{ ...parameter, description: "Which." }] });
});

test.each([
  [{ summary: " List\nall " }, "List all"],
  [{ description: "<p>Lists [users](https://a.test), e.g. admins. More.</p>" }, "Lists users, e.g. admins."],
  [{ description: "## Notes\nNo stop here\n\nSecond" }, "No stop here"],
  [{ description: "word ".repeat(99) }, `${"word ".repeat(32).trim()}…`],
  [{}, ""],
])("the summary of %j is one line", async (get, summary) => {
  const { operation, openapi } = await loadOperation("/a", { get });
  expect([operation.summary, openapi.summary]).toEqual([summary, get.summary?.trim()]);
});

test("the record that programs scan keeps small extensions, and no samples", async () => {
  const extensions = { "x-plan": { paid: true }, "x-codeSamples": [{ source: "curl" }], "x-essay": "a".repeat(999) };
  const responses = {
    404: { description: "Gone.", content: { "application/json": { examples: { a: { value: 1 } } } } },
  };
  const { openapi } = await loadOperation("/a", { get: { responses, ...extensions } });
  expect(openapi).toEqual({
    tags: [],
    parameters: [],
    responses: { 404: { description: "Gone.", content: { "application/json": { schema: {} } } } },
    "x-plan": { paid: true },
  });
});

test("a large schema in a shared response is named, and not repeated", async () => {
  const properties = Object.fromEntries(
    Array.from({ length: 50 }, (_, index) => [`field${index}`, { type: "string" }]),
  );
  const get = { responses: { 200: { $ref: "#/components/responses/status" } } };
  const components = { responses: { status: createOperationWithResponse({ properties }).responses[200] } };
  const { model, schemas } = await loadSpecModel(createTestSpec({ "/a": { get }, "/b": { get } }, { components }));
  expect(model.operations.map(({ operation }) => operation.results[0].schema)).toEqual([
    createSchemaRef("StatusResponse"),
    createSchemaRef("StatusResponse"),
  ]);
  expect(schemas).toEqual({ StatusResponse: { properties } });
});
