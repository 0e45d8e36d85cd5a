import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { createTempDirectory } from "../../support/directories.ts";
import {
  createObjectSchema,
  createParameter,
  createRequestBody,
  createResponses,
  createTestClient,
  INTEGER_SCHEMA,
  STRING_SCHEMA,
  startMockApiForTest,
} from "../../support/test-client.ts";

const ITEMS = Array.from({ length: 23 }, (_, id) => ({ id: id + 1 }));
const MAX_PAGE_SIZE = 5;
const LIST = { type: "array", items: createObjectSchema({ id: INTEGER_SCHEMA }) };
const BOOLEAN = { type: "boolean" };

function sliceFrom(start) {
  const offset = Number(start ?? 0);
  const end = offset + MAX_PAGE_SIZE;
  return { items: ITEMS.slice(offset, end), next: end < ITEMS.length ? end : undefined };
}
const sliceByPage = (page, first = 1) => sliceFrom((Number(page ?? first) - first) * MAX_PAGE_SIZE);
const sliceByCursor = (cursor) => {
  const { items, next } = sliceFrom(cursor && atob(cursor));
  return { items, next: next && btoa(next) };
};

/** Starts an API with one list. `serve(query, setLink, request)` returns a page's body, and may set the Link header. */
function startListApi(parameters, schema, serve, fields = {}, options = {}) {
  const declared = Object.entries(parameters).map(([name, type]) => createParameter("query", name, type));
  const handleRequest = (request, response) => {
    const query = Object.fromEntries(new URLSearchParams(request.url.split("?")[1]));
    const setLink = (url) => url && response.setHeader("link", `<${url}>; rel="next", </items>; rel="first"`);
    return serve(query, setLink, request);
  };
  return createTestClient(
    { "list GET /items": { parameters: declared, ...(schema && createResponses(schema)), ...fields } },
    { respond: handleRequest, ...options },
  );
}

const CONVENTIONS = {
  "a Link header to a path that the spec lacks (GitHub)": [
    { page: INTEGER_SCHEMA, per_page: INTEGER_SCHEMA },
    LIST,
    ({ page = 1 }, setLink, { headers }) => {
      setLink(sliceByPage(page).next && `http://${headers.host}/lists/7/items?page=${Number(page) + 1}`);
      return sliceByPage(page).items;
    },
  ],
  "a cursor that is only in the Link header (GitHub)": [
    { after: { ...STRING_SCHEMA, description: "A cursor" }, per_page: INTEGER_SCHEMA },
    LIST,
    ({ after }, setLink) => {
      setLink(sliceByCursor(after).next && `?after=${encodeURIComponent(sliceByCursor(after).next)}`);
      return sliceByCursor(after).items;
    },
  ],
  "the last id (Stripe)": [
    { starting_after: STRING_SCHEMA, limit: INTEGER_SCHEMA },
    createObjectSchema({ data: LIST, has_more: BOOLEAN, url: STRING_SCHEMA }),
    ({ starting_after: id }) => ({ data: sliceFrom(id).items, has_more: Boolean(sliceFrom(id).next), url: "/items" }),
  ],
  "a cursor named page (Stripe)": [
    { page: STRING_SCHEMA, limit: INTEGER_SCHEMA },
    createObjectSchema({ data: LIST, has_more: BOOLEAN, next_page: STRING_SCHEMA }),
    ({ page }) => ({
      data: sliceByCursor(page).items,
      has_more: Boolean(sliceByCursor(page).next),
      next_page: sliceByCursor(page).next ?? null,
    }),
  ],
  "a nested cursor that the spec does not describe (Slack)": [
    { cursor: STRING_SCHEMA, limit: INTEGER_SCHEMA },
    createObjectSchema({ ok: BOOLEAN }),
    ({ cursor }) => ({
      ok: true,
      messages: sliceByCursor(cursor).items,
      response_metadata: { next_cursor: sliceByCursor(cursor).next ?? "" },
    }),
  ],
  "a token named offset (Asana)": [
    { offset: STRING_SCHEMA, limit: INTEGER_SCHEMA },
    createObjectSchema({ data: LIST, next_page: createObjectSchema({ offset: STRING_SCHEMA, uri: STRING_SCHEMA }) }),
    ({ offset }) => {
      const { items, next } = sliceByCursor(offset);
      return { data: items, next_page: next ? { offset: next, uri: `/items?offset=${next}` } : null };
    },
  ],
  "a marker (Box)": [
    { marker: STRING_SCHEMA, limit: INTEGER_SCHEMA },
    createObjectSchema({ entries: LIST, next_marker: STRING_SCHEMA }),
    ({ marker }) => ({
      entries: sliceByCursor(marker).items,
      order: [{ by: "id" }],
      next_marker: sliceByCursor(marker).next ?? null,
    }),
  ],
  "an offset with a total (Box)": [
    { offset: INTEGER_SCHEMA, limit: INTEGER_SCHEMA },
    createObjectSchema({ entries: LIST, total_count: INTEGER_SCHEMA }),
    ({ offset }) => ({ entries: sliceFrom(offset).items, total_count: ITEMS.length }),
  ],
  "startAt and isLast (Jira)": [
    { startAt: INTEGER_SCHEMA, maxResults: INTEGER_SCHEMA },
    createObjectSchema({ values: LIST, isLast: BOOLEAN, nextPage: STRING_SCHEMA }),
    ({ startAt }, _link, { headers }) => ({
      values: sliceFrom(startAt).items,
      isLast: !sliceFrom(startAt).next,
      nextPage: sliceFrom(startAt).next && `http://${headers.host.replace("127.0.0.1", "localhost")}/gateway?startAt=0`,
    }),
  ],
  "a next URI (Twilio)": [
    { Page: INTEGER_SCHEMA, PageToken: STRING_SCHEMA, PageSize: INTEGER_SCHEMA },
    createObjectSchema({ calls: LIST, next_page_uri: STRING_SCHEMA }),
    ({ PageToken }) => {
      const { items, next } = sliceByCursor(PageToken);
      return { calls: items, page: 0, next_page_uri: next ? `/items?PageToken=${next}` : null };
    },
  ],
  "pages in an envelope (Cloudflare)": [
    { page: INTEGER_SCHEMA, per_page: INTEGER_SCHEMA },
    createObjectSchema({ errors: LIST, messages: LIST, result: LIST }),
    ({ page = 1 }) => ({
      success: true,
      errors: [],
      messages: [],
      result: sliceByPage(page).items,
      result_info: { page: Number(page), count: MAX_PAGE_SIZE, total_count: ITEMS.length },
    }),
  ],
  "metadata.continue (Kubernetes)": [
    { continue: STRING_SCHEMA, limit: INTEGER_SCHEMA },
    createObjectSchema({ items: LIST, metadata: createObjectSchema({ continue: STRING_SCHEMA }) }),
    (query) => ({
      kind: "List",
      items: sliceByCursor(query.continue).items,
      metadata: { resourceVersion: "7", continue: sliceByCursor(query.continue).next },
    }),
  ],
  "a next link that does not use the declared offset (OData)": [
    { $skip: INTEGER_SCHEMA, $top: INTEGER_SCHEMA },
    createObjectSchema({ value: LIST, "@odata.nextLink": STRING_SCHEMA }),
    ({ $skiptoken: offset }) => ({
      value: sliceFrom(offset).items,
      "@odata.nextLink": sliceFrom(offset).next && `/items?$skiptoken=${sliceFrom(offset).next}`,
    }),
  ],
  "pages from 1 with no metadata": [{ page: INTEGER_SCHEMA }, LIST, ({ page }) => sliceByPage(page).items],
  "pages from 0 with no metadata": [{ page: INTEGER_SCHEMA }, LIST, ({ page }) => sliceByPage(page, 0).items],
  "pages from 0 with their number": [
    { page: INTEGER_SCHEMA },
    createObjectSchema({ content: LIST }),
    ({ page }) => ({ content: sliceByPage(page, 0).items, totalPages: 5 }),
  ],
  "pages that stop at the last, with no metadata": [
    { page: INTEGER_SCHEMA },
    LIST,
    ({ page = 1 }) => sliceByPage(Math.min(page, 5)).items,
  ],
  "a cursor that is omitted at the end": [
    { cursor: STRING_SCHEMA },
    undefined,
    ({ cursor }) => ({ took: "1ms", users: sliceByCursor(cursor).items, nextCursor: sliceByCursor(cursor).next }),
  ],
  "an offset with no metadata": [
    { skip: INTEGER_SCHEMA, take: INTEGER_SCHEMA },
    LIST,
    ({ skip }) => sliceFrom(skip).items,
  ],
  "a list that is omitted when empty": [
    { offset: INTEGER_SCHEMA },
    createObjectSchema({ files: LIST }),
    ({ offset }) => (sliceFrom(offset).items[0] ? { files: sliceFrom(offset).items } : {}),
  ],
  "a next link and no declared scheme": [
    {},
    undefined,
    ({ at: offset }) => ({
      value: sliceFrom(offset).items,
      "@odata.nextLink": sliceFrom(offset).next && `/items?at=${sliceFrom(offset).next}`,
    }),
  ],
};

describe.each(Object.entries(CONVENTIONS))("paginate by %s", (_, convention) => {
  it("returns every item across a capped page size, or the first max", async () => {
    const { api, paginate, notes, requests } = await startListApi(...convention);
    expect(await paginate(api.list)).toEqual(ITEMS);
    expect(await paginate(api.request, { path: "/items" })).toEqual(ITEMS);
    requests.length = 0;
    expect(await paginate(api.list, {}, { max: 7 })).toEqual(ITEMS.slice(0, 7));
    expect(requests.length).toBeLessThanOrEqual(3);
    expect(notes).toEqual([]);
  });
});

describe("paginate", () => {
  const startCursorApi = (serve, options) =>
    startListApi(
      { cursor: STRING_SCHEMA },
      createObjectSchema({ items: LIST, next_cursor: STRING_SCHEMA }),
      serve,
      {},
      options,
    );

  it("keeps the other arguments, and requests the maximum page size", async () => {
    const parameters = {
      q: STRING_SCHEMA,
      page: { ...INTEGER_SCHEMA, default: 1 },
      per_page: { ...INTEGER_SCHEMA, maximum: 100 },
    };
    const { api, paginate, requests } = await startListApi(parameters, LIST, ({ page }) => (page ? [] : ITEMS));
    await paginate(api.list, { q: "a" });
    expect(requests.map(({ url }) => url)).toEqual(["/items?q=a&per_page=100", "/items?q=a&page=2&per_page=100"]);
  });

  it("sends the cursor in the body of a search", async () => {
    const requestBody = createRequestBody({
      "application/json": createObjectSchema({ q: STRING_SCHEMA, start_cursor: STRING_SCHEMA }),
    });
    const handleRequest = ({ body }) => {
      const { items, next } = sliceByCursor(JSON.parse(body).start_cursor);
      return { results: items, next_cursor: next ?? null };
    };
    const { api, paginate, getLastRequest } = await createTestClient(
      {
        "search POST /search": {
          requestBody,
          ...createResponses(createObjectSchema({ results: LIST, next_cursor: STRING_SCHEMA })),
        },
      },
      { respond: handleRequest },
    );
    expect(await paginate(api.search, { body: { q: "a" } })).toEqual(ITEMS);
    expect(JSON.parse(getLastRequest().body).q).toBe("a");
  });

  it("continues after an empty page that has a cursor", async () => {
    const { api, paginate } = await startCursorApi(({ cursor }) =>
      cursor ? { items: ITEMS } : { items: [], next_cursor: "a" },
    );
    expect(await paginate(api.list)).toEqual(ITEMS);
  });

  it("throws when the server repeats a cursor or ignores the page", async () => {
    let id = 0;
    const repeating = await startCursorApi(() => ({ items: [{ id: id++ }], next_cursor: "same" }));
    await expect(repeating.paginate(repeating.api.list)).rejects.toThrow("repeated a cursor");
    const ignoringPage = await startListApi({ page: INTEGER_SCHEMA }, LIST, () => ITEMS);
    await expect(ignoringPage.paginate(ignoringPage.api.list)).rejects.toThrow("repeated a page");
  });

  it("throws when the API withholds items that it counts", async () => {
    const { api, paginate } = await startListApi({ page: INTEGER_SCHEMA }, undefined, ({ page }) => ({
      total_count: 900,
      items: sliceByPage(page).items,
    }));
    await expect(paginate(api.list)).rejects.toThrow(
      "the API counts 900 but returns no more. Narrow the query, or pass { max: 23 }",
    );
  });

  it("throws when a first page has no cursor, though the API counts more", async () => {
    const { api, paginate } = await startCursorApi(() => ({ items: ITEMS, total: 40 }));
    await expect(paginate(api.list)).rejects.toThrow("the API counts 40");
  });

  it("throws when a later page fails, even with the status 200", async () => {
    const { api, paginate } = await startCursorApi(({ cursor }) =>
      cursor ? { ok: false, error: "ratelimited" } : { items: ITEMS, next_cursor: "a" },
    );
    await expect(paginate(api.list)).rejects.toThrow("ratelimited");
  });

  it("does not mistake another array for the declared list", async () => {
    const empty = await startCursorApi(() => ({ items: null, owner: { topics: ["a"] } }));
    expect(await empty.paginate(empty.api.list)).toEqual([]);
    const ambiguous = await startCursorApi(() => ({ reminders: [1] }));
    await expect(ambiguous.paginate(ambiguous.api.list)).rejects.toThrow("which is the list: items or reminders");
    const hidden = await startCursorApi(() => ({ filters: [1] }));
    await expect(hidden.paginate(hidden.api.list)).rejects.toThrow("contains no list");
    const bare = await startCursorApi(() => ITEMS);
    expect(await bare.paginate(bare.api.list)).toEqual(ITEMS);
  });

  it("rejects a cross-origin next link without a query", async () => {
    const other = await startMockApiForTest();
    const { api, paginate } = await startListApi({}, LIST, (_, setLink) => setLink(`${other.url}/items/2`) && ITEMS);
    await expect(paginate(api.list)).rejects.toThrow("is outside the API");
    expect(other.requests).toEqual([]);
  });

  it("follows a link that echoes the key in its query", async () => {
    const spec = { components: { securitySchemes: { key: { type: "apiKey", in: "query", name: "key" } } } };
    const serve = ({ at: offset, key }) => ({
      items: sliceFrom(offset).items,
      next: sliceFrom(offset).next ? `/items?key=${key}&at=${sliceFrom(offset).next}` : null,
    });
    const { api, paginate, getLastRequest } = await startListApi(
      {},
      undefined,
      serve,
      {},
      { spec, settings: { TOKEN: "a-key-of-some-length" } },
    );
    expect(await paginate(api.list)).toEqual(ITEMS);
    expect(getLastRequest().url).toBe("/items?at=20&key=a-key-of-some-length");
  });

  const unknownScheme = [
    { resume: STRING_SCHEMA },
    createObjectSchema({ found: LIST, gone: LIST, ticket: STRING_SCHEMA }),
    ({ resume }) => ({ found: sliceByCursor(resume).items, ticket: sliceByCursor(resume).next }),
  ];

  it("reports an unknown scheme", async () => {
    const { api, paginate } = await startListApi(...unknownScheme);
    await expect(paginate(api.list)).rejects.toThrow("cannot determine how this operation's pages follow one another");
    const unpaged = await startListApi({}, LIST, () => ITEMS);
    expect(await unpaged.paginate(unpaged.api.list)).toEqual(ITEMS);
    expect(unpaged.notes).toEqual([expect.stringContaining("no known paging scheme")]);
  });

  it("takes the scheme from an overlay", async () => {
    const overlay = join(createTempDirectory(), "overlay.json");
    const update = {
      "x-codemode-pagination": { style: "cursor", parameter: "resume", items: "found", next: "ticket" },
    };
    const actions = [{ target: "$.paths['/items'].get", update }];
    writeFileSync(overlay, JSON.stringify({ overlay: "1.0.0", info: { title: "Pages", version: "1" }, actions }));
    const { api, paginate } = await startListApi(...unknownScheme, {}, { model: { overlays: [overlay] } });
    expect(await paginate(api.list)).toEqual(ITEMS);
  });

  it("warns about an invalid declared scheme", async () => {
    const { warnings } = await startListApi(...unknownScheme, {
      "x-codemode-pagination": { style: "cursor", parameter: "resum" },
    });
    expect(warnings).toContainEqual(
      expect.objectContaining({ kind: "bad-pagination", pointer: "/paths/~1items/get/x-codemode-pagination" }),
    );
  });

  it("explains its usage for invalid arguments", async () => {
    const { api, paginate } = await startCursorApi(() => ({ items: [] }));
    await expect(paginate(await api.list())).rejects.toThrow("takes a method of api itself");
    await expect(paginate(api.list, {}, 5)).rejects.toThrow("{ max }");
  });
});

describe("a direct call", () => {
  const conventionsWithMetadata = Object.entries(CONVENTIONS).filter(([name]) => !/no metadata|omitted/.test(name));

  it.each(conventionsWithMetadata)("that gets the first page by %s has a note, once", async (_, convention) => {
    const { api, notes } = await startListApi(...convention);
    await api.list();
    await api.list();
    expect(notes).toEqual([
      expect.stringMatching(/^list returned one page: 5 items .*more exist\. paginate\(api\.list, args\)/),
    ]);
  });

  it("has no note for a single record that contains a list and a total", async () => {
    const { api, notes } = await startListApi({}, undefined, () => ({
      items: ITEMS,
      total: 999,
      next: "chapter-2",
      pages: 300,
    }));
    await api.list();
    expect(notes).toEqual([]);
  });

  it("has a note for a full page without metadata, and none for a complete list", async () => {
    const { api, notes } = await startListApi({ page: INTEGER_SCHEMA, size: INTEGER_SCHEMA }, LIST, ({ size }) =>
      ITEMS.slice(0, size),
    );
    await api.list({ size: 50 });
    expect(notes).toEqual([]);
    await api.list({ size: 3 });
    expect(notes).toEqual([expect.stringContaining("3 items and more may exist")]);
  });
});
