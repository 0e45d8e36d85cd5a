import { describe, expect, it } from "vitest";
import { serializeToText } from "../../../templates/runtime/gateway/request/styles.ts";
import { percentEncode } from "../../../templates/runtime/http/query.ts";
import {
  createObjectSchema,
  createParameter,
  createRequestBody,
  createTestClient,
  STRING_SCHEMA,
} from "../../support/test-client.ts";

const VALUES = { empty: "", string: "blue", array: ["blue", "black", "brown"], object: { R: 100, G: 200, B: 150 } };

// OpenAPI 3.2, "Style Examples". Each row has the columns of VALUES, and null where the table has "n/a".
const STYLE_EXAMPLES = [
  ["path", "matrix", false, ";color", ";color=blue", ";color=blue,black,brown", ";color=R,100,G,200,B,150"],
  ["path", "matrix", true, ";color", ";color=blue", ";color=blue;color=black;color=brown", ";R=100;G=200;B=150"],
  ["path", "label", false, ".", ".blue", ".blue,black,brown", ".R,100,G,200,B,150"],
  ["path", "label", true, ".", ".blue", ".blue.black.brown", ".R=100.G=200.B=150"],
  ["path", "simple", false, "", "blue", "blue,black,brown", "R,100,G,200,B,150"],
  ["path", "simple", true, "", "blue", "blue,black,brown", "R=100,G=200,B=150"],
  ["header", "simple", false, "", "blue", "blue,black,brown", "R,100,G,200,B,150"],
  ["header", "simple", true, "", "blue", "blue,black,brown", "R=100,G=200,B=150"],
  ["query", "form", false, "color=", "color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"],
  ["query", "form", true, "color=", "color=blue", "color=blue&color=black&color=brown", "R=100&G=200&B=150"],
  ["query", "spaceDelimited", false, null, null, "color=blue%20black%20brown", "color=R%20100%20G%20200%20B%20150"],
  ["query", "pipeDelimited", false, null, null, "color=blue%7Cblack%7Cbrown", "color=R%7C100%7CG%7C200%7CB%7C150"],
  ["query", "deepObject", true, null, null, null, "color%5BR%5D=100&color%5BG%5D=200&color%5BB%5D=150"],
  ["cookie", "form", false, "color=", "color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"],
  ["cookie", "cookie", false, "color=", "color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"],
  ["cookie", "cookie", true, "color=", "color=blue", "color=blue; color=black; color=brown", "R=100; G=200; B=150"],
];

const EXTRACTORS = {
  path: ({ url }) => url.slice("/at/".length),
  query: ({ url }) => url.split("?")[1],
  header: ({ headers }) => headers.color,
  cookie: ({ headers }) => headers.cookie,
};

describe("the table of parameter styles", () => {
  it.each(STYLE_EXAMPLES)("%s, %s, explode %s", async (location, style, explode, ...cells) => {
    const key = location === "path" ? "call GET /at/{color}" : "call GET /at";
    const parameters = [createParameter(location, "color", {}, { style, explode })];
    const { api, getLastRequest } = await createTestClient({ [key]: { parameters } }, { spec: { openapi: "3.2.0" } });
    for (const [column, color] of Object.values(VALUES).entries()) {
      if (cells[column] === null) continue;
      if (location === "path" && color === "") {
        // An empty value serializes as in the table, but a call with it would reach the parent route.
        expect(serializeToText("color", color, { style, explode }, percentEncode)).toBe(cells[column]);
        await expect(api.call({ color })).rejects.toThrow("is empty");
        continue;
      }
      await api.call({ color });
      expect(EXTRACTORS[location](getLastRequest())).toBe(cells[column]);
      if (location !== "query") continue;
      await api.request({ method: "GET", path: "/at", query: { color } });
      expect(EXTRACTORS.query(getLastRequest())).toBe(cells[column]);
    }
  });
});

describe("parameters", () => {
  const createQueryParameters = (...names) => names.map((name) => createParameter("query", name, {}));

  it("omits nullish values and keeps other falsy values in a read", async () => {
    const { api, getLastRequest } = await createTestClient({
      "call GET /at": { parameters: createQueryParameters(..."abcdefg") },
    });
    await api.call({ a: undefined, c: 0, d: false, e: "", f: null, g: new Date(0) });
    expect(getLastRequest().url).toBe("/at?c=0&d=false&e=&g=1970-01-01T00%3A00%3A00.000Z");
  });

  it("nests a deepObject to any depth", async () => {
    const { api, getLastRequest } = await createTestClient({
      "call GET /at": { parameters: [createParameter("query", "f", {}, { style: "deepObject" })] },
    });
    await api.call({ f: { at: { gte: 1 }, in: ["a", { b: "c&d" }] } });
    expect([...new URLSearchParams(getLastRequest().url.slice(3))]).toEqual([
      ["f[at][gte]", "1"],
      ["f[in][0]", "a"],
      ["f[in][1][b]", "c&d"],
    ]);
  });

  it("serializes a parameter with content in its media type", async () => {
    const createJsonParameter = (location, name) => ({
      in: location,
      name,
      ...createRequestBody({ "application/json": {} }),
    });
    const { api, getLastRequest } = await createTestClient({
      "call GET /at": { parameters: [createJsonParameter("query", "where"), createJsonParameter("header", "X-Arg")] },
    });
    await api.call({ where: { id: [1n] }, "X-Arg": { path: "/a" } });
    expect([decodeURIComponent(getLastRequest().url), getLastRequest().headers["x-arg"]]).toEqual([
      '/at?where={"id":[1]}',
      '{"path":"/a"}',
    ]);
  });

  it("serializes an entire query string from one value", async () => {
    const parameters = [
      {
        in: "querystring",
        name: "all",
        ...createRequestBody({ "application/x-www-form-urlencoded": createObjectSchema({}) }),
      },
    ];
    const { api, getLastRequest } = await createTestClient(
      { "call GET /at": { parameters } },
      { spec: { openapi: "3.2.0" } },
    );
    await api.call({ all: { a: "x y", b: [1, 2] } });
    expect(getLastRequest().url).toBe("/at?a=x%20y&b=1&b=2");
  });

  it("keeps reserved characters with allowReserved, except those that would change the query", async () => {
    const { api, getLastRequest } = await createTestClient({
      "call GET /at": { parameters: [createParameter("query", "q", STRING_SCHEMA, { allowReserved: true })] },
    });
    await api.call({ q: "a/b:c%20d&e#f+100%" });
    expect(getLastRequest().url).toBe("/at?q=a/b:c%20d%26e%23f%2B100%25");
  });

  it("can set each of several parameters that share a name or a segment", async () => {
    const parameters = [createParameter("path", "id"), ...createQueryParameters("id", "body")];
    const { api, getLastRequest, catalog } = await createTestClient({
      "call POST /at/{id}...{to}": { parameters, requestBody: createRequestBody({ "application/json": {} }) },
    });
    const argumentEntries = catalog
      .getOperations()
      .get("call")
      .parameters.map((parameter) => [parameter.argument, `${parameter.in}-${parameter.name}`]);
    await api.call({ ...Object.fromEntries(argumentEntries), body: 1 });
    expect([getLastRequest().url, `${getLastRequest().body}`]).toEqual([
      "/at/path-id...path-to?id=query-id&body=query-body",
      "1",
    ]);
  });

  it("sends a header's text as UTF-8 and rejects a line break in it", async () => {
    const { api, getLastRequest } = await createTestClient({
      "call GET /at": { parameters: [createParameter("header", "name")] },
    });
    await api.call({ name: "Zoë 李" });
    expect(Buffer.from(getLastRequest().headers.name, "latin1").toString()).toBe("Zoë 李");
    await expect(api.call({ name: "a\r\nHost: b" })).rejects.toThrow("line break");
  });

  it("accepts header and cookie parameters through api.request too", async () => {
    const parameters = [createParameter("header", "X-Id"), createParameter("cookie", "theme")].map((parameter) => ({
      ...parameter,
      required: true,
    }));
    const { api, getLastRequest, notes } = await createTestClient({ "call GET /at": { parameters } });
    await api.request({ path: "/at", headers: { "x-id": 1, Cookie: "theme=dark" } });
    expect([getLastRequest().headers["x-id"], getLastRequest().headers.cookie, notes]).toEqual(["1", "theme=dark", []]);
    await expect(api.request({ path: "/at", headers: { Cookie: "theme=dark; session=1" } })).rejects.toThrow(
      "may not set",
    );
  });

  it("sends a path key's own query, and not its fragment", async () => {
    const { api, requests } = await createTestClient({
      "beta GET /at?beta=true": { parameters: createQueryParameters("a") },
      "again GET /to#again": {},
    });
    await api.beta({ a: 1 });
    await api.again();
    await api.request({ method: "GET", path: "/at", query: { beta: true, a: 2 } });
    expect(requests.map(({ url }) => url)).toEqual(["/at?beta=true&a=1", "/to", "/at?a=2&beta=true"]);
  });
});

describe("path values", () => {
  const operations = {
    "one GET /one/{value}": {},
    "many GET /many/{value}/end": {
      parameters: [createParameter("path", "value", STRING_SCHEMA, { "x-multi-segment": true })],
    },
  };

  it("are encoded, and keep / only in a multi-segment parameter", async () => {
    const { api, requests, url } = await createTestClient(operations);
    await api.one({ value: "a/b?c#d%e f é" });
    await api.many({ value: "a b/c.md" });
    await api.request({ method: "get", path: "/many/a b/é%2F/end" });
    await api.request({ path: `${url}/one/..a` });
    expect(requests.map((request) => request.url)).toEqual([
      "/one/a%2Fb%3Fc%23d%25e%20f%20%C3%A9",
      "/many/a%20b/c.md/end",
      "/many/a%20b/%C3%A9%2F/end",
      "/one/..a",
    ]);
  });

  it.each(["/a", "a//b", "a/"])("reject %j in a multi-segment parameter", async (value) => {
    await expect((await createTestClient(operations)).api.many({ value })).rejects.toThrow("empty segment");
  });

  it.each(["", ".", "..", "a/../b", "../a", "a\\..\\b", { id: 1 }, null])("reject %j", async (value) => {
    const { api, requests } = await createTestClient(operations);
    await expect(api.one({ value })).rejects.toThrow('The path value "value"');
    await expect(api.many({ value })).rejects.toThrow('The path value "value"');
    expect(requests).toEqual([]);
  });
});
