import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { createTestSpec, generateTestPackage } from "../../support/generate.ts";
import { connectPackage } from "../../support/mcp.ts";
import { startMockApi } from "../../support/mock-api.ts";
import {
  createObjectSchema,
  createPaths,
  createRequestBody,
  createResponses,
  INTEGER_SCHEMA,
  sendMockResponse,
} from "../../support/test-client.ts";

const BIG_ID = "1152921504606846977";
const PATHS = createPaths({
  "create POST /pages": createResponses(createObjectSchema({ id: INTEGER_SCHEMA })),
  "list GET /pages": createResponses({ type: "array" }),
  "update PATCH /pages/{id}": { requestBody: createRequestBody({ "application/json": { type: "object" } }) },
  "remove DELETE /pages/{id}": {},
});
let mock;
let server;
let prompts;

beforeAll(async () => {
  mock = await startMockApi(({ method, url }, response) => {
    if (url === "/pages/alias") return sendMockResponse(response, 307, { location: "/pages/home" });
    const text = method === "GET" ? '[{"slug":"caf\\u00e9 menu","title":"Lunch"}]' : `{"id":${BIG_ID}}`;
    return sendMockResponse(response, 200, { "content-type": "application/json" }, text);
  });
  const settings = { BASE_URL: mock.url, CONFIRM: "writes" };
  server = await connectPackage(await generateTestPackage(createTestSpec(PATHS)), settings, {
    capabilities: { elicitation: {} },
  });
  server.client.setRequestHandler("elicitation/create", ({ params }) => {
    prompts.push(params.message);
    return { action: "accept", content: { approve: true } };
  });
});
beforeEach(() => {
  prompts = [];
});
afterAll(() => Promise.all([server.close(), mock.close()]));

test("one approval covers a later write to a new record whose id exceeds 2^53", async () => {
  await server.execute("const { id } = await api.create(); await api.remove({ id })");
  expect(prompts.length).toBe(1);
  expect(mock.requests.at(-1).url).toEqual(`/pages/${BIG_ID}`);
});

test("a prompt names a record whose id is escaped in its path and in its JSON", async () => {
  await server.execute("const [page] = await api.list(); await api.remove({ id: page.slug })");
  expect(prompts).toEqual([expect.stringContaining('which has title: "Lunch"')]);
});

test("a prompt about a redirect shows the write's new target", async () => {
  await server.execute('await api.remove({ id: "alias" })');
  expect(prompts).toEqual([
    expect.stringContaining("DELETE /pages/alias"),
    expect.stringContaining("DELETE /pages/home (the API redirected"),
  ]);
});

test("a dry run is reported as possibly incomplete if the program reads a mock header", async () => {
  const code = "const { headers } = await api.create({}, { full: true }); return headers.location";
  expect((await server.callTool("execute", { code, dryRun: true })).notes).toMatch(
    /may be incomplete.*headers.location/,
  );
});

test("a dry run is reported as possibly incomplete if the program reads a header of an empty mock response", async () => {
  const code = 'const { headers } = await api.remove({ id: "a" }, { full: true }); return headers.etag';
  expect((await server.callTool("execute", { code, dryRun: true })).notes).toMatch(/may be incomplete.*headers.etag/);
});

test("a prompt shows the headers that the program adds", async () => {
  await server.execute('await api.remove({ id: "a" }, { headers: { "x-cascade": "all" } })');
  expect(prompts).toEqual([expect.stringContaining('x-cascade: "all"')]);
});

test.each([
  ["{ ids: Array.from({ length: 500 }, (_, n) => n) }", "{ids.length: 500, ids[0]: 0,"],
  ["{ members: [], filter: {} }", "{members: [], filter: {}}"],
  ['{ password: "hunter2" }', "{password: (not shown)}"],
  ['{ a: { b: { c: { d: { role: "admin" } } } } }', "{a.b.c.d: (not shown)}"],
])("a prompt does not make the body %s look smaller than it is", async (body, expected) => {
  await server.execute(`await api.update({ id: "a", body: ${body} })`);
  expect(prompts).toEqual([expect.stringContaining(expected)]);
});
