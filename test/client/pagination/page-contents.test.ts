import { describe, expect, it } from "vitest";
import {
  buildPageResponse,
  createListOperation,
  PAGINATION_STYLES,
  parseRequestQuery,
} from "../../support/pagination.ts";
import {
  createObjectSchema,
  createTestClient,
  INTEGER_SCHEMA,
  STRING_SCHEMA,
  sendMockResponse,
} from "../../support/test-client.ts";

const PAGE_SIZE = 3;

async function paginateList(style, respond) {
  const { api, paginate } = await createTestClient({ "list GET /items": createListOperation(style) }, { respond });
  return paginate(api.list);
}

function paginateRows(style, rows, headers = {}) {
  return paginateList(style, (request, response) => {
    const page = buildPageResponse(style, rows, parseRequestQuery(request), PAGE_SIZE);
    sendMockResponse(response, 200, { ...page.headers, ...headers }, page.body);
  });
}

describe("paginate on pages without a list", () => {
  const UNDECLARED = { query: { cursor: STRING_SCHEMA }, schema: createObjectSchema({ next_cursor: STRING_SCHEMA }) };
  const paginateFields = (style, fields) =>
    paginateList(style, (request) => ({ ...fields, next_cursor: parseRequestQuery(request).cursor ? null : "b" }));
  const LARGE_MAP = Object.fromEntries(Array.from({ length: 150 }, (_, index) => [`k${index}`, { size: 1 }]));

  it.each([
    ["text", UNDECLARED, { transcript: "Good morning" }],
    ["one record", UNDECLARED, { sheet: { title: "March" } }],
    ["a map", UNDECLARED, { rooms: LARGE_MAP }],
    ["a map where the spec declares another list", PAGINATION_STYLES.cursor, { results: { a: 1 } }],
  ])("throws if they contain %s", async (_, style, fields) => {
    await expect(paginateFields(style, fields)).rejects.toThrow("contains no list");
  });

  it.each([
    ["only metadata", UNDECLARED, { ok: true, limit: 20, meta: { region: "eu" }, data: { rooms: null } }],
    ["the declared list is omitted", PAGINATION_STYLES.cursor, { timeZone: "UTC" }],
  ])("returns no items if they are empty: %s", async (_, style, fields) => {
    expect(await paginateFields(style, fields)).toEqual([]);
  });
});

describe.each(Object.keys(PAGINATION_STYLES).filter((name) => name !== "lastId"))(
  "paginate in the style %s",
  (name) => {
    it.each(["sha", "uid"])("keeps rows on different pages that share a %s", async (key) => {
      const rows = [..."abcdbefg"].map((value, index) => ({ [key]: value, label: `v${index}` }));
      expect(await paginateRows(PAGINATION_STYLES[name], rows)).toEqual(rows);
    });
  },
);

describe.each(["offset", "offsetWithFlag", "pageFromOne", "nextPageNumber", "linkHeader", "url", "cursor"])(
  "paginate in the style %s",
  (name) => {
    it.each(["aaaaaaaaaa", "aaaaaa", "abcabcab", "abcdefdef"])("keeps the equal pages of %s", async (values) => {
      const rows = [...values].map((grade) => ({ grade }));
      expect(await paginateRows(PAGINATION_STYLES[name], rows)).toEqual(rows);
    });
  },
);

describe("paginate on equal rows", () => {
  const rows = Array(10).fill({ grade: "a" });

  it("learns from the total that pages are numbered from 0", async () => {
    expect(await paginateRows(PAGINATION_STYLES.pageFromZero, rows, { "x-total-count": 10 })).toEqual(rows);
  });

  it("trusts a spec that numbers pages from 0", async () => {
    const style = { ...PAGINATION_STYLES.pageFromZero, query: { page: { ...INTEGER_SCHEMA, default: 0 } } };
    expect(await paginateRows(style, rows)).toEqual(rows);
  });

  it.each(["offset", "pageFromOne"])("throws if the API ignores the position in the style %s", async (name) => {
    await expect(paginateList(PAGINATION_STYLES[name], () => rows)).rejects.toThrow("repeated a page");
  });
});

it("paginate throws if an unstable order repeats a whole row in each traversal", async () => {
  const rows = [..."abccef"].map((sha) => ({ sha, label: sha }));
  await expect(paginateRows(PAGINATION_STYLES.pageFromOne, rows)).rejects.toThrow("repeated items");
});
