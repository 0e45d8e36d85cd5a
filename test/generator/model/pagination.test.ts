import { describe, expect, it } from "vitest";
import { buildTestCatalog } from "../../support/gateway.ts";
import { createTestSpec } from "../../support/generate.ts";
import {
  createObjectSchema,
  createParameter,
  createPaths,
  createResponses,
  INTEGER_SCHEMA,
  STRING_SCHEMA,
} from "../../support/test-client.ts";

const LIST = { type: "array", items: STRING_SCHEMA };
const PAGE = createResponses(createObjectSchema({ entries: LIST, next_marker: STRING_SCHEMA }));

async function detectScheme(method, query, fields) {
  const parameters = Object.entries(query).map(([name, schema]) => createParameter("query", name, schema));
  const { model } = await buildTestCatalog(
    createTestSpec(createPaths({ [`list ${method} /items`]: { parameters, ...fields } })),
  );
  return model.operations[0].operation.pagination;
}

describe("an operation's pagination scheme", () => {
  it.each([
    [
      "a marker",
      { marker: STRING_SCHEMA, offset: INTEGER_SCHEMA },
      { style: "cursor", parameter: ["marker"], next: ["next_marker"] },
    ],
    [
      "the offset, where markers must be enabled",
      { marker: STRING_SCHEMA, usemarker: { type: "boolean" }, offset: INTEGER_SCHEMA },
      { style: "offset" },
    ],
    ["an offset that is typed as text", { startAt: { ...STRING_SCHEMA, default: "0" } }, { style: "offset", first: 0 }],
    [
      "not a date",
      { start_at: { ...STRING_SCHEMA, format: "date-time" }, offset: STRING_SCHEMA },
      { parameter: ["offset"] },
    ],
    [
      "a field of page",
      { page: createObjectSchema({ number: INTEGER_SCHEMA, size: INTEGER_SCHEMA }) },
      { style: "page", parameter: ["page", "number"], size: ["page", "size"] },
    ],
    [
      "limited to the size in its description",
      {
        page: INTEGER_SCHEMA,
        per_page: { ...INTEGER_SCHEMA, description: "Per page (max 100).", default: { toString: 1 } },
      },
      { maxSize: 100 },
    ],
  ])("is %s", async (_, query, expected) => {
    expect(await detectScheme("GET", query, PAGE)).toMatchObject({ items: ["entries"], ...expected });
  });

  it("is the Link header where a cursor's description points there", async () => {
    const after = { ...STRING_SCHEMA, description: "A cursor, as given in the `Link` header." };
    expect(await detectScheme("GET", { after, per_page: INTEGER_SCHEMA }, createResponses(LIST))).toMatchObject({
      style: "link",
    });
  });

  it.each([
    ["a list with only a limit", "GET", { limit: INTEGER_SCHEMA }, createResponses(LIST)],
    ["a delete", "DELETE", { marker: STRING_SCHEMA }, PAGE],
    [
      "a write that takes a page",
      "POST",
      { page: INTEGER_SCHEMA },
      createResponses(createObjectSchema({ id: INTEGER_SCHEMA })),
    ],
    [
      "a stream",
      "GET",
      { continue: STRING_SCHEMA },
      createResponses(createObjectSchema({ type: STRING_SCHEMA }), "application/json;stream=watch"),
    ],
    ["an operation that disables it", "GET", { marker: STRING_SCHEMA }, { ...PAGE, "x-codemode-pagination": false }],
  ])("is none for %s", async (_, method, query, fields) => {
    expect(await detectScheme(method, query, fields)).toBeUndefined();
  });
});
