import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { beforeAll, expect, test } from "vitest";
import { formatCallSignature } from "../../../templates/runtime/core/types/client.ts";
import { describeNames } from "../../../templates/runtime/core/types/describe/describe.ts";
import {
  createJsonOperation,
  createObjectSchemaWithRequired,
  createSchemaRef,
  typeCheckDeclarations,
} from "../../support/declarations.ts";
import { createTempDirectory } from "../../support/directories.ts";
import { buildTestCatalog } from "../../support/gateway.ts";
import { createTestSpec, generateTestPackage } from "../../support/generate.ts";
import { connectPackage } from "../../support/mcp.ts";

const string = { type: "string" };
const createArray = (count, createItem) => Array.from({ length: count }, (_, index) => createItem(index));
const createProperties = (count, prefix, schema = string) =>
  Object.fromEntries(createArray(count, (index) => [`${prefix}${index}`, schema]));
const createQueryParameter = (name, description, schema = string) => ({ name, in: "query", description, schema });

const shopSpec = createTestSpec(
  {
    "/orders": {
      get: createJsonOperation(
        "orders/list",
        createObjectSchemaWithRequired({
          data: { type: "array", items: createSchemaRef("Order") },
          next_cursor: string,
        }),
        undefined,
        {
          tags: ["orders"],
          summary: "List orders",
          parameters: [
            createQueryParameter("cursor"),
            createQueryParameter("since", "Must be a Unix time in **seconds**. See [the guide](https://example.com)."),
            createQueryParameter("status", "The status of the orders.", { enum: ["open", "paid"], default: "open" }),
          ],
        },
      ),
      post: createJsonOperation("orders/create", createSchemaRef("Order"), createSchemaRef("Order"), {
        tags: ["orders"],
        summary: "Place an order",
      }),
    },
    "/customers": {
      get: createJsonOperation("customers/list", createSchemaRef("Customer"), undefined, {
        tags: ["customers"],
        deprecated: true,
      }),
    },
  },
  {
    components: {
      schemas: {
        Order: createObjectSchemaWithRequired(
          { id: { ...string, readOnly: true }, sku: string, buyer: { ...createSchemaRef("Customer"), readOnly: true } },
          ["sku"],
        ),
        Customer: createObjectSchemaWithRequired({ email: string, ...createProperties(120, "trait") }),
      },
    },
  },
);

/** Exceeds every budget: fields, enum values, branches, depth and methods. */
const hugeSpec = createTestSpec(
  {
    "/huge": {
      post: createJsonOperation(
        "huge/send",
        createSchemaRef("Wide"),
        createObjectSchemaWithRequired(
          {
            ...createProperties(500, "option"),
            zone: { enum: createArray(1500, (index) => `zone${index}`) },
            "a.b#1": {
              type: "array",
              nullable: true,
              items: createObjectSchemaWithRequired({
                inner: createObjectSchemaWithRequired(createProperties(600, "deep")),
              }),
            },
            variant: {
              oneOf: createArray(60, (index) =>
                createObjectSchemaWithRequired(createProperties(12, `variant${index}x`)),
              ),
            },
            key: string,
          },
          ["key"],
        ),
        { tags: ["huge"], parameters: createArray(300, (index) => createQueryParameter(`filter${index}`)) },
      ),
    },
    ...Object.fromEntries(
      createArray(700, (index) => [
        `/many${index}`,
        { get: createJsonOperation(`many/method${index}`, string, undefined, { tags: ["many"] }) },
      ]),
    ),
  },
  {
    components: {
      schemas: {
        Wide: createObjectSchemaWithRequired({ ...createProperties(900, "column"), self: createSchemaRef("Wide") }),
      },
    },
  },
);

let smallCatalog;
let largeCatalog;
beforeAll(async () => {
  smallCatalog = (await buildTestCatalog(shopSpec)).catalog;
  largeCatalog = (await buildTestCatalog(hugeSpec)).catalog;
});

/** Returns the description of `rootName`, and of each name that those descriptions reference. */
function describeTransitively(catalog, rootName) {
  const names = new Set([rootName]);
  const descriptions = [];
  for (const name of names) {
    descriptions.push(describeNames(catalog, [name]));
    for (const [, quoted] of descriptions.at(-1).matchAll(/[Dd]escribe[<(]("[^"]*")/g)) names.add(JSON.parse(quoted));
  }
  return descriptions;
}

test("prints the arguments with their informative documentation, and the result's fields", () => {
  expect(describeNames(smallCatalog, ["orders.list"])).toBe(`declare const api: {
orders: {
// List orders. GET /orders. Paginates: paginate gives all items of .data
list(args?: { cursor?: string;
since?: string; // Must be a Unix time in seconds
status?: "open" | "paid"; // Default: "open"
}): Promise<{ data?: Order[]; next_cursor?: string }>;
};
};
type Order = { id?: string; sku: string; buyer?: Describe<"Customer"> };
type Describe<Name> = unknown; // call describe(Name)
export {};`);
});

test("marks writes and deprecated operations, and prints a separate request type", () => {
  const text = describeNames(smallCatalog, ["orders.create", "customers.list"]);
  expect(text).toContain(
    "// Place an order. POST /orders. Writes\ncreate(args: { body: OrderInput }): Promise<Order>;",
  );
  expect(text).toContain("type OrderInput = { sku: string };");
  expect(text).toContain("// GET /customers @deprecated");
  expect(describeNames(smallCatalog, ["Order"])).toContain("A request takes OrderInput");
});

test.each([
  [{ name: "orders.list" }],
  [[{ name: "orders.list" }, "orders.list"]],
  ["api.orders.list"],
  ["get /orders"],
  ["orders/list"],
])("accepts an operation as %j", (target) =>
  expect(describeNames(smallCatalog, [target])).toBe(describeNames(smallCatalog, ["orders.list"])),
);

test("accepts a group, a type and a field, and lists the groups without arguments", () => {
  expect(describeNames(smallCatalog, ["orders"])).toMatch(/create\(args.*list\(args/s);
  expect(describeNames(smallCatalog, ["Customer"])).toContain("type Customer = { email?: string;");
  expect(describeNames(smallCatalog, ["orders.list.args.since"])).toContain("Unix time in seconds. See the guide");
  expect(describeNames(smallCatalog, ["Order.buyer.email"])).toContain("= string;");
  expect(describeNames(smallCatalog, [])).toContain("customers 1, orders 2");
});

test("suggests the closest names for an unknown name, and still describes the known ones", () => {
  const text = describeNames(smallCatalog, ["orders.lst", "Custmer", "__proto__", "orders.create"]);
  expect(text).toContain('Nothing is named "orders.lst". Nearest: orders.list,');
  expect(text).toContain('Nothing is named "Custmer". Nearest: Customer,');
  expect(text).toContain('Nothing is named "__proto__"');
  expect(text).toContain("create(args");
});

test("rejects an argument that is neither a name nor a hit", () => {
  expect(() => describeNames(smallCatalog, [null])).toThrow("did find give no hit?");
  expect(() => describeNames(smallCatalog, [{ query: "orders" }])).toThrow(
    "names of operations, groups and types, or hits from find",
  );
});

test("limits an operation's description to 2,000 tokens, and everything omitted is reachable", async () => {
  const descriptions = describeTransitively(largeCatalog, "huge.send");
  expect(descriptions[0]).toContain("body: ");
  expect(Math.max(...descriptions.map((description) => countTokens(description)))).toBeLessThanOrEqual(2000);
  const words = new Set(descriptions.join().match(/\w+/g));
  const expected = new Set(JSON.stringify(hugeSpec).match(/\b(option|zone|deep|variant\d+x|filter|column)\d+\b/g));
  expect([...expected].filter((word) => !words.has(word))).toEqual([]);
  expect(await typeCheckDeclarations(descriptions)).toBe("");
});

test("splits a huge group or a long list of names into pages that each fit in a result", async () => {
  const pages = describeTransitively(largeCatalog, "many").filter((description) => description.includes("method"));
  expect(new Set(pages.join().match(/^method\d+\(/gm)).size).toBe(700);
  const combined = describeNames(largeCatalog, [largeCatalog.getRoutes().keys(), "Wide"]);
  expect(combined).toMatch(/Left out; describe them in another call: "many\.method\d+", .* and \d+ more/);
  for (const description of [...pages, combined]) expect(description.length).toBeLessThan(24_000);
  expect(await typeCheckDeclarations([...pages.slice(0, 5), combined])).toBe("");
});

test.each([
  ["Chinese", "必须是有效的订单编号，否则请求将被拒绝并返回错误信息。"],
  ["Finnish", "Käyttäjätunnuksen vanhenemisajankohta ilmoitetaan sekunteina järjestelmänvalvojalle."],
  ["Amharic", "ትክክለኛ የትዕዛዝ ቁጥር መሆን አለበት ካልሆነ ጥያቄው ውድቅ ይደረጋል።"],
  ["codes", "XQZ-7741 KJWP/93 zzkq 0x9fe3 Qm9vbGVhbg== 🙂🦊 VRTX_99 pqrs"],
])("stays within 2,000 tokens when the documentation is in %s", async (_, sentence) => {
  const parameters = createArray(120, (index) => createQueryParameter(`p${index}`, `${index} ${sentence}`));
  const { catalog } = await buildTestCatalog(
    createTestSpec({ "/it": { get: createJsonOperation("read", string, undefined, { parameters }) } }),
  );
  const text = describeNames(catalog, ["read"]);
  expect(text).toContain(sentence.slice(0, 8));
  expect(countTokens(text)).toBeLessThanOrEqual(2000);
});

test("formats a short signature for errors, required arguments first", () => {
  expect(formatCallSignature(smallCatalog, "orders.create")).toBe(
    "api.orders.create({ body: OrderInput }) where OrderInput = { sku: string }",
  );
  expect(formatCallSignature(smallCatalog, "customers.list")).toBe("api.customers.list()");
  expect(formatCallSignature(largeCatalog, "huge.send")).toMatch(/^api\.huge\.send\(\{ body: .{100,600}$/);
});

test("a docs section and an operation together form valid TypeScript", async () => {
  const docs = createTempDirectory();
  writeFileSync(join(docs, "refunds.md"), "# Refunds\n\nA refund takes */ five days.\n");
  const server = await connectPackage(await generateTestPackage(shopSpec, ["--docs", docs]));
  const { text } = await server.search('async () => describe(find("refund")[0], "orders.create")');
  await server.close();
  expect(text).toMatch(/A refund takes .* five days.*create\(args/s);
  expect(await typeCheckDeclarations([text])).toBe("");
});

test("prints the example of an undocumented argument", async () => {
  const body = createObjectSchemaWithRequired({
    color: { ...string, example: "#00aabb" },
    units: { type: "array", items: string, example: ["code", "wiki"] },
    state: { ...string, enum: ["open"], example: "open" },
  });
  const text = describeNames(
    (await buildTestCatalog(createTestSpec({ "/labels": { post: createJsonOperation("add", string, body) } }))).catalog,
    ["add"],
  );
  expect(text.match(/Example: .*/g)).toEqual(['Example: "#00aabb"', 'Example: ["code","wiki"]']);
});

async function describeOperation(operation) {
  return describeNames((await buildTestCatalog(createTestSpec({ "/it": { post: operation } }))).catalog, [
    operation.operationId,
  ]);
}

test("prints the own or inherited example of a map or a free-form field, even with a description", async () => {
  const body = createObjectSchemaWithRequired(
    {
      limits: { additionalProperties: { type: "integer" }, description: "Must be positive.", example: { cpu: 2 } },
      filter: { type: "object" },
      name: { ...string, description: "Must be unique.", example: "a" },
    },
    [],
    { example: { filter: { size: { over: 3 } } } },
  );
  const text = await describeOperation(createJsonOperation("add", string, body));
  expect(text.match(/Example: .*/g)).toEqual(['Example: {"cpu":2}', 'Example: {"size":{"over":3}}']);
});

test("a large result type stays collapsed until it is requested", () => {
  expect(describeNames(smallCatalog, ["customers.list"])).toContain('Promise<Describe<"Customer">>');
  expect(describeNames(smallCatalog, ["Customer"])).toContain("trait119");
});

test("documents a result's Location header", async () => {
  const responses = { 202: { description: "", headers: { Location: { schema: string } } } };
  expect(await describeOperation({ operationId: "start", responses })).toContain("{ full: true }, headers.location");
  expect(await describeOperation(createJsonOperation("start", string))).not.toContain("location");
});

test.each([
  ["a string, which may be parsed", createObjectSchemaWithRequired({ data: string }), "data: unknown"],
  ["not declared", createObjectSchemaWithRequired({ price: string }), "data: unknown"],
  [
    "an object",
    createObjectSchemaWithRequired({ data: createObjectSchemaWithRequired({ price: string }) }),
    "data?: { price?: string }",
  ],
])("the type of an event agrees with its value where its data is %s", async (_, items, expected) => {
  const responses = {
    200: { description: "", content: { "text/event-stream": { schema: { type: "array", items } } } },
  };
  expect(await describeOperation({ operationId: "watch", responses })).toContain(expected);
});
