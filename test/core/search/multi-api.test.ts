import { beforeAll, expect, test } from "vitest";
import { Catalog } from "../../../templates/runtime/core/catalog/catalog.ts";
import { createMultiApiView } from "../../../templates/runtime/core/catalog/package-catalog.ts";
import { createFind } from "../../../templates/runtime/core/search/find.ts";
import { SEARCH_INDEX_FILE } from "../../../templates/runtime/core/search/format.ts";
import { createTestSpec } from "../../support/generate.ts";
import { buildSearchableCatalog } from "../../support/search.ts";
import { createSpecFromRows, SHOP } from "./shop.ts";

/** Returns a spec with a list and a create operation for each of `resources`. */
function createResourceSpec(title, resources) {
  const paths = resources.map((resource) => [
    `/${resource.replaceAll(" ", "-")}s`,
    { get: { summary: `List ${resource}s` }, post: { summary: `Create a ${resource}` } },
  ]);
  return createTestSpec(Object.fromEntries(paths), { info: { title, version: "1" } });
}

const CHILD_RESOURCES = "label rule template export filter field alert draft link vote tag view".split(" ");
const PARENT_RESOURCES = "ticket team project board sprint release wiki runner".split(" ");
const ALL_RESOURCES = PARENT_RESOURCES.flatMap((parent) => [
  parent,
  ...CHILD_RESOURCES.map((child) => `${parent} ${child}`),
]);
const SPECS = {
  forge: createResourceSpec("The Big Works REST API v3", [...ALL_RESOURCES, "desk booking"]),
  desk: createResourceSpec("Support", ["ticket", "agent"]),
  pets: createResourceSpec("Shelter", ["pet", "keeper"]),
};

const apis = new Map();
beforeAll(async () => {
  for (const [api, spec] of Object.entries(SPECS)) apis.set(api, await buildSearchableCatalog(spec));
});

function findHits(query, catalogs = apis) {
  const find = createFind(createMultiApiView(() => Buffer.alloc(0), catalogs));
  return find(query).map(({ name, method, path }) => `${name.split(".")[0]} ${method} ${path}`);
}

test("the partial matches of a large API do not displace a small API, or vice versa", () => {
  expect(findHits("open a new ticket").slice(0, 2).sort()).toEqual(["desk POST /tickets", "forge POST /tickets"]);
  expect(findHits("add a ticket label")[0]).toBe("forge POST /ticket-labels");
});

test.each([
  ["list tickets in Forge", "forge"],
  ["forge: list tickets", "forge"],
  ["list Big Works tickets", "forge"],
  ["list tickets with the support API", "desk"],
  ["GET /tickets in forge", "forge"],
])("%j is restricted to %s", (query, api) => {
  const hits = findHits(query);
  expect(hits[0]).toBe(`${api} GET /tickets`);
  expect(hits.filter((hit) => !hit.startsWith(api))).toEqual([]);
});

test("an API name in quotes or in an email address does not restrict the search", () => {
  for (const query of ['create an agent called "forge"', "create an agent for ada@forge.example"]) {
    expect(findHits(query)[0]).toBe("desk POST /agents");
  }
});

test("an API name that is also an ordinary word still matches the operations that contain it", () => {
  expect(findHits("list pets")[0]).toBe("pets GET /pets");
  expect(findHits("list desk bookings").slice(0, 5)).toContain("forge GET /desk-bookings");
});

test("a restricted query loads no other API's index", () => {
  const loadedApis = [];
  const instrumented = [...apis].map(([api, catalog]) => {
    const readFile = (file) => {
      if (file === SEARCH_INDEX_FILE) loadedApis.push(api);
      return catalog.read(file);
    };
    return [api, new Catalog(readFile)];
  });
  findHits("list keepers in shelter", new Map(instrumented));
  expect(loadedApis).toEqual(["pets"]);
});

test("the hits include the id provider of the top hit", async () => {
  const catalogs = new Map([...apis, ["shop", await buildSearchableCatalog(createSpecFromRows(SHOP))]]);
  expect(findHits("vouchers", catalogs).at(-1)).toBe("shop GET /customers");
  expect(findHits("list vouchers", catalogs)).toContain("shop GET /customers");
});

test("a query that mentions two APIs starts with a hit from each", () => {
  const topHits = findHits("list the ticket labels in forge and the keepers in shelter").slice(0, 2);
  expect(topHits.sort()).toEqual(["forge GET /ticket-labels", "pets GET /keepers"]);
});
