import * as fc from "fast-check";
import { expect, test } from "vitest";
import { buildModel } from "../../../generator/model/build.ts";
import { RESERVED_TYPE_NAMES } from "../../../templates/runtime/core/types/text.ts";
import { createSchemaRef } from "../../support/declarations.ts";
import { createTestSpec } from "../../support/generate.ts";
import { createOperationWithResponse, loadSpecModel } from "../../support/spec-model.ts";

/** Returns the operation name for each `[route, operationId, tag]` in `rows`. */
function getOperationNames(rows, options = {}) {
  const paths = {};
  for (const [route, operationId, tag] of rows) {
    const [method, path] = route.split(" ");
    paths[path] = { ...paths[path], [method.toLowerCase()]: { operationId, tags: tag && [tag] } };
  }
  const { operations } = buildModel({ document: createTestSpec(paths) }, options, () => {});
  const names = new Map(operations.map(({ operation: { method, path, name } }) => [`${method} ${path}`, name]));
  return rows.map(([route]) => names.get(route));
}

function getTypeNames(keys) {
  const schemas = Object.fromEntries(keys.map((key) => [key, { const: key }]));
  const createRef = (key) => createSchemaRef(encodeURIComponent(key.replaceAll("~", "~0").replaceAll("/", "~1")));
  const document = createTestSpec(
    { "/a": { get: createOperationWithResponse({ anyOf: keys.map(createRef) }) } },
    { components: { schemas } },
  );
  const names = new Map(
    [...buildModel({ document }, {}, () => {}).schemas].map(([name, schema]) => [schema.const, name]),
  );
  return keys.map((key) => names.get(key));
}

test.each([
  ["issues/list-for-repo", "issues", "issues.listForRepo"],
  ["listPets", "pets", "pets.listPets"],
  ["getUserByID", "users", "users.getUserByID"],
  ["LIST_USERS", "users", "users.listUsers"],
  ["pet_list", "pets", "pets.list"],
  ["listItems", "lists", "lists.listItems"],
  ["dns-records-export", "DNS Records", "dnsRecords.export"],
  ["radar-get-attacks", "Radar Attacks", "radarAttacks.getAttacks"],
  ["refresh", "OAuth", "oauth.refresh"],
  ["UsersController_findAll", "users", "users.findAll"],
  ["findAllUsingGET_1", "users", "users.findAll"],
  ["read_item_items__id__get", "shop", "shop.readItem"],
  ["read_item_items__id__post", "shop", "shop.readItem"],
  ["drive.files.list", "files", "files.list"],
  ["zones-0-get", "Zone", "zone.get"],
  ["sites.lists.items.DeleteFields", "sites.list", "sitesList.deleteItemFields"],
  ["users.ListMessages", "users.message", "usersMessage.listMessages"],
  ["sites.stores.sets.terms.children.ListRelations", "sites.site", "sites.listChildRelations"],
  ["créer une tâche", "Tâches", "taches.creerUneTache"],
  ["2fa", "3D", "_3D._2fa"],
])("the id %s with the tag %s is %s", (id, tag, name) => {
  expect(getOperationNames([["GET /items/{id}", id, tag]])).toEqual([name]);
});

test("ids that are missing or repeat the path are replaced by SDK-style names", () => {
  const rows = [
    ["GET /v1/customers", "GetCustomers", "customers.list"],
    ["POST /v1/customers", "PostCustomers", "customers.create"],
    ["GET /v1/customers/search", undefined, "customers.search"],
    ["GET /v1/customers/{customer}", "GetCustomersCustomer", "customers.get"],
    ["PATCH /v1/customers/{customer}", undefined, "customers.update"],
    ["PUT /v1/customers/{customer}", undefined, "customers.replace"],
    ["DELETE /v1/customers/{customer}", "delete_customers_id", "customers.delete"],
    ["GET /v1/customers/{customer}/history", undefined, "customers.listHistory"],
    ["GET /v1/customers/{customer}/history/{id}", undefined, "customers.getHistory"],
    ["POST /v1/customers/{customer}/tax_ids", undefined, "customers.createTaxId"],
    ["POST /v1/customers/{customer}/cards/{id}/verify", undefined, "customers.verifyCard"],
  ];
  expect(getOperationNames(rows.map(([route, id]) => [route, id, "customers"]))).toEqual(
    rows.map(([, , name]) => name),
  );
});

test("a handwritten id is preserved even if it matches the path", () => {
  expect(
    getOperationNames([
      ["GET /users", "getUsers"],
      ["GET /user/{id}", "getUserId"],
    ]),
  ).toEqual(["getUsers", "getUserId"]);
});

test("without tags, a small API has no groups and a larger one takes them from its paths", () => {
  const createRows = (count) =>
    Array.from({ length: count }, (_, index) => [`GET /api/v2/shop/${index ? `kind${index}` : "orders"}/{id}`]);
  expect([getOperationNames(createRows(20))[0], getOperationNames(createRows(21))[0]]).toEqual([
    "getOrder",
    "orders.get",
  ]);
});

test("a prefix that all tags share is dropped", () => {
  expect(
    getOperationNames([
      ["GET /a", "one", "Api2010Call"],
      ["GET /b", "two", "Api2010Message"],
    ]),
  ).toEqual(["call.one", "message.two"]);
});

test("reserved and colliding names become unique and safe", async () => {
  const { names, schemas, operations } = await loadSpecModel("awkward-names.yaml");
  expect(names).toEqual([
    "requestApi.constructorOperation",
    "thenApi.thenOperation",
    "users.list",
    "users.poluchit",
    "users.save",
    "users.update",
  ]);
  expect(Object.keys(schemas)).toEqual(["ErrorSchema", "Proto", "RecordSchema", "User", "UserSchema"]);
  expect(schemas.User).toEqual({ type: "number" });
  expect(Object.keys(operations["users.update"].body.contents[0].schema.properties)).toContain("__proto__");
});

test("a published name stays with its operation", () => {
  const names = { "GET /users/{id}/profile": "find", "GET /teams": "then" };
  const rows = [["GET /a", "find"], ["GET /users/{userId}/profile", "find"], ["GET /teams"]];
  expect(getOperationNames(rows, { names })).toEqual(["getA", "find", "listTeams"]);
  expect(getOperationNames([...rows.slice(1, 2), ["GET /b", "one", "find"]], { names })).toEqual([
    "find",
    "findApi.one",
  ]);
});

test("a type name includes only as much of its namespace as makes it unique", () => {
  const keys = [
    "io.acme.core.v1.Pod",
    "io.acme.core.v1.Event",
    "io.acme.audit.v1.Event",
    "checkout.session",
    "Page«User»",
  ];
  expect(getTypeNames(keys)).toEqual(["Pod", "CoreV1Event", "AuditV1Event", "CheckoutSession", "PageUser"]);
});

const EDGE_CASE_NAMES = [
  "request",
  "then",
  "toJSON",
  "constructor",
  "__proto__",
  "toString",
  "get",
  "get2",
  "Get",
  "Error",
  "Api",
  "1",
  "-",
  "a.b.c",
];
const text = fc.oneof(
  fc.constantFrom(...EDGE_CASE_NAMES),
  fc.string({ unit: "grapheme", maxLength: 6 }),
  fc.string({ maxLength: 6 }),
);
const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;

test("operations get distinct, valid names whatever their ids and their order", async () => {
  const path = fc
    .array(fc.oneof(text, fc.constant("{id}")), { maxLength: 3 })
    .map((parts) => `/${parts.join("/").replaceAll(" ", "")}`);
  const route = fc
    .tuple(fc.constantFrom("GET", "POST", "PUT"), path)
    .map((parts) => parts.join(" "))
    // A segment such as `:id` is rewritten as a parameter, which changes the route's key.
    .filter((key) => !/\/:[a-z_]/i.test(key));
  const makeOptional = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 3 });
  const operations = fc.boolean().chain((tagged) =>
    fc.uniqueArray(fc.tuple(route, makeOptional(text), tagged ? makeOptional(text) : fc.constant(undefined)), {
      selector: ([key]) => key,
      minLength: 1,
      maxLength: 30,
      size: "max",
    }),
  );
  const property = fc.property(operations, fc.array(text, { maxLength: 3 }), (rows, published) => {
    const options = { names: Object.fromEntries(published.map((name, index) => [rows[index]?.[0], name])) };
    const names = getOperationNames(rows, options);
    expect(new Set(names).size).toBe(rows.length);
    expect(getOperationNames(rows.toReversed(), options)).toEqual(names.toReversed());
    for (const name of names) {
      const parts = name.split(".");
      expect(parts.length).toBeLessThan(3);
      expect(
        parts.filter((part) => !IDENTIFIER.test(part) || part in {} || part === "then" || part === "toJSON"),
      ).toEqual([]);
      expect(parts[0]).not.toBe("request");
      if (parts.length === 2) expect(names).not.toContain(parts[0]);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 400 });
});

test("schemas get distinct, valid names whatever their keys and their order", async () => {
  const property = fc.property(fc.uniqueArray(text.filter(Boolean), { minLength: 1, maxLength: 20 }), (keys) => {
    const names = getTypeNames(keys);
    expect(new Set(names).size).toBe(keys.length);
    expect(getTypeNames(keys.toReversed())).toEqual(names.toReversed());
    expect(names.filter((name) => !name || !IDENTIFIER.test(name) || RESERVED_TYPE_NAMES.has(name))).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns: 400 });
});

test("a verb in a path is not repeated, and a collection that starts with a verb is still a resource", async () => {
  const rows = [
    ["GET /shop/GetById/{id}", "shop.getById", false],
    ["DELETE /shop/DeleteItem/{id}", "shop.deleteItem", true],
    ["GET /shop/removeUser/{id}", "shop.removeUser", true],
    ["GET /shop/restore-points", "shop.listRestorePoints", false],
    ["GET /shop/restore-points/{id}", "shop.getRestorePoint", false],
  ];
  const paths = rows.map(([route]) => [route.split(" ")[1], { [route.split(" ")[0]]: { tags: ["shop"] } }]);
  const { operations } = await loadSpecModel(createTestSpec(Object.fromEntries(paths)));
  const actual = Object.values(operations).map(({ method, path, name, writes }) => [`${method} ${path}`, name, writes]);
  expect(actual.sort()).toEqual(rows.sort());
});

test("a number that only distinguishes an id from another group's is dropped", () => {
  const rows = [
    ["GET /users", "findAll", "users"],
    ["GET /orders", "findAll_1", "orders"],
    ["GET /users/retired", "findAll_2", "users"],
  ];
  expect(getOperationNames(rows)).toEqual(["users.findAll", "orders.findAll", "users.findAllRetired"]);
});

test("a generic .NET type is named without its assembly", () => {
  const key = "My.App.Page`1[[My.App.Todo, My.App, Version=1.0.0.0, Culture=neutral, PublicKeyToken=null]]";
  expect(getTypeNames([key])).toEqual(["PageTodo"]);
});

test("the routes that share a numbered id are named for how they differ", () => {
  const rows = [
    ["GET /_scan", "scan", "finder.scan"],
    ["POST /_scan", "scan-1", "finder.scanPost"],
    ["GET /{shelf}/_scan", "scan-2", "finder.scanByShelf"],
    ["POST /{shelf}/_scan", "scan-3", "finder.scanByShelfPost"],
    ["PUT /_note/{id}", "store", "finder.store"],
    ["PUT /_note", "store-1", "finder.storeWithoutId"],
    ["GET /digest", "digest", "finder.digest"],
    ["GET /digest/256", "digest-256", "finder.digest256"],
  ];
  expect(getOperationNames(rows.map(([route, id]) => [route, id, "finder"]))).toEqual(rows.map(([, , name]) => name));
});

test.each([
  ["v1", "v1_"],
  ["api", "api_v1_"],
])("the tag %s, which only repeats the path's prefix, names no group", (tag, prefix) => {
  const rows = [
    ["GET /api/v1/parcels/", `${prefix}parcels_list`, tag],
    ["PATCH /api/v1/parcels/{id}/", `${prefix}parcels_partial_update`, tag],
    ["GET /api/v1/pickup-points/{id}/", `${prefix}pickup_points_retrieve`, tag],
  ];
  expect(getOperationNames(rows)).toEqual(["parcels.list", "parcels.partialUpdate", "pickupPoints.retrieve"]);
});
