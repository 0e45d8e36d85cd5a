import { setTimeout as delay } from "node:timers/promises";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { createTestSpec, generateTestPackage } from "../../support/generate.ts";
import { connectPackage } from "../../support/mcp.ts";
import { startMockApi } from "../../support/mock-api.ts";
import {
  createObjectSchema,
  createPaths,
  createRequestBody,
  createResponses,
  INTEGER_SCHEMA,
} from "../../support/test-client.ts";

const createQuery = (name, schema = {}) => ({ parameters: [{ name, in: "query", schema }] });
const createBody = (fields) => ({ requestBody: createRequestBody({ "application/json": createObjectSchema(fields) }) });
const SPEC = createTestSpec(
  createPaths({
    "getCookie GET /cookies": { ...createQuery("line"), ...createResponses({}) },
    "list GET /crates": {
      ...createQuery("state", { type: "string", enum: ["empty", "full"] }),
      ...createResponses({ type: "array", items: createObjectSchema({ id: INTEGER_SCHEMA }) }),
    },
    "read GET /crates/{id}": createResponses({}),
    "replace PUT /crates/{id}": createBody({ labels: {}, weight: INTEGER_SCHEMA }),
    "discard DELETE /crates/{id}": createQuery("latency"),
    "purge POST /purges": createBody({ crates: { type: "array" }, limit: INTEGER_SCHEMA }),
  }),
);

let api;
let server;
let prompts;
/** A second program, which runs while the first prompt is open. */
let concurrentCode;

async function handleRequest({ method, url }, response) {
  const { pathname, searchParams } = new URL(url, api.url);
  await delay(Number(searchParams.get("latency")));
  if (pathname === "/cookies") response.setHeader("set-cookie", `${searchParams.get("line")}; Path=/`);
  if (method !== "GET" || pathname === "/cookies") return {};
  if (pathname.startsWith("/crates/")) return { label: "fragile", weight: 3 };
  const page = Number(pathname.split("/")[2] ?? 1);
  if (page < 3) response.setHeader("link", `<${api.url}/cursors/${page + 1}>; rel="next"`);
  return [{ id: page }];
}

const listWrites = () => api.requests.filter(({ method }) => method !== "GET");

beforeAll(async () => {
  api = await startMockApi(handleRequest);
  const settings = { BASE_URL: api.url, CONFIRM: "writes" };
  server = await connectPackage(await generateTestPackage(SPEC), settings, { capabilities: { elicitation: {} } });
  server.client.setRequestHandler("elicitation/create", async ({ params }) => {
    if (prompts.push(params.message) === 1 && concurrentCode) await server.execute(concurrentCode);
    return { action: "accept", content: { approve: true } };
  });
});
beforeEach(() => {
  api.requests.length = 0;
  prompts = [];
  concurrentCode = undefined;
});
afterAll(async () => {
  await server.close();
  await api.close();
});

describe("the cookies of an approved write", () => {
  const setCookie = (line) => `await api.getCookie({ line: "${line}" });`;
  const DISCARD_TWO = "await api.discard({ id: 1 }); await api.discard({ id: 2 });";
  const listValues = (name) => listWrites().map(({ headers }) => headers.cookie?.match(`\\b${name}=([^;]*)`)?.[1]);

  test("omit one that another program adds during the prompt", async () => {
    concurrentCode = setCookie("region=west");
    await server.execute(DISCARD_TWO);
    expect(listValues("region")).toEqual([undefined, undefined]);
  });

  test.each([
    ["changes", "depot=south"],
    ["deletes", "depot=; Max-Age=0"],
  ])("keep one that another program %s during the prompt", async (_, line) => {
    concurrentCode = setCookie(line);
    await server.execute(setCookie("depot=north") + DISCARD_TWO);
    expect(listValues("depot")).toEqual(["north", "north"]);
  });

  test("are not changed by a read that the program starts after it", async () => {
    await server.execute(`${setCookie("depot=north")}
      const write = api.discard({ id: 1 }); ${setCookie("depot=south")} await write; await api.discard({ id: 2 });`);
    expect(listValues("depot")).toEqual(["north", "south"]);
  });

  test("do not replace the other program's for a later program", async () => {
    concurrentCode = setCookie("depot=south");
    await server.execute(setCookie("depot=north") + DISCARD_TWO);
    await server.execute("await api.discard({ id: 3 })");
    expect(listValues("depot")).toEqual(["north", "north", "south"]);
  });

  test.each(["sessionid", "csrftoken"])("include a %s that is rotated during the prompt", async (name) => {
    concurrentCode = setCookie(`${name}=k7Qw2Zp9Lm4Xv8Rt`);
    await server.execute(setCookie(`${name}=b3Nc6Hy1Fd5Js0Ga`) + DISCARD_TWO);
    expect(listValues(name)).toEqual(["k7Qw2Zp9Lm4Xv8Rt", "k7Qw2Zp9Lm4Xv8Rt"]);
    expect(prompts).toHaveLength(1);
  });
});

describe("a preview", () => {
  test("follows a next-page link that the run received", async () => {
    await server.evaluate(`const crates = paginate(api.list); await api.discard({ id: 9 });
      for (const { id } of await crates) await api.discard({ id }); return 0`);
    expect(prompts).toEqual([expect.stringContaining("4 writes")]);
  });

  test("accepts an undeclared field that the run read", async () => {
    await server.evaluate(`const body = await api.read({ id: 1 });
      for (const id of [1, 2]) await api.replace({ id, body }); return 0`);
    expect(prompts).toEqual([expect.stringContaining("2 writes")]);
  });
});

describe("validation", () => {
  test("a misspelled filter is rejected before the prompt", async () => {
    const reply = await server.execute("await api.purge({ body: { crate: [1, 2] } })");
    expect(JSON.stringify(reply)).toContain("crates");
    expect(prompts).toEqual([]);
    expect(listWrites()).toEqual([]);
  });

  test("the prompt has the warnings of a write and of an earlier read", async () => {
    await server.execute(`await api.list({ state: "broken" }); await api.purge({ body: { limit: "all" } })`);
    expect(prompts[0]).toMatch(/^ {2}"list: .*state.*broken/m);
    expect(prompts[0]).toMatch(/^ {2}"purge: .*limit.*all/m);
  });
});

describe("a timeout in a worker pool", () => {
  const createPool = (timeoutMs, latencies) => `const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
    const runJob = async (id) => { for (const latency of ${latencies}) await api.discard({ id, latency }); return true };
    const runWithRetry = async (id) => (await Promise.race([runJob(id), sleep(${timeoutMs})])) ?? runJob(id);
    await Promise.all([api.discard({ id: 1, latency: 1200 }), runWithRetry(2)]);
    await api.discard({ id: 3 }); return 0`;

  test.each([
    ["during", 800, "[0, 50]"],
    ["soon after", 1500, "[0, 600]"],
  ])("does not expire %s a wait for another worker's reply", async (_, timeoutMs, latencies) => {
    await server.evaluate(createPool(timeoutMs, latencies));
    expect(listWrites()).toHaveLength(4);
    expect(prompts).toHaveLength(1);
  });
});
