import { describe, expect, it } from "vitest";
import {
  createObjectSchema,
  createParameter,
  createRequestBody,
  createResponses,
  createTestClient,
  INTEGER_SCHEMA,
  STRING_SCHEMA,
  sendMockResponse,
} from "../../support/test-client.ts";

const LIST = { type: "array", items: createObjectSchema({ id: INTEGER_SCHEMA }) };
const BOOLEAN = { type: "boolean" };
const NULLABLE = { anyOf: [STRING_SCHEMA, { type: "null" }] };
const PAGE = { ...INTEGER_SCHEMA, default: 1 };
const SIZE = { ...INTEGER_SCHEMA, default: 3, minimum: 3, maximum: 100 };
const MAX_PAGE_SIZE = 5;

function createRows(length) {
  return Array.from({ length }, (_, index) => ({ id: index + 1, kind: index % 3 ? "b" : "a" }));
}

function sliceByOffset(rows, offset, size = 3) {
  const limit = Math.min(Number(size), MAX_PAGE_SIZE);
  const start = Number(offset ?? 0);
  const [total, end] = [rows.length, start + limit];
  return { items: rows.slice(start, end), total, limit, end, pages: Math.ceil(total / limit), hasMore: end < total };
}

function sliceByPage(rows, page, size, first = 1) {
  const number = Number(page ?? first);
  return { ...sliceByOffset(rows, Math.max(number - first, 0) * sliceByOffset(rows, 0, size).limit, size), number };
}

/** Each entry is `[parameters, schema, serve(rows, query, { url, header, fail })]`. `url` preserves the query. */
const FRAMEWORKS = {
  "FastAPI, skip and limit": [
    { skip: { ...INTEGER_SCHEMA, default: 0 }, limit: SIZE },
    createObjectSchema({ data: LIST, count: INTEGER_SCHEMA }),
    (rows, { skip, limit }) => ({ data: sliceByOffset(rows, skip, limit).items, count: rows.length }),
  ],
  "FastAPI, pages": [
    { page: PAGE, size: SIZE },
    createObjectSchema({ items: LIST, total: INTEGER_SCHEMA, page: INTEGER_SCHEMA, pages: INTEGER_SCHEMA }),
    (rows, { page, size }) => {
      const { items, total, number, pages } = sliceByPage(rows, page, size);
      return { items, total, page: number, pages };
    },
  ],
  "FastAPI, cursors": [
    { cursor: NULLABLE, size: SIZE },
    createObjectSchema({ items: LIST, current_page: NULLABLE, previous_page: NULLABLE, next_page: NULLABLE }),
    (rows, { cursor, size }) => {
      const { items, hasMore, end } = sliceByOffset(rows, cursor && atob(cursor), size);
      return { items, current_page: cursor ?? "Pg==", next_page: hasMore ? btoa(end) : null };
    },
  ],
  "Django REST, pages with their count": [
    { page: INTEGER_SCHEMA, page_size: SIZE },
    createObjectSchema({
      count: INTEGER_SCHEMA,
      total_pages: INTEGER_SCHEMA,
      next: NULLABLE,
      previous: NULLABLE,
      results: LIST,
    }),
    (rows, { page, page_size }, { url }) => {
      const { items, total, number, pages, hasMore } = sliceByPage(rows, page, page_size);
      return { count: total, total_pages: pages, next: hasMore ? url({ page: number + 1 }) : null, results: items };
    },
  ],
  "Django REST, offsets": [
    { offset: INTEGER_SCHEMA, limit: INTEGER_SCHEMA },
    createObjectSchema({ count: INTEGER_SCHEMA, next: NULLABLE, results: LIST }),
    (rows, query, { url }) => {
      const { items, total, hasMore, end, limit } = sliceByOffset(rows, query.offset, query.limit);
      return { count: total, next: hasMore ? url({ limit, offset: end }) : null, results: items };
    },
  ],
  "Django REST, cursors": [
    { cursor: STRING_SCHEMA },
    createObjectSchema({ next: NULLABLE, results: LIST }),
    (rows, { cursor }, { url }) => {
      const { items, hasMore, end } = sliceByOffset(rows, cursor && atob(cursor));
      return { next: hasMore ? url({ cursor: btoa(end) }) : null, results: items };
    },
  ],
  "Flask, a 404 beyond the last page": [
    { page: PAGE },
    LIST,
    (rows, { page = 1 }, { fail }) =>
      page > 1 && !sliceByPage(rows, page).items[0] ? fail(404) : sliceByPage(rows, page).items,
  ],
  "Spring Data, a Pageable object": [
    {
      pageable: createObjectSchema({
        page: { ...INTEGER_SCHEMA, minimum: 0 },
        size: INTEGER_SCHEMA,
        sort: { type: "array", items: STRING_SCHEMA },
      }),
    },
    createObjectSchema({ content: LIST, sort: LIST, totalPages: INTEGER_SCHEMA, last: BOOLEAN }),
    (rows, { page, size }) => {
      const { items, total, number, pages, hasMore } = sliceByPage(rows, page, size, 0);
      const pageable = { pageNumber: number, offset: 0, sort: [] };
      return { content: items, pageable, sort: [], number, totalElements: total, totalPages: pages, last: !hasMore };
    },
  ],
  "Spring Data, one-based requests and zero-based responses": [
    { page: INTEGER_SCHEMA, size: INTEGER_SCHEMA },
    createObjectSchema({ content: LIST }),
    (rows, { page, size }) => {
      const { items, total, number, pages } = sliceByPage(rows, page, size);
      return { content: items, page: { number: number - 1, totalElements: total, totalPages: pages } };
    },
  ],
  HAL: [
    { page: { ...INTEGER_SCHEMA, default: 0 }, size: SIZE },
    createObjectSchema({
      _embedded: createObjectSchema({ orders: LIST }),
      _links: { type: "object" },
      page: createObjectSchema({ number: INTEGER_SCHEMA }),
    }),
    (rows, { page, size }, { url }) => {
      const { items, total, number, pages, hasMore } = sliceByPage(rows, page, size, 0);
      return {
        _embedded: items[0] && { orders: items },
        _links: {
          self: { href: url({}) },
          curies: [{}],
          next: hasMore ? { href: url({ page: number + 1 }) } : undefined,
        },
        page: { number, totalElements: total, totalPages: pages },
      };
    },
  ],
  "Laravel, whose links drop the query": [
    { page: INTEGER_SCHEMA, per_page: SIZE },
    createObjectSchema({ data: LIST, links: LIST, next_page_url: NULLABLE, total: INTEGER_SCHEMA }),
    (rows, { page, per_page }) => {
      const { items, total, number, pages, hasMore } = sliceByPage(rows, page, per_page);
      const next = hasMore ? `/items?page=${number + 1}` : null;
      return { current_page: number, data: items, last_page: pages, links: [{}], next_page_url: next, total };
    },
  ],
  "Laravel, a resource with no declared page": [
    {},
    createObjectSchema({ data: LIST, links: createObjectSchema({ next: NULLABLE }) }),
    (rows, { page }) => {
      const { items, number, hasMore } = sliceByPage(rows, page);
      return {
        data: items,
        links: { next: hasMore ? `/items?page=${number + 1}` : null },
        meta: { current_page: number },
      };
    },
  ],
  "Rails, the number of the next page": [
    { page: INTEGER_SCHEMA },
    createObjectSchema({ orders: LIST, meta: createObjectSchema({ next_page: { description: "The next page" } }) }),
    (rows, { page }) => {
      const { items, number, hasMore } = sliceByPage(rows, page);
      return { orders: items, meta: { next_page: hasMore ? number + 1 : null } };
    },
  ],
  "JSON:API": [
    { "page[number]": INTEGER_SCHEMA, "page[size]": SIZE },
    createObjectSchema({ data: LIST, included: LIST, links: createObjectSchema({ next: NULLABLE }) }),
    (rows, query) => {
      const { items, number, hasMore, limit } = sliceByPage(rows, query["page[number]"], query["page[size]"]);
      const next = hasMore ? `/items?page%5Bnumber%5D=${number + 1}&page%5Bsize%5D=${limit}` : undefined;
      return { data: items, included: [{ id: 0 }], links: { self: "/items", next } };
    },
  ],
  "OData, where $top bounds the entire list": [
    { $skip: INTEGER_SCHEMA, $top: { ...INTEGER_SCHEMA, maximum: 12 } },
    createObjectSchema({ value: LIST, "@odata.nextLink": STRING_SCHEMA }),
    (rows, { $skip, $top = 1000 }, { url }) => {
      const { items, hasMore, end } = sliceByOffset(rows, $skip, $top);
      const next = hasMore && $top > MAX_PAGE_SIZE ? url({ $skip: end, $top: $top - MAX_PAGE_SIZE }) : undefined;
      return { "@odata.context": "$metadata#items", value: items, "@odata.nextLink": next };
    },
  ],
  "OData, where $skip is declared and rejected": [
    { $skip: INTEGER_SCHEMA },
    createObjectSchema({ value: LIST, "@odata.nextLink": STRING_SCHEMA }),
    (rows, { $skip, $skiptoken }, { url, fail }) => {
      const { items, hasMore, end } = sliceByOffset(rows, $skiptoken);
      return $skip ? fail(400) : { value: items, "@odata.nextLink": hasMore ? url({ $skiptoken: end }) : undefined };
    },
  ],
  "an offset that counts from 1": [
    { startIndex: INTEGER_SCHEMA, count: INTEGER_SCHEMA },
    createObjectSchema({ Resources: LIST, totalResults: INTEGER_SCHEMA }),
    (rows, { startIndex = 1 }) => ({ Resources: sliceByOffset(rows, startIndex - 1).items, totalResults: rows.length }),
  ],
  "a total that was not counted": [
    { offset: INTEGER_SCHEMA },
    createObjectSchema({ items: LIST }),
    (rows, { offset }) => ({ items: sliceByOffset(rows, offset).items, total: 0, total_pages: 0 }),
  ],
  "a total of the page alone": [
    { page: PAGE, limit: { ...INTEGER_SCHEMA, default: 3 } },
    createObjectSchema({ items: LIST }),
    (rows, { page }) => ({ items: sliceByPage(rows, page).items, total: sliceByPage(rows, page).items.length }),
  ],
  "the entire list if no page is requested": [
    { page: PAGE },
    LIST,
    (rows, { page }) => (page ? sliceByPage(rows, page).items : rows),
  ],
  "page 0 treated as page 1": [
    { page: { ...INTEGER_SCHEMA, default: 0 } },
    LIST,
    (rows, { page }) => sliceByPage(rows, page).items,
  ],
  "a next link on every page": [
    { page: PAGE },
    createObjectSchema({ items: LIST, next: STRING_SCHEMA }),
    (rows, { page = 1 }) => ({
      items: sliceByPage(rows, page).items,
      total: rows.length,
      next: `?page=${Number(page) + 1}`,
    }),
  ],
  "a cursor in a header": [
    { page_token: STRING_SCHEMA },
    LIST,
    (rows, { page_token }, { header }) => {
      const { items, hasMore, end } = sliceByOffset(rows, page_token);
      header("X-Next-Page-Token", hasMore ? end : "");
      return items;
    },
  ],
  "a cursor, and a token for later changes on the last page": [
    { pageToken: STRING_SCHEMA },
    createObjectSchema({ items: LIST, nextPageToken: STRING_SCHEMA, nextSyncToken: STRING_SCHEMA }),
    (rows, { pageToken }) => {
      const { items, hasMore, end } = sliceByOffset(rows, pageToken);
      return hasMore ? { items, nextPageToken: `${end}` } : { items, nextSyncToken: "1" };
    },
  ],
  "a cursor that ends at 0": [
    { cursor: INTEGER_SCHEMA },
    createObjectSchema({ items: LIST, next_cursor: INTEGER_SCHEMA }),
    (rows, { cursor }) => {
      const { items, hasMore, end } = sliceByOffset(rows, cursor);
      return { items, next_cursor: hasMore ? end : 0 };
    },
  ],
  "a marker that is the last id": [
    { marker: { ...STRING_SCHEMA, description: "The ID of the last item seen" }, limit: INTEGER_SCHEMA },
    createObjectSchema({ servers: LIST }),
    (rows, { marker = 0 }) => ({ servers: rows.filter(({ id }) => id > marker).slice(0, 3) }),
  ],
  "a last id that is echoed": [
    { since_id: INTEGER_SCHEMA, limit: INTEGER_SCHEMA },
    LIST,
    (rows, { since_id = 0 }) => rows.filter(({ id }) => id >= since_id).slice(0, 3),
  ],
};

/** Starts an API with one list, filtered by `kind`. A test may replace `table.rows`. */
async function startListApi([parameters, schema, serve], rows) {
  const table = { rows };
  const declared = Object.entries({ ...parameters, kind: STRING_SCHEMA }).map(([name, type]) =>
    createParameter("query", name, type),
  );
  const handleRequest = (request, response) => {
    const query = Object.fromEntries(new URLSearchParams(request.url.split("?")[1]));
    const matchingRows = table.rows.filter(({ kind }) => kind === (query.kind ?? kind));
    return serve(matchingRows, query, {
      url: (changes) => `http://${request.headers.host}/items?${new URLSearchParams({ ...query, ...changes })}`,
      header: (name, value) => response.setHeader(name, value),
      fail: (status) => sendMockResponse(response, status, {}, { detail: "No" }),
    });
  };
  return {
    table,
    ...(await createTestClient(
      { "list GET /items": { parameters: declared, ...createResponses(schema) } },
      { respond: handleRequest },
    )),
  };
}

describe.each(Object.entries(FRAMEWORKS))("paginate over %s", (_, framework) => {
  it("returns each item once for any list length, filter or max", async () => {
    const { api, paginate, table, notes } = await startListApi(framework, []);
    for (const length of [23, 15, 5, 3, 2, 0]) {
      const rows = createRows(length);
      table.rows = rows;
      expect(await paginate(api.list)).toEqual(rows);
      expect(await paginate(api.list, {}, { max: 7 })).toEqual(rows.slice(0, 7));
    }
    table.rows = createRows(23);
    const matchingRows = table.rows.filter(({ kind }) => kind === "b");
    expect(await paginate(api.list, { kind: "b" })).toEqual(matchingRows);
    expect(await paginate(api.request, { path: "/items?kind=b" })).toEqual(matchingRows);
    expect(notes).toEqual([]);
  });
});

describe("paginate", () => {
  const rows = createRows(23);
  const startOffsetApi = (serve) =>
    startListApi([{ offset: INTEGER_SCHEMA }, createObjectSchema({ items: LIST }), serve], createRows(23));

  it("starts at the provided page, with the default page size", async () => {
    const { api, paginate } = await startListApi(FRAMEWORKS["Laravel, whose links drop the query"], rows);
    expect(await paginate(api.list, { page: 3 })).toEqual(rows.slice(6));
  });

  it("requests at least the default page size", async () => {
    const size = { ...INTEGER_SCHEMA, default: 25, minimum: 20, maximum: 100 };
    const { api, paginate, getLastRequest } = await startListApi(
      [{ page: PAGE, size }, LIST, (allRows) => allRows],
      rows,
    );
    await paginate(api.list, {}, { max: 2 });
    expect(getLastRequest().url).toBe("/items?size=25");
  });

  it("fills in a page and a size that are required", async () => {
    const parameters = ["page", "size"].map((name) =>
      createParameter("query", name, INTEGER_SCHEMA, { required: true }),
    );
    const handleRequest = ({ url }) => sliceByPage(rows, new URLSearchParams(url.split("?")[1]).get("page")).items;
    const { api, paginate, requests } = await createTestClient(
      { "list GET /items": { parameters, ...createResponses(LIST) } },
      { respond: handleRequest },
    );
    expect(await paginate(api.list)).toEqual(rows);
    expect(requests[0].url).toBe("/items?page=0&size=20");
  });

  it("sets an offset that is nested in the body", async () => {
    const requestBody = createRequestBody({
      "application/json": createObjectSchema({
        paging: createObjectSchema({ offset: INTEGER_SCHEMA, limit: INTEGER_SCHEMA }),
      }),
    });
    const handleRequest = ({ body }) => sliceByOffset(rows, JSON.parse(body).paging?.offset).items;
    const { api, paginate } = await createTestClient(
      { "search POST /search": { requestBody, ...createResponses(LIST) } },
      { respond: handleRequest },
    );
    expect(await paginate(api.search, { body: {} })).toEqual(rows);
  });

  it("returns a list shorter than max if no parameter can select a page", async () => {
    const parameters = [
      createParameter("query", "open", BOOLEAN),
      createParameter("query", "kind", { ...STRING_SCHEMA, enum: ["a"] }),
    ];
    const { api, paginate } = await createTestClient({ "list GET /items": { parameters } }, { respond: () => rows });
    expect(await paginate(api.list, {}, { max: 50 })).toEqual(rows);
    await expect(paginate(api.list, { max: 50 })).rejects.toThrow("a third argument");
  });

  it("adds nothing to a link whose token encodes the entire query", async () => {
    const serve = (_, { state }) => ({ items: [{ id: state ?? 1 }], next: state ? null : "/items?state=x" });
    const { api, paginate, getLastRequest } = await startListApi([{}, undefined, serve], []);
    await paginate(api.list, { kind: "a" });
    expect(getLastRequest().url).toBe("/items?state=x");
  });

  it("finds the next page in a list of links", async () => {
    const serve = (allRows, { from }, { url }) => {
      const { items, hasMore, end } = sliceByOffset(allRows, from);
      return {
        items,
        links: [
          { rel: "self", href: url({}) },
          { rel: hasMore ? "next" : "first", href: url({ from: end }) },
        ],
      };
    };
    const { api, paginate } = await startListApi([{}, createObjectSchema({ items: LIST, links: LIST }), serve], rows);
    expect(await paginate(api.list)).toEqual(rows);
  });

  it("repeats no item when one is added during the traversal", async () => {
    const { api, paginate } = await startOffsetApi((allRows, { offset }) => {
      const { items, total } = sliceByOffset(offset ? [{ id: 0 }, ...allRows] : allRows, offset);
      return { items, total };
    });
    expect(await paginate(api.list)).toEqual(rows);
  });

  it("throws when an item that is removed during the traversal makes it miss another", async () => {
    const { api, paginate } = await startOffsetApi((allRows, { offset }) => {
      const { items, total } = sliceByOffset(offset ? allRows.slice(1) : allRows, offset);
      return { items, total };
    });
    await expect(paginate(api.list)).rejects.toThrow("the list changed");
  });

  it("repeats no item without an id after a first response that was the entire list", async () => {
    const names = [..."abcdefgh"];
    const serve = (_, { page }) => (page ? sliceByPage(names, page).items : names);
    const { api, paginate } = await startListApi([{ page: INTEGER_SCHEMA }, LIST, serve], []);
    expect(await paginate(api.list)).toEqual(names);
  });

  it("keeps equal items that have no id", async () => {
    const { api, paginate } = await startOffsetApi((_, { offset }) => ({
      items: sliceByOffset([1, 2, 3, 3, 4], offset).items,
    }));
    expect(await paginate(api.list)).toEqual([1, 2, 3, 3, 4]);
  });

  it("ends, or throws, when the pages wrap around", async () => {
    const serve = (allRows, { page }) =>
      (sliceByPage(allRows, page).items[0] ? sliceByPage(allRows, page) : sliceByPage(allRows)).items;
    const { api, paginate, table } = await startListApi([{ page: PAGE }, LIST, serve], rows);
    expect(await paginate(api.list, {}, { max: 50 })).toEqual(rows);
    table.rows = createRows(6);
    await expect(paginate(api.list, {}, { max: 50 })).rejects.toThrow("repeated a page");
  });

  it("throws when the last id returns items that it already received", async () => {
    const serve = (allRows, { since_id = 0 }) =>
      allRows
        .filter(({ id }) => id > since_id)
        .reverse()
        .slice(0, 3);
    const { api, paginate } = await startListApi(
      [{ since_id: INTEGER_SCHEMA, limit: INTEGER_SCHEMA }, LIST, serve],
      rows,
    );
    await expect(paginate(api.list)).rejects.toThrow("repeated an item");
  });

  it("does not treat a search's lower-bound total as the end of the list", async () => {
    const { api, paginate } = await startOffsetApi((allRows, { offset = 0 }, { fail }) =>
      offset >= 6 ? fail(400) : { items: sliceByOffset(allRows, offset).items, total: { value: 6, relation: "gte" } },
    );
    await expect(paginate(api.list)).rejects.toThrow("400");
  });

  it("notes a total that exceeds the items that a cursor returned", async () => {
    const serve = (allRows) => ({ items: allRows, total: 90, next_cursor: null });
    const { api, paginate, notes } = await startListApi([{ cursor: STRING_SCHEMA }, undefined, serve], rows);
    expect(await paginate(api.list)).toEqual(rows);
    expect(notes).toEqual([expect.stringContaining("counts 90 items")]);
  });

  it("throws when a page fails before the list can have ended", async () => {
    const { api, paginate } = await startOffsetApi((allRows, { offset }, { fail }) =>
      offset ? fail(400) : { items: sliceByOffset(allRows).items },
    );
    await expect(paginate(api.list)).rejects.toThrow("400");
  });

  it.each([
    [
      "in an object of another name",
      {},
      (allRows) => ({ items: sliceByOffset(allRows).items, scroll: { ticket: "x" } }),
    ],
    [
      "nowhere, after a full page",
      { limit: { ...INTEGER_SCHEMA, default: 3 } },
      (allRows) => sliceByOffset(allRows).items,
    ],
  ])("throws when the cursor is %s", async (_, parameters, serve) => {
    const { api, paginate } = await startListApi([{ cursor: STRING_SCHEMA, ...parameters }, undefined, serve], rows);
    await expect(paginate(api.list)).rejects.toThrow("cannot determine");
  });
});
