// Tests a multi-API package through a real MCP client.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { findCompileErrors } from "../../generator/shared/compile.ts";
import { createTempDirectory } from "../support/directories.ts";
import { createTestSpec, runGenerator } from "../support/generate.ts";
import { connectPackage } from "../support/mcp.ts";
import { startMockApi } from "../support/mock-api.ts";
import { generateMultiApiPackage } from "../support/multi-api.ts";
import {
  createObjectSchema,
  createParameter,
  createPaths,
  createRequestBody,
  createResponses,
  INTEGER_SCHEMA,
  STRING_SCHEMA,
} from "../support/test-client.ts";

const createRef = (name) => ({ $ref: `#/components/schemas/${name}` });
const createListResponses = (name) => createResponses({ type: "array", items: createRef(name) });
const createOperation = (tag, summary, fields) => ({ tags: [tag], summary, ...fields });

// Both APIs have `users.list` and a type called `User`.
const BILLING = createTestSpec(
  createPaths({
    "list GET /invoices": createOperation("invoices", "List invoices", {
      parameters: [createParameter("query", "page", INTEGER_SCHEMA)],
      ...createListResponses("Invoice"),
    }),
    "users/list GET /users": createOperation("users", "List users", createListResponses("User")),
  }),
  {
    info: { title: "Acme Ledger API", version: "1" },
    components: {
      schemas: {
        Invoice: createObjectSchema({ id: INTEGER_SCHEMA, payer: createRef("User") }, { required: ["id", "payer"] }),
        User: createObjectSchema({ iban: STRING_SCHEMA }, { required: ["iban"] }),
      },
    },
  },
);
const HELPDESK = createTestSpec(
  createPaths({
    "create POST /tickets": createOperation("tickets", "Create a ticket", {
      requestBody: createRequestBody({ "application/json": createObjectSchema({ subject: STRING_SCHEMA }) }),
      ...createResponses(createObjectSchema({ reporter: createRef("User") })),
    }),
    "users/list GET /users": createOperation("users", "List users", createListResponses("User")),
  }),
  {
    info: { title: "Desk", version: "2" },
    components: { schemas: { User: createObjectSchema({ nickname: STRING_SCHEMA }, { required: ["nickname"] }) } },
  },
);
const VALID_RECIPE = `/** Chase each overdue payer. */
export default async function (): Promise<billing.User[]> {
  const invoices = await paginate(api.billing.invoices.list);
  for (const { id } of invoices) await api.helpdesk.tickets.create({ body: { subject: "Invoice " + id } });
  return invoices.map(({ payer }) => payer);
}`;
const MISTYPED_RECIPE = "export default async (): Promise<billing.User[]> => api.helpdesk.users.list();";

let packageDirectory;
let billing;
let helpdesk;

beforeAll(async () => {
  const docsDirectory = createTempDirectory();
  writeFileSync(join(docsDirectory, "guide.md"), "# Escalation\n\nPage the duty manager after an hour.\n");
  packageDirectory = await generateMultiApiPackage({ billing: BILLING, helpdesk: [HELPDESK, "--docs", docsDirectory] });
  mkdirSync(join(packageDirectory, "recipes"), { recursive: true });
  writeFileSync(join(packageDirectory, "recipes/chase.ts"), VALID_RECIPE);
  writeFileSync(join(packageDirectory, "recipes/mixedUp.ts"), MISTYPED_RECIPE);
  await runGenerator([], { cwd: packageDirectory });
  billing = await startMockApi(({ url }) => {
    const page = Number(new URL(url, billing.url).searchParams.get("page") ?? 1);
    return page <= 2 ? [{ id: page, payer: { iban: `DE${page}` } }] : [];
  });
  helpdesk = await startMockApi(() => ({ from: "helpdesk" }));
  return () => Promise.all([billing.close(), helpdesk.close()]);
});

describe("a program", () => {
  let server;
  beforeAll(async () => {
    server = await connectPackage(packageDirectory, { BILLING_BASE_URL: billing.url, HELPDESK_BASE_URL: helpdesk.url });
  });
  afterAll(() => server.close());
  const describeNames = async (...names) =>
    (await server.search(`async () => describe(...${JSON.stringify(names)})`)).text;
  const findNames = (query) => server.evaluate(`async () => find(${JSON.stringify(query)}).map((hit) => hit.name)`);

  test("a program pages through one API and sends a request to another", async () => {
    const code = `async () => [
      (await paginate(api.billing.invoices.list)).map(({ id }) => id),
      await api.helpdesk.request({ method: "GET", path: "/users" }),
      Object.keys(api),
      Object.keys(api.billing),
    ]`;
    const [ids, response, apis, members] = await server.evaluate(code);
    expect([ids, response, apis]).toEqual([[1, 2], { from: "helpdesk" }, ["billing", "helpdesk"]]);
    expect(members).toEqual(["invoices", "users", "request"]);
  });

  test.each([
    ["api.invoices.list()", "Write api.billing.invoices.list."],
    ["api.users.list()", "Write api.billing.users.list or api.helpdesk.users.list."],
    ["api.request({})", "Write api.billing.request or api.helpdesk.request."],
    ["api.billing.invoices.lst()", "Nearest: api.billing.invoices.list"],
    ["api.biling.invoices.list()", "Nearest: api.billing.invoices.list"],
    ["api.helpdesk.invoices.list()", "Another API has api.billing.invoices.list."],
  ])("%s is rejected before anything runs, with a hint", async (call, hint) => {
    const requestCount = helpdesk.requests.length;
    const { text } = await server.execute(`async () => { await api.helpdesk.users.list(); return ${call} }`);
    expect(text).toContain(hint);
    expect(helpdesk.requests).toHaveLength(requestCount);
  });

  test("each API has its own spec, whose references stay within it", async () => {
    const code = `async () => Object.values(spec).map(({ info, paths }) => {
      const { name, responses } = paths["/users"].get;
      return [info.title, name, Object.keys(responses[200].content["application/json"].schema.items.properties)];
    })`;
    expect(await server.evaluate(code)).toEqual([
      ["Acme Ledger API", "billing.users.list", ["iban"]],
      ["Desk", "helpdesk.users.list", ["nickname"]],
    ]);
    expect((await server.search("async () => spec.paths")).text).toContain("spec.billing.paths or spec.helpdesk.paths");
  });

  test("describe keeps types of the same name apart, in declarations that compile", async () => {
    const text = await describeNames("billing.users.list", "helpdesk.users.list", "billing.Invoice.payer");
    const usageCode = `
      api.billing.users.list().then(([user]) => user?.iban);
      api.helpdesk.users.list().then(([user]) => user?.nickname);`;
    expect(text).not.toContain("Nothing is named");
    expect(await findCompileErrors(new Map([["described.ts", text + usageCode]]))).toEqual([]);
  });

  test("describe lists the APIs and their groups, and returns each match of an unqualified name", async () => {
    expect(await describeNames()).toContain("// billing: Acme Ledger API, 2 methods");
    expect(await describeNames("billing")).toContain("billing.invoices 1, billing.users 1");
    for (const name of ["users.list", "GET /users", "User"])
      expect(await describeNames(name)).toMatch(/iban.*nickname/s);
  });

  test("find returns operations, docs and recipes under names that describe accepts", async () => {
    expect((await findNames("create a ticket"))[0]).toBe("helpdesk.tickets.create");
    const [section] = await findNames("escalation");
    expect(section).toBe("helpdesk.guide.md#escalation");
    expect(await describeNames(section)).toContain("duty manager");
    expect((await findNames("chase overdue payers"))[0]).toBe("recipes.chase");
    expect(await describeNames("recipes.chase")).toContain("Promise<billing.User[]>");
  });

  test("a recipe calls both APIs, and one that confuses their types does not run", async () => {
    expect(await server.evaluate("async () => recipes.chase()")).toEqual([{ iban: "DE1" }, { iban: "DE2" }]);
    expect(JSON.parse(helpdesk.requests.at(-1).body)).toEqual({ subject: "Invoice 2" });
    expect((await server.execute("async () => recipes.mixedUp()")).text).toMatch(/does not compile.*iban/s);
  });
});

test("the descriptions embed the methods of small APIs, with the types of each", async () => {
  const { tools } = JSON.parse(readFileSync(join(packageDirectory, "data/manifest.json"), "utf8")).presentation;
  const usageCode = `
    api.billing.invoices.list().then(([invoice]) => invoice?.payer.iban);
    api.helpdesk.users.list().then(([user]) => user?.nickname);
    api.helpdesk.request({ method: "GET", path: "/" });`;
  const sources = new Map([["execute.ts", tools.find(({ name }) => name === "execute").description + usageCode]]);
  expect(await findCompileErrors(sources)).toEqual([]);
});
