import { describe, expect, it } from "vitest";
import { markSuppliedHeadersOptional } from "../../../templates/runtime/core/catalog/headers.ts";
import { formatCallSignature } from "../../../templates/runtime/core/types/client.ts";
import {
  createObjectSchema,
  createParameter,
  createRequestBody,
  createTestClient,
  INTEGER_SCHEMA,
  STRING_SCHEMA,
} from "../../support/test-client.ts";

const FORM = "application/x-www-form-urlencoded";
const LIST = { type: "array", items: STRING_SCHEMA };
const createRequiredParameter = (location, name, schema) => createParameter(location, name, schema, { required: true });

describe("an empty list or object", () => {
  const parameters = [
    createParameter("query", "tags", LIST),
    createParameter("query", "csv", LIST, { explode: false }),
    createParameter("query", "spread", createObjectSchema({ tags: LIST })),
    createParameter("query", "deep", createObjectSchema({}), { style: "deepObject" }),
    createParameter("header", "X-Tags", LIST),
    createParameter("cookie", "seen", LIST),
  ];

  it.each([
    { tags: [] },
    { tags: new Set() },
    { csv: [] },
    { spread: {} },
    { spread: new Map() },
    { spread: { tags: [], state: "old" } },
    { deep: {} },
    { deep: { and: [{ tags: [] }], state: "old" } },
    { "X-Tags": [] },
    { seen: [] },
  ])("is rejected if serialization would omit it: %o", async (args) => {
    const { api, requests } = await createTestClient({ "wipe DELETE /logs": { parameters } });
    await expect(api.wipe(args)).rejects.toThrow(/is an empty (list|object).*omit it/);
    expect(requests).toEqual([]);
  });

  it("is rejected in api.request and in forms too", async () => {
    const { api, requests } = await createTestClient({
      "wipe DELETE /logs": { parameters },
      "form POST /form": { requestBody: createRequestBody({ [FORM]: createObjectSchema({}) }) },
      "parts POST /parts": { requestBody: createRequestBody({ "multipart/form-data": createObjectSchema({}) }) },
    });
    await expect(api.request({ method: "DELETE", path: "/logs", query: { tags: [] } })).rejects.toThrow("empty list");
    await expect(api.wipe({}, { headers: { "X-Other": [] } })).rejects.toThrow("empty list");
    await expect(api.form({ body: { a: 1, tags: [] } })).rejects.toThrow("tags is an empty list");
    await expect(api.parts({ body: { a: 1, tags: [] } })).rejects.toThrow("tags is an empty list");
    expect(requests).toEqual([]);
  });

  it("is sent as JSON, or as an empty string if the schema allows one", async () => {
    const clearable = { anyOf: [LIST, { type: "string", enum: [""] }] };
    const encoding = { plan: { style: "deepObject" }, raw: { contentType: "application/json" } };
    const { api, getLastRequest } = await createTestClient({
      "edit POST /it": {
        parameters: [{ in: "query", name: "only", ...createRequestBody({ "application/json": LIST }) }],
        requestBody: createRequestBody(
          { [FORM]: createObjectSchema({ plan: createObjectSchema({ taxes: clearable }) }) },
          { encoding },
        ),
      },
    });
    await api.edit({ only: [], body: { plan: { taxes: [] }, raw: [] } });
    expect([getLastRequest().url, `${getLastRequest().body}`].map(decodeURIComponent)).toEqual([
      "/it?only=[]",
      "plan[taxes]=&raw=[]",
    ]);
  });
});

it("repeats the key of a list inside an exploded object, which a read may also leave empty", async () => {
  const { api, requests, notes } = await createTestClient({
    "list GET /cars": {
      parameters: [
        createRequiredParameter("query", "paging", createObjectSchema({ size: INTEGER_SCHEMA, order: LIST })),
      ],
    },
  });
  await api.list({ paging: { size: 2, order: ["year,asc", "make"] } });
  await api.list({ paging: {} });
  await api.request({ path: "/cars", query: { size: 2 } });
  expect(requests.map(({ url }) => url)).toEqual(["/cars?size=2&order=year%2Casc&order=make", "/cars", "/cars?size=2"]);
  expect(notes).toEqual([]);
});

describe("a Date", () => {
  const date = new Date("2031-03-04T05:06:07.080Z");

  it.each([
    [STRING_SCHEMA, "2031-03-04T05:06:07.080Z"],
    [{ type: "string", format: "date" }, "2031-03-04"],
    [{ type: "string", format: "time" }, "05:06:07.080Z"],
    [{ type: "string", format: "date-time-rfc1123" }, "Tue, 04 Mar 2031 05:06:07 GMT"],
    [{ anyOf: [createObjectSchema({}), { type: "integer", format: "unix-time" }] }, 1930367167],
  ])("is serialized in the format of %j", async (schema, expected) => {
    const { api, getLastRequest } = await createTestClient({
      "call POST /at/{day}": {
        parameters: [createParameter("path", "day", schema), createParameter("query", "from", schema)],
        requestBody: createRequestBody({
          "application/json": createObjectSchema({ all: { type: "array", items: schema } }),
        }),
      },
    });
    await api.call({ day: date, from: date, body: { all: [date] } });
    expect(decodeURIComponent(getLastRequest().url)).toBe(`/at/${expected}?from=${expected}`);
    expect(JSON.parse(getLastRequest().body)).toEqual({ all: [expected] });
  });

  it("is serialized as an HTTP date in a conditional header, declared or not", async () => {
    const { api, getLastRequest } = await createTestClient({
      "call GET /at": { parameters: [createParameter("header", "If-Modified-Since")] },
    });
    await api.call({ "If-Modified-Since": date }, { headers: { "If-Unmodified-Since": date } });
    const { "if-modified-since": declared, "if-unmodified-since": undeclared } = getLastRequest().headers;
    expect([declared, undeclared]).toEqual([date.toUTCString(), date.toUTCString()]);
  });

  it("is rejected if the spec has no unit or an unsupported format", async () => {
    const parameters = [
      createParameter("query", "n", INTEGER_SCHEMA),
      createParameter("query", "s", { format: "dd.MM.yyyy" }),
    ];
    const { api } = await createTestClient({ "call GET /at": { parameters } });
    await expect(api.call({ n: date })).rejects.toThrow("names no unit");
    await expect(api.call({ s: date })).rejects.toThrow("dd.MM.yyyy");
  });
});

describe("a required parameter that the spec or the operator supplies", () => {
  it("has a default, is optional in the type, and can be overridden", async () => {
    const parameters = [
      createRequiredParameter("path", "user", { type: "string", default: "me" }),
      createRequiredParameter("query", "v", { allOf: [{ $ref: "#/components/schemas/Version" }] }),
      createRequiredParameter("header", "X-Kind", { const: "full" }),
      createRequiredParameter("cookie", "lang", { type: "string", default: "en" }),
      createParameter("query", "size", { type: "integer", default: 5 }),
    ];
    const spec = { components: { schemas: { Version: { type: "integer", enum: [3] } } } };
    const { api, getLastRequest, notes, catalog } = await createTestClient(
      { "call GET /{user}/mail": { parameters } },
      { spec },
    );
    await api.call();
    expect([getLastRequest().url, getLastRequest().headers["x-kind"], getLastRequest().headers.cookie]).toEqual([
      "/me/mail?v=3",
      "full",
      "lang=en",
    ]);
    await api.request({ path: "/bo/mail?v=4", headers: { "x-kind": "short" } });
    expect([getLastRequest().url, getLastRequest().headers["x-kind"], notes]).toEqual(["/bo/mail?v=4", "short", []]);
    expect(formatCallSignature(catalog, "call")).toMatch(/user\?:.*v\?:.*"X-Kind"\?:.*lang\?:/s);
  });

  it("has no default in the path of a write", async () => {
    const parameters = [createRequiredParameter("path", "id", { type: "integer", default: 1 })];
    const { api } = await createTestClient({ "drop DELETE /users/{id}": { parameters } });
    await expect(api.drop({})).rejects.toThrow("is missing");
  });

  it("uses the HEADERS setting before the spec's default", async () => {
    const parameters = [
      createRequiredParameter("header", "X-Org", STRING_SCHEMA),
      createRequiredParameter("header", "X-Rev", { default: "1" }),
    ];
    const settings = { HEADERS: JSON.stringify({ "X-Org": "blue", "X-Rev": "2" }) };
    const { api, getLastRequest, notes, catalog } = await createTestClient(
      { "call GET /at": { parameters } },
      { settings },
    );
    await api.call();
    expect([getLastRequest().headers["x-org"], getLastRequest().headers["x-rev"], notes]).toEqual(["blue", "2", []]);
    const supplied = markSuppliedHeadersOptional(catalog.getOperations().get("call"), new Set(["x-org"]));
    expect(supplied.parameters.filter((parameter) => parameter.required)).toEqual([]);
  });
});

it("escapes non-ASCII JSON in a header, even if it is already serialized", async () => {
  const parameters = [
    { in: "header", name: "Arg", ...createRequestBody({ "application/json": createObjectSchema({}) }) },
    createParameter("header", "Text"),
  ];
  const { api, getLastRequest } = await createTestClient({ "call GET /at": { parameters } });
  const value = { to: "Åse 🙂" };
  await api.call({ Arg: value, Text: JSON.stringify(value) }, { headers: { Other: value } });
  const { arg, text, other: undeclared } = getLastRequest().headers;
  expect([arg, text, undeclared]).toEqual(Array(3).fill('{"to":"\\u00c5se \\ud83d\\ude42"}'));
});

describe("an undeclared argument with ALLOW_UNDECLARED", () => {
  const parameters = [createParameter("query", "site_id")];
  const operations = { "list GET /racks": { parameters }, "wipe DELETE /racks": { parameters } };
  const settings = { ALLOW_UNDECLARED: 1 };

  it("is sent in the query of a read, with a note", async () => {
    const { api, getLastRequest, notes } = await createTestClient(operations, { settings });
    await api.list({ site_id: "a", custom_color: "red" });
    expect([getLastRequest().url, notes]).toEqual([
      "/racks?site_id=a&custom_color=red",
      [expect.stringContaining("custom_color")],
    ]);
  });

  it("is rejected if it is a variant of a declared name, and requires api.request for a write", async () => {
    const { api, requests } = await createTestClient(operations, { settings });
    await expect(api.list({ siteId: "a" })).rejects.toThrow('Did you mean "site_id"');
    await expect(api.wipe({ custom_color: "red" })).rejects.toThrow("use api.request");
    expect(requests).toEqual([]);
  });
});
