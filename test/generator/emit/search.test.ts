import { expect, test } from "vitest";
import { Catalog } from "../../../templates/runtime/core/catalog/catalog.ts";
import { createFind } from "../../../templates/runtime/core/search/find.ts";
import { SEARCH_INDEX_FILE } from "../../../templates/runtime/core/search/format.ts";
import { createRequestBody, createResponses, createSpecFromRows, SHOP } from "../../core/search/shop.ts";
import { buildSearchableCatalog } from "../../support/search.ts";

async function readIndexLines(spec) {
  return (await buildSearchableCatalog(spec)).read(SEARCH_INDEX_FILE).toString().split("\n");
}

test("changing, adding or removing an operation touches only its own line", async () => {
  const before = await readIndexLines(createSpecFromRows(SHOP));
  const countChangedLines = async (rows) => {
    const after = await readIndexLines(createSpecFromRows(rows));
    return [
      before.filter((line) => !after.includes(line)).length,
      after.filter((line) => !before.includes(line)).length,
    ];
  };
  expect(await countChangedLines([["GET /account", "account/get", "Get my own tickets"], ...SHOP.slice(1)])).toEqual([
    1, 1,
  ]);
  expect(await countChangedLines([["GET /agents", "agents/list", "List the users on tickets"], ...SHOP])).toEqual([
    0, 1,
  ]);
  expect(await countChangedLines(SHOP.slice(1))).toEqual([1, 0]);
});

test("the index does not depend on the spec's order", async () => {
  expect(await readIndexLines(createSpecFromRows(SHOP.toReversed()))).toEqual(
    await readIndexLines(createSpecFromRows(SHOP)),
  );
});

test("a line stays short and unbroken for any spec text", async () => {
  const words = Array.from({ length: 5000 }, (_, n) => `w${n}`);
  const node = { $ref: "#/components/schemas/Node" };
  const fields = Object.fromEntries(words.map((word) => [word, node]));
  const more = { description: words.join("\t\n"), ...createRequestBody(fields), ...createResponses(node) };
  const spec = createSpecFromRows([["GET /trees", "trees/get", "Get\ta tree", more]]);
  const schemas = { Node: { type: "object", properties: { left: node, right: node } } };
  const [line, ...rest] = await readIndexLines({ ...spec, components: { schemas } });
  expect(rest).toEqual([""]);
  expect(line.length).toBeLessThan(1000);
});

test("an index checked out with CRLF returns the same hits", async () => {
  const catalog = await buildSearchableCatalog(createSpecFromRows(SHOP));
  const windows = new Catalog((file) => Buffer.from(catalog.read(file).toString().replaceAll("\n", "\r\n")));
  expect(createFind(windows)("vouchers of Ada")).toEqual(createFind(catalog)("vouchers of Ada"));
});
