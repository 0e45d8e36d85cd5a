import { createObjectSchema, createParameter, createResponses, INTEGER_SCHEMA, STRING_SCHEMA } from "./test-client.ts";

const LIST = { type: "array", items: {} };
const BOOLEAN = { type: "boolean" };
const parseOffset = (value) => Number(value ?? 0);

/**
 * The pagination styles of a simulated API. `getStartIndex(query, size)` is the index of a page's first row, and
 * `buildReply(page)` is `{ body, headers }` for `{ items, end, hasMore, size, query }`. The total is sent in a header.
 */
export const PAGINATION_STYLES = {
  offset: {
    query: { offset: INTEGER_SCHEMA },
    schema: LIST,
    getStartIndex: ({ offset }) => parseOffset(offset),
    buildReply: ({ items }) => ({ body: items }),
  },
  offsetWithFlag: {
    query: { skip: INTEGER_SCHEMA },
    schema: createObjectSchema({ items: LIST, has_more: BOOLEAN }),
    getStartIndex: ({ skip }) => parseOffset(skip),
    buildReply: ({ items, hasMore }) => ({ body: { items, has_more: hasMore } }),
  },
  offsetFromOne: {
    query: { startIndex: INTEGER_SCHEMA },
    schema: createObjectSchema({ items: LIST }),
    getStartIndex: ({ startIndex = 1 }) => startIndex - 1,
    buildReply: ({ items }) => ({ body: { items } }),
  },
  offsetOfPages: {
    query: { offset: INTEGER_SCHEMA },
    schema: createObjectSchema({ items: LIST }),
    getStartIndex: ({ offset }, size) => parseOffset(offset) * size,
    buildReply: ({ items }) => ({ body: { items } }),
  },
  pageFromOne: {
    query: { page: INTEGER_SCHEMA },
    schema: LIST,
    getStartIndex: ({ page = 1 }, size) => Math.max(page - 1, 0) * size,
    buildReply: ({ items }) => ({ body: items }),
  },
  pageFromZero: {
    query: { page: INTEGER_SCHEMA },
    schema: createObjectSchema({ items: LIST }),
    getStartIndex: ({ page }, size) => parseOffset(page) * size,
    buildReply: ({ items }) => ({ body: { items } }),
  },
  nextPageNumber: {
    query: { page: { ...INTEGER_SCHEMA, default: 1 } },
    schema: createObjectSchema({ items: LIST, next_page: INTEGER_SCHEMA }),
    getStartIndex: ({ page = 1 }, size) => (page - 1) * size,
    buildReply: ({ items, hasMore, end, size }) => ({ body: { items, next_page: hasMore ? end / size + 1 : null } }),
  },
  linkHeader: {
    query: { page: INTEGER_SCHEMA },
    schema: LIST,
    getStartIndex: ({ page = 1 }, size) => (page - 1) * size,
    buildReply: ({ items, hasMore, end, size }) => ({
      body: items,
      headers: { link: hasMore ? `<?page=${end / size + 1}>; rel="next"` : '<?page=1>; rel="first"' },
    }),
  },
  url: {
    query: {},
    schema: createObjectSchema({ items: LIST, next: STRING_SCHEMA }),
    getStartIndex: ({ offset }) => parseOffset(offset),
    buildReply: ({ items, hasMore, end }) => ({ body: { items, next: hasMore ? `?offset=${end}` : null } }),
  },
  cursor: {
    query: { cursor: STRING_SCHEMA },
    schema: createObjectSchema({ items: LIST, next_cursor: STRING_SCHEMA }),
    getStartIndex: ({ cursor }) => parseOffset(cursor?.slice(1)),
    buildReply: ({ items, hasMore, end }) => ({ body: { items, next_cursor: hasMore ? `c${end}` : null } }),
  },
  lastId: {
    query: { starting_after: STRING_SCHEMA, limit: INTEGER_SCHEMA },
    schema: createObjectSchema({ data: LIST, has_more: BOOLEAN }),
    getStartIndex: ({ starting_after: id = Number.NEGATIVE_INFINITY }, _size, rows) =>
      rows.filter((row) => row.id <= id).length,
    buildReply: ({ items, hasMore }) => ({ body: { data: items, has_more: hasMore } }),
  },
};

/** An operation's fields, for a list with these query parameters and this response. */
export function createListOperation({ query, schema }) {
  const parameters = Object.entries(query).map(([name, type]) => createParameter("query", name, type));
  return { parameters, ...createResponses(schema) };
}

export function parseRequestQuery({ url }) {
  return Object.fromEntries(new URLSearchParams(url.split("?")[1]));
}

/** One page of `rows` in a style, as `{ body, headers, items, from }`. */
export function buildPageResponse(style, rows, query, size) {
  const from = style.getStartIndex(query, size, rows);
  const end = from + size;
  const items = rows.slice(from, end);
  return { headers: {}, ...style.buildReply({ items, end, hasMore: end < rows.length, size, query }), items, from };
}
