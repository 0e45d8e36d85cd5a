import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { createProgramContext } from "../../support/gateway.ts";
import {
  buildPageResponse,
  createListOperation,
  PAGINATION_STYLES,
  parseRequestQuery,
} from "../../support/pagination.ts";
import { createTestClient, sendMockResponse } from "../../support/test-client.ts";

const RUNS = { seed: 20_270_102, numRuns: 60 };

const ROWS = {
  id: (n) => ({ id: n, title: "same" }),
  sha: (n) => ({ sha: `f${n}`, title: "same" }),
  _id: (n) => ({ _id: { $oid: `${n}` } }),
  ownKey: (n) => ({ team_id: 1, member_id: n }),
  noKey: (n) => ({ reading: n }),
  text: (n) => `row ${n}`,
};
const TOTALS = {
  none: () => undefined,
  exact: (rows) => rows.length,
  capped: (rows, { size }) => Math.min(rows.length, 2 * size),
  ofThePage: (_, { items }) => items.length,
  remaining: (rows, { from }) => Math.max(rows.length - from, 0),
  zero: () => 0,
};
const FAULTS = [
  (response) => sendMockResponse(response, 200, {}, { ok: false, error: "busy" }),
  (response) => sendMockResponse(response, 200, {}, { message: "Try again later" }),
  (response) => sendMockResponse(response, 200, {}, { code: 500, items: null, data: null }),
  (response) => sendMockResponse(response, 200, {}, { errors: [{ title: "Busy" }], items: [], data: [] }),
  (response) => sendMockResponse(response, 200, { "content-type": "application/json" }),
  (response) => sendMockResponse(response, 200, { "content-type": "text/html" }, "<p>Sign in</p>"),
  (response) => sendMockResponse(response, 403, {}, { message: "No" }),
];
/** Each modifies `rows` at `index`. */
const CHANGES = {
  prepend: (rows, _index, added) => [...added, ...rows],
  append: (rows, _index, added) => [...rows, ...added],
  remove: (rows, index) => rows.toSpliced(index, 1),
  moveToTheFront: (rows, index) => [rows[index], ...rows.toSpliced(index, 1)],
  moveToTheEnd: (rows, index) => [...rows.toSpliced(index, 1), rows[index]],
};

const createKeyArbitrary = (table) => fc.constantFrom(...Object.keys(table));
const createRange = (length, from = 1) => Array.from({ length }, (_, index) => from + index);

/** Returns a function that paginates one simulated list, and resolves to `{ items }` or `{ error }`. */
async function simulate(style) {
  let list;
  const handleRequest = (request, response) => {
    const requestIndex = list.requests++;
    if (requestIndex === list.faultAt) return void FAULTS[list.fault](response);
    if (requestIndex === list.changeAt) list.rows = list.changed;
    const page = buildPageResponse(style, list.rows, parseRequestQuery(request), list.size);
    const total = TOTALS[list.total](list.rows, { ...page, size: list.size });
    sendMockResponse(
      response,
      200,
      { ...page.headers, ...(total !== undefined && { "x-total-count": total }) },
      page.body,
    );
  };
  const { client } = await createTestClient(
    { "list GET /items": createListOperation(style) },
    { respond: handleRequest },
  );
  return (scenario) => {
    list = { ...scenario, requests: 0 };
    const { api, paginate } = createProgramContext(client);
    return paginate(api.list, {}, { max: scenario.max }).then(
      (items) => ({ items }),
      (error) => ({ error }),
    );
  };
}

describe.each(Object.entries(PAGINATION_STYLES))("paginate in the style %s", (name, style) => {
  const row = name === "lastId" ? fc.constant("id") : createKeyArbitrary(ROWS);
  // The server caps each page at this size. With size 1, one-based offsets look like an API that ignores the offset.
  const size = fc.integer({ min: name === "offsetFromOne" ? 2 : 1, max: 6 });
  const length = fc.integer({ min: 0, max: 18 });
  const max = fc.option(fc.integer({ min: 1, max: 20 }), { nil: undefined, freq: 2 });

  it("returns an unchanging list completely, regardless of its total", async () => {
    const traverse = await simulate(style);
    const lists = fc.record({ row, size, length, max, total: createKeyArbitrary(TOTALS) });
    const property = fc.property(lists, async (list) => {
      fc.pre(name !== "offsetFromOne" || list.length !== 1);
      const rows = createRange(list.length).map(ROWS[list.row]);
      expect(await traverse({ ...list, rows })).toEqual({ items: rows.slice(0, list.max) });
    });
    await fc.assert(property, RUNS);
  });

  // Equal rows are indistinguishable from a repeated page if the position's base must be inferred too.
  it.runIf(["offset", "offsetWithFlag", "nextPageNumber", "linkHeader", "url", "cursor"].includes(name))(
    "keeps equal rows",
    async () => {
      const traverse = await simulate(style);
      const values = fc.array(fc.integer({ min: 0, max: 2 }), { maxLength: 14 });
      const kinds = name === "cursor" ? ["id", "noKey", "text"] : ["noKey", "text"];
      const property = fc.property(values, fc.constantFrom(...kinds), size, async (values, kind, size) => {
        const rows = values.map(ROWS[kind]);
        const { items, error } = await traverse({ rows, size, total: "exact" });
        // A page that equals an earlier one and has no duplicates is indistinguishable from an ignored position.
        const pages = createRange(Math.ceil(rows.length / size), 0).map((n) => values.slice(n * size, (n + 1) * size));
        const hasRepeatedPage = new Set(pages.map(String)).size < pages.length;
        if (error && hasRepeatedPage && name !== "cursor") expect(error.message).toMatch(/repeated a page|counts \d+/);
        else expect(error ?? items).toEqual(rows);
      });
      await fc.assert(property, RUNS);
    },
  );

  it("throws when any page is a failure", async () => {
    const traverse = await simulate(style);
    const lists = fc.record({
      row,
      size,
      total: createKeyArbitrary(TOTALS),
      faultAt: fc.nat(2),
      fault: fc.nat(FAULTS.length - 1),
    });
    const property = fc.property(lists, async (list) => {
      const rows = createRange(3 * list.size).map(ROWS[list.row]);
      expect(await traverse({ ...list, rows })).toEqual({ error: expect.any(Error) });
    });
    await fc.assert(property, RUNS);
  });

  it("returns each retained item once, or throws, when the list changes during the traversal", async () => {
    const traverse = await simulate(style);
    const changes = fc.record({
      // Rows without an id are not compared under a cursor.
      row: name === "cursor" ? fc.constantFrom("id", "sha", "_id") : row,
      size,
      change: name === "lastId" ? fc.constantFrom("append", "remove") : createKeyArbitrary(CHANGES),
      changeAt: fc.integer({ min: 1, max: 3 }),
      index: fc.nat(13),
      added: fc.integer({ min: 1, max: 7 }),
      total: fc.constantFrom("none", "exact"),
    });
    let successCount = 0;
    const property = fc.property(changes, async (list) => {
      // As documented, a removal is detected only by comparing the total with positions.
      fc.pre(list.change !== "remove" || name === "lastId" || (list.total === "exact" && name !== "cursor"));
      // A first page that shifts down entirely is indistinguishable from one-based page numbers.
      fc.pre(name !== "pageFromZero" || list.size > 1);
      const rows = createRange(14).map(ROWS[list.row]);
      const changed = CHANGES[list.change](rows, list.index, createRange(list.added, 100).map(ROWS[list.row]));
      const { items, error } = await traverse({ ...list, rows, changed });
      if (error) return void expect(error.message).toContain("paginate(api.list) stopped");
      const receivedItems = items.map((item) => JSON.stringify(item));
      const retainedItems = rows.filter((row) => changed.includes(row)).map((row) => JSON.stringify(row));
      expect(new Set(receivedItems).size).toBe(receivedItems.length);
      expect(receivedItems).toEqual(expect.arrayContaining(retainedItems));
      successCount++;
    });
    await fc.assert(property, RUNS);
    expect(successCount).toBeGreaterThan(RUNS.numRuns / 2);
  });
});
