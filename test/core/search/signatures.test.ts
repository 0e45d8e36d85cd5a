import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { createFind } from "../../../templates/runtime/core/search/find.ts";
import { createJsonOperation, createObjectSchemaWithRequired, createSchemaRef } from "../../support/declarations.ts";
import { createTestSpec } from "../../support/generate.ts";
import { buildSearchableCatalog } from "../../support/search.ts";

const string = { type: "string" };
const createProperties = (count, prefix) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [prefix + index, string]));
const createPathParameter = (name, schema = string) => ({ name, in: "path", required: true, schema });

async function createFindForPaths(paths, schemas = {}) {
  return createFind(await buildSearchableCatalog(createTestSpec(paths, { components: { schemas } })));
}

test("a signature has the required arguments, the optional ones that match the query, and the result", async () => {
  const change = createObjectSchemaWithRequired({
    ...createProperties(20, "trait"),
    state: { enum: ["open", "closed"] },
  });
  const parameters = [createPathParameter("desk"), createPathParameter("number", { type: "integer" })];
  const find = await createFindForPaths(
    {
      "/{desk}/tickets/{number}": {
        patch: createJsonOperation("updateTicket", createSchemaRef("Ticket"), createSchemaRef("Change"), {
          parameters,
        }),
      },
    },
    { Ticket: createObjectSchemaWithRequired(createProperties(20, "column")), Change: change },
  );
  expect(find("close a ticket")[0].signature).toBe(
    "({ desk, number: number, body: { trait0?, trait1?, trait2?, trait3?, trait4?, state?: 'open'|'closed', … } }): Ticket",
  );
});

test("a signature includes the path to a page's items", async () => {
  const page = createObjectSchemaWithRequired({
    next_cursor: string,
    data: { type: "array", items: createSchemaRef("Ticket") },
  });
  const parameters = [{ name: "cursor", in: "query", schema: string }];
  const find = await createFindForPaths(
    { "/tickets": { get: createJsonOperation("listTickets", createSchemaRef("Page"), undefined, { parameters }) } },
    { Ticket: createObjectSchemaWithRequired({ id: string }), Page: page },
  );
  expect(find("tickets")[0].signature).toBe("({ cursor? }): { data: Ticket[], … }, paginates");
});

test("a recursive required body has a short signature", async () => {
  const names = Object.keys(createProperties(300, "part"));
  const Assembly = createObjectSchemaWithRequired(
    Object.fromEntries(names.map((name) => [name, createSchemaRef("Assembly")])),
    names,
  );
  const find = await createFindForPaths(
    { "/assemblies": { post: createJsonOperation("addAssembly", string, createSchemaRef("Assembly")) } },
    { Assembly },
  );
  expect(find("add an assembly")[0].signature.length).toBeLessThan(1000);
});

test("the 500-token budget applies only if there is no limit", async () => {
  const body = createObjectSchemaWithRequired(
    createProperties(5, "crateLabel"),
    Object.keys(createProperties(5, "crateLabel")),
  );
  const summary = "Pack a crate for the depot and weigh it";
  const paths = Array.from({ length: 12 }, (_, index) => [
    `/depots/north/bays/loading/crates${index}`,
    { post: createJsonOperation(`packCrate${index}`, string, body, { summary }) },
  ]);
  const find = await createFindForPaths(Object.fromEntries(paths));
  expect(find("crate").length).toBeGreaterThanOrEqual(5);
  expect(countTokens(JSON.stringify(find("crate")))).toBeLessThan(500);
  expect(countTokens(JSON.stringify(find("crate", { limit: 8 })))).toBeGreaterThan(500);
  expect(find("crate", { limit: 12 })).toHaveLength(12);
});
