import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { createTestSpec, generateTestPackage } from "../../support/generate.ts";
import { connectPackage } from "../../support/mcp.ts";
import { startMockApi } from "../../support/mock-api.ts";
import {
  buildPageResponse,
  createListOperation,
  PAGINATION_STYLES,
  parseRequestQuery,
} from "../../support/pagination.ts";
import {
  createObjectSchema,
  createPaths,
  createRequestBody,
  createResponses,
  INTEGER_SCHEMA,
  STRING_SCHEMA,
  sendMockResponse,
} from "../../support/test-client.ts";

const LIST = { type: "array", items: {} };
const createRows = (length, key = "id") => Array.from({ length }, (_, n) => ({ [key]: `r${n}`, version: 1 }));
const ROWS = createRows(14);
const createArrayOperation = (query) => createListOperation({ query, schema: LIST });
const createSearchOperation = (fields, schema) => ({
  requestBody: createRequestBody({ "application/json": createObjectSchema(fields) }),
  ...createResponses(schema),
});

const OPERATIONS = {
  ...Object.fromEntries(
    Object.entries(PAGINATION_STYLES).map(([name, style]) => [`${name} GET /${name}`, createListOperation(style)]),
  ),
  "members GET /members": createArrayOperation({ first: INTEGER_SCHEMA, max: INTEGER_SCHEMA }),
  "documents GET /documents": createArrayOperation({ from: INTEGER_SCHEMA, size: INTEGER_SCHEMA }),
  "incidents GET /incidents": createArrayOperation({ q_offset: INTEGER_SCHEMA, q_limit: INTEGER_SCHEMA }),
  "parcels GET /parcels": createArrayOperation({
    begin: { ...INTEGER_SCHEMA, description: "How many records to skip" },
  }),
  "unknown GET /unknown": createListOperation({
    query: { window: INTEGER_SCHEMA },
    schema: createObjectSchema({ items: LIST }),
  }),
  "find POST /find": createSearchOperation(
    { page: { ...INTEGER_SCHEMA, minimum: 1 } },
    createObjectSchema({
      folders: createObjectSchema({ items: LIST }),
      photos: createObjectSchema({ items: LIST, nextPage: STRING_SCHEMA }),
    }),
  ),
  "scan POST /scan": createSearchOperation(
    { offset: { anyOf: [INTEGER_SCHEMA, STRING_SCHEMA] }, limit: INTEGER_SCHEMA },
    createObjectSchema({ vectors: LIST, next_page_offset: { anyOf: [INTEGER_SCHEMA, STRING_SCHEMA] } }),
  ),
};

let mock;
let packageDirectory;
/** The current handler: `(query, requestIndex, request, response)`. */
let serve;

beforeAll(async () => {
  mock = await startMockApi((request, response) =>
    serve(parseRequestQuery(request), mock.requests.length - 1, request, response),
  );
  packageDirectory = await generateTestPackage(createTestSpec(createPaths(OPERATIONS)));
});
afterAll(() => mock.close());

/** Serves pages of four items in the style `name`. `getRows` and `getTotal` are called for each request. */
function createPageHandler(name, getRows, getTotal = () => undefined) {
  return (query, requestIndex, _request, response) => {
    const rows = getRows(requestIndex);
    const { body, headers, items } = buildPageResponse(PAGINATION_STYLES[name], rows, query, 4);
    const total = getTotal(rows, items);
    sendMockResponse(response, 200, total === undefined ? headers : { ...headers, "x-total-count": total }, body);
  };
}

describe("paginate in a program", () => {
  let server;
  beforeAll(async () => {
    server = await connectPackage(packageDirectory, { BASE_URL: mock.url });
  });
  afterAll(() => server.close());

  function runProgram(code, handler) {
    mock.requests.length = 0;
    serve = handler;
    return server.execute(`async () => ${code}`);
  }

  async function paginateAll(name, handler, args = "{}") {
    const { text, isError } = await runProgram(`paginate(api.${name}, ${args})`, handler);
    if (isError) throw new Error(text);
    return JSON.parse(text);
  }

  describe.each([0, 1])("after %i valid pages", (validPageCount) => {
    it.each([
      ["a message", { message: "Slow down" }],
      ["a code beside a null list", { code: 503, items: null }],
      ["results that are marked incomplete", { incomplete_results: true, items: ROWS }],
      ["no body", ""],
    ])("throws on a 200 with %s", async (_, body) => {
      const handleValidPage = createPageHandler("cursor", () => ROWS);
      const handler = (query, requestIndex, request, response) =>
        requestIndex < validPageCount
          ? handleValidPage(query, requestIndex, request, response)
          : sendMockResponse(response, 200, {}, body);
      expect(await runProgram("paginate(api.cursor)", handler)).toMatchObject({ isError: true });
      expect(mock.requests).toHaveLength(validPageCount + 1);
    });
  });

  it.each([
    ["equal rows", Array(13).fill({ level: "info" })],
    ["a record that is listed twice", ROWS.toSpliced(4, 0, ROWS[3])],
    ["pages that differ in one row", [1, 2, 3, 4, 1, 9, 3, 4, 5]],
  ])("keeps %s across a cursor's page boundary", async (_, rows) => {
    expect(
      await paginateAll(
        "cursor",
        createPageHandler("cursor", () => rows),
      ),
    ).toEqual(rows);
  });

  it.each([
    ["a capped total", "offset", () => 8],
    ["a total of the page alone", "pageFromOne", (_, items) => items.length],
    ["an offset that counts pages", "offsetOfPages", undefined],
    ["an offset that counts pages, with a total", "offsetOfPages", (rows) => rows.length],
  ])("returns the entire list despite %s", async (_, name, getTotal) => {
    expect(
      await paginateAll(
        name,
        createPageHandler(name, () => ROWS, getTotal),
      ),
    ).toEqual(ROWS);
  });

  it.each(["sha", "sid", "_id", "uuid"])(
    "returns each %s once when the list grows and an item is edited",
    async (key) => {
      const rows = createRows(14, key);
      const grown = [{ [key]: "new" }, ...rows.with(3, { ...rows[3], version: 2 })];
      const getRows = (requestIndex) => (requestIndex === 0 ? rows : grown);
      expect(
        await paginateAll(
          "linkHeader",
          createPageHandler("linkHeader", getRows, ({ length }) => length),
        ),
      ).toEqual(rows);
      expect(await paginateAll("linkHeader", createPageHandler("linkHeader", getRows))).toEqual(grown);
    },
  );

  it("reads a reordered list again, and throws if it never stabilizes", async () => {
    const rotateRows = (count) => [...ROWS.slice(-count), ...ROWS.slice(0, -count)];
    const reorderOnce = createPageHandler(
      "linkHeader",
      (requestIndex) => (requestIndex === 0 ? ROWS : rotateRows(1)),
      () => 14,
    );
    expect(await paginateAll("linkHeader", reorderOnce)).toEqual(rotateRows(1));
    const reorderAlways = createPageHandler(
      "linkHeader",
      (requestIndex) => rotateRows(requestIndex + 1),
      () => 14,
    );
    await expect(paginateAll("linkHeader", reorderAlways)).rejects.toThrow("the list changed");
  });

  it.each([
    ["members", "first"],
    ["documents", "from"],
    ["incidents", "q_offset"],
    ["parcels", "begin"],
  ])("pages %s by the offset %s, and a direct call has a note", async (name, offset) => {
    const rows = createRows(23);
    const handler = (query) => rows.slice(query[offset] ?? 0).slice(0, 10);
    expect(await paginateAll(name, handler)).toEqual(rows);
    expect((await runProgram(`(await api.${name}()).length`, handler)).notes).toContain("returned one page: 10 items");
  });

  it("notes a partial list whose scheme is unknown, and throws when paginating it", async () => {
    const handler = () => ({ items: ROWS, total: 40 });
    expect((await runProgram("(await api.unknown()).total", handler)).notes).toContain("14 items of 40");
    await expect(paginateAll("unknown", handler)).rejects.toThrow("paginate(api.unknown) stopped");
  });

  it("takes the one of two lists that has a next page", async () => {
    const handler = (_query, _turn, { body }) => {
      const { page = 1 } = JSON.parse(body);
      const items = ROWS.slice(page * 4 - 4, page * 4);
      return {
        folders: { items: [{ id: "f" }] },
        photos: { items, total: items.length, nextPage: page < 4 ? `${page + 1}` : null },
      };
    };
    expect(await paginateAll("find", handler, "{ body: {} }")).toEqual(ROWS);
    expect((await runProgram("void (await api.find({ body: {} }))", handler)).notes).toContain(
      "4 items and more exist",
    );
  });

  it("sends back an offset that is an id", async () => {
    const rows = ROWS.map((_, n) => ({ id: 700 + 3 * n }));
    const handler = (_query, _turn, { body }) => {
      const rest = rows.filter(({ id }) => id >= (JSON.parse(body).offset ?? 0));
      return { vectors: rest.slice(0, 4), next_page_offset: rest[4]?.id ?? null };
    };
    expect(await paginateAll("scan", handler, "{ body: {} }")).toEqual(rows);
  });

  it.each(["body", "header"])("takes only the query of a link in the %s to another origin", async (location) => {
    const otherOrigin = await startMockApi();
    const handler = ({ offset = 0 }, _turn, _request, response) => {
      const end = Number(offset) + 4;
      const next = end < ROWS.length ? `${otherOrigin.url}/inner/url?offset=${end}` : null;
      if (location === "header" && next) response.setHeader("link", `<${next}>; rel="next"`);
      return { items: ROWS.slice(offset, end), ...(location === "body" && { next }) };
    };
    const items = await paginateAll("url", handler).finally(otherOrigin.close);
    expect(items).toEqual(ROWS);
    expect(otherOrigin.requests).toEqual([]);
    expect(mock.requests.at(-1).url).toBe("/url?offset=12");
  });
});
