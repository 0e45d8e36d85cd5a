import { describe, expect, it } from "vitest";
import {
  createObjectSchema,
  createParameter,
  createRequestBody,
  createTestClient,
  STRING_SCHEMA,
} from "../../support/test-client.ts";

const FORM = "application/x-www-form-urlencoded";
const createPost = (type, properties, rest = {}) => ({
  "call POST /crates": { requestBody: createRequestBody({ [type]: createObjectSchema(properties) }, rest) },
});

describe("a path in another template syntax", () => {
  it.each([
    "/crates/{{code}}",
    "/crates/$" + "{code}",
    "/crates/<code>",
    "/crates/<int:code>",
    "/crates/[code]",
    "/crates/:code",
    "/crates/(?P<code>[^/.]+)",
    "/crates/{code}{?page,size}",
  ])("is expanded for %s", async (path) => {
    const spec = { paths: { [path]: { get: { operationId: "call" } } } };
    const { api, getLastRequest } = await createTestClient({ "call GET /crates/{code}": {} }, { spec });
    await api.call({ code: 4 });
    expect(getLastRequest().url).toBe("/crates/4");
  });

  it("is not assumed for a custom method", async () => {
    const { api, getLastRequest } = await createTestClient({ "call POST /crates/{code}:seal": {} });
    await api.call({ code: 4 });
    expect(getLastRequest().url).toBe("/crates/4:seal");
  });
});

describe("exploded objects", () => {
  const range = createObjectSchema({ min: {}, max: {} });
  const parameters = ["width", "height"].map((name) => createParameter("query", name, range));
  const operations = { "call GET /crates": { parameters } };

  it("are rejected if they share a query key", async () => {
    const { api } = await createTestClient(operations);
    await expect(api.call({ width: { min: 1 }, height: { min: 2 } })).rejects.toThrow('both sent as "min"');
  });

  it("are sent with a note if another parameter only declares the key", async () => {
    const { api, notes } = await createTestClient(operations);
    await api.call({ width: { min: 1 }, height: { max: 2 } });
    expect(notes.join()).toContain("share the query key min");
  });

  it.each([FORM, "multipart/form-data"])("are rejected if they share a key in %s", async (type) => {
    const encoding = { width: { style: "form", explode: true } };
    const { api } = await createTestClient(createPost(type, { width: range, min: {} }, { encoding }));
    await expect(api.call({ body: { width: { min: 1 }, min: 2 } })).rejects.toThrow('both sent as "min"');
  });
});

describe("a file in a binary field", () => {
  const binary = { type: "string", format: "binary" };
  const file = { name: "label.txt", data: "fragile" };

  it.each(["application/json", FORM])("is sent as multipart if the body is declared as %s", async (type) => {
    const { api, getLastRequest } = await createTestClient(
      createPost(type, { labels: { type: "array", items: binary } }),
    );
    await api.call({ body: { labels: [file] } });
    expect(String(getLastRequest().body)).toContain('name="labels"; filename="label.txt"');
  });

  it("is noted if it is nested in JSON", async () => {
    const properties = { lid: createObjectSchema({ label: binary }) };
    const { api, notes } = await createTestClient(createPost("application/json", properties));
    await api.call({ body: { lid: { label: file } } });
    expect(notes.join()).toContain("body.lid.label should be string");
  });

  it("stays JSON if it is bare bytes", async () => {
    const { api, getLastRequest } = await createTestClient(createPost("application/json", { label: binary }));
    await api.call({ body: { label: Buffer.from("hi") } });
    expect(String(getLastRequest().body)).toBe('{"label":"aGk="}');
  });
});

describe("slashes in a path value of api.request", () => {
  const operations = {
    "read GET /trees/{filepath}": {},
    "rules GET /heads/{branch}/rules": {},
    "user GET /users/{id}": {},
  };

  it.each([
    ["/trees/src/lib/a.ts", "/trees/src%2Flib%2Fa.ts"],
    ["/heads/fix/typo/rules", "/heads/fix%2Ftypo/rules"],
  ])("are encoded in %s", async (path, expectedUrl) => {
    const { api, getLastRequest } = await createTestClient(operations);
    await api.request({ path });
    expect(getLastRequest().url).toBe(expectedUrl);
  });

  it("do not make an undeclared subresource an id", async () => {
    const { api } = await createTestClient(operations);
    await expect(api.request({ path: "/users/1/keys" })).rejects.toThrow("{id} must be written as %2F");
  });
});

describe("a declared method override", () => {
  it.each([FORM, "multipart/form-data", "application/json"])("is sent in %s", async (type) => {
    const { api, getLastRequest } = await createTestClient(createPost(type, { _method: { enum: ["PATCH"] } }));
    await api.call({ body: { _method: "PATCH" } });
    expect(String(getLastRequest().body)).toContain("PATCH");
  });

  it("is sent in a query", async () => {
    const { api, getLastRequest } = await createTestClient({
      "call POST /crates": { parameters: [createParameter("query", "_method")] },
    });
    await api.call({ _method: "put" });
    expect(getLastRequest().url).toBe("/crates?_method=put");
  });

  it.each([STRING_SCHEMA, { enum: ["PUT"] }, { enum: ["PUT", "DELETE"] }])("cannot delete under %j", async (schema) => {
    const { api } = await createTestClient(createPost(FORM, { _method: schema }));
    await expect(api.call({ body: { _method: "DELETE" } })).rejects.toThrow("override the method");
  });

  it("cannot reach an excluded operation", async () => {
    const operations = { ...createPost(FORM, { _method: STRING_SCHEMA }), "replace PUT /crates": {} };
    const { api } = await createTestClient(operations, { model: { exclude: ["replace"] } });
    await expect(api.call({ body: { _method: "PUT" } })).rejects.toThrow("excluded");
  });
});

describe("a header that HEADERS sets", () => {
  const operations = { "call GET /crates": { parameters: [createParameter("header", "X-Depot")] } };
  const settings = { HEADERS: '{"x-depot":"12"}' };

  it("may be given the same value", async () => {
    const { api, getLastRequest } = await createTestClient(operations, { settings });
    await api.call({ "X-Depot": 12 });
    expect(getLastRequest().headers["x-depot"]).toBe("12");
  });

  it("may not be given another value", async () => {
    const { api } = await createTestClient(operations, { settings });
    await expect(api.call({ "X-Depot": 13 })).rejects.toThrow("may not set the header");
  });
});
