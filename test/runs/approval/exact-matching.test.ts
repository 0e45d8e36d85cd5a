import { setTimeout as delay } from "node:timers/promises";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { createTestSpec, generateTestPackage } from "../../support/generate.ts";
import { connectPackage } from "../../support/mcp.ts";
import { startMockApi } from "../../support/mock-api.ts";
import { listChildProcesses } from "../../support/processes.ts";
import {
  createObjectSchema,
  createPaths,
  createRequestBody,
  createResponses,
  INTEGER_SCHEMA,
} from "../../support/test-client.ts";

const createQuery = (...names) => ({ parameters: names.map((name) => ({ name, in: "query", schema: {} })) });
const SPEC = createTestSpec(
  createPaths({
    "read GET /values/{key}": createResponses({}),
    "selectDepot GET /depots/{name}": createResponses({}),
    "ship POST /parcels": {
      ...createQuery("at", "latency"),
      requestBody: createRequestBody({ "application/json": { type: "object" } }),
      ...createResponses(createObjectSchema({ id: INTEGER_SCHEMA, isLate: { type: "boolean" } })),
    },
    "discard DELETE /parcels/{id}": { responses: { 204: { description: "" } } },
  }),
);
const SLEEP = "const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));";

let api;
let server;
/** `values` maps a key to the responses of its successive reads, the last of which repeats. */
let state;

async function handleRequest({ method, url }, response) {
  const { pathname, searchParams } = new URL(url, api.url);
  const [, collection, key] = pathname.split("/");
  if (collection === "values") return state.values[key].length > 1 ? state.values[key].shift() : state.values[key][0];
  if (collection === "depots") response.setHeader("set-cookie", `depot=${key}; Path=/`);
  if (listWrites().length === state.killAtWriteCount)
    for (const pid of listChildProcesses(server.pid)) process.kill(pid, "SIGKILL");
  await delay(Number(searchParams.get("latency")));
  return method === "DELETE" ? response.writeHead(204).end() : { id: ++state.lastId, isLate: true };
}

const listWrites = () => api.requests.filter(({ method }) => method !== "GET");
const listBodies = () => listWrites().map(({ body }) => JSON.parse(body));

beforeAll(async () => {
  api = await startMockApi(handleRequest);
  const settings = { BASE_URL: api.url, CONFIRM: "writes" };
  server = await connectPackage(await generateTestPackage(SPEC), settings, { capabilities: { elicitation: {} } });
  server.client.setRequestHandler("elicitation/create", ({ params }) => {
    state.prompts.push(params.message);
    return { action: "accept", content: { approve: state.prompts.length <= state.maxApprovalCount } };
  });
});
beforeEach(() => {
  api.requests.length = 0;
  state = { prompts: [], maxApprovalCount: 1, values: {}, lastId: 0 };
});
afterAll(async () => {
  await server.close();
  await api.close();
});

describe("cookies", () => {
  const selectDepot = (name) => `await api.selectDepot({ name: "${name}" });`;
  const listCookies = () => listWrites().map(({ headers }) => headers.cookie);

  test("each approved write has the cookie of the read before it", async () => {
    await server.evaluate(`${selectDepot("north")} await api.discard({ id: 1 });
      ${selectDepot("south")} await api.discard({ id: 2 }); ${selectDepot("east")} return 0`);
    expect(listCookies()).toEqual(["depot=north", "depot=south"]);
  });

  test("a dry run sends the stored cookies, and then its own", async () => {
    await server.execute(selectDepot("north"));
    await server.callTool("execute", { code: selectDepot("south") + selectDepot("east"), dryRun: true });
    expect(api.requests.slice(1).map(({ headers }) => headers.cookie)).toEqual(["depot=north", "depot=south"]);
  });

  test("a dry run's cookies do not reach a later program", async () => {
    await server.execute(selectDepot("north"));
    await server.callTool("execute", { code: selectDepot("south"), dryRun: true });
    await server.execute("await api.discard({ id: 1 })");
    expect(listCookies()).toEqual(["depot=north"]);
  });
});

describe("data that changes after the preview", () => {
  const code = `await api.ship({ body: { at: Date.now() } });
    await api.ship({ body: await api.read({ key: "next" }) }); return 0`;

  test.each([
    ["an id of 13 digits", { parcel: 1_900_000_000_005 }, { parcel: 1_900_000_000_006 }],
    ["a date", { due: "2033-04-05T06:07:08.000Z" }, { due: "2033-04-05T06:07:08.001Z" }],
    ["a time in seconds", { expires_at: 1_900_000_000 }, { expires_at: 1_900_000_001 }],
  ])("%s is not sent without a second approval", async (_, previewed, changed) => {
    state.values.next = [previewed, changed];
    await server.execute(code);
    expect(state.prompts).toHaveLength(2);
    expect(listWrites()).toHaveLength(1);
  });

  test("a second approval covers the changed write", async () => {
    Object.assign(state, { maxApprovalCount: 2, values: { next: [{ parcel: 1 }, { parcel: 2 }] } });
    const { notes } = await server.execute(code);
    expect(listBodies()[1]).toEqual({ parcel: 2 });
    expect(notes).toBeFalsy();
  });
});

describe("approved writes that were not made", () => {
  const code = `await api.discard({ id: 1 });
    for (const id of await api.read({ key: "ids" })) await api.discard({ id }); return 0`;

  test("are listed in the reply", async () => {
    state.values.ids = [[2, 3, 4], [3]];
    expect((await server.execute(code)).notes.split("\n")).toEqual([
      "Note: 2 approved writes were not made, because the program ran differently from its preview:",
      "DELETE /parcels/2",
      "DELETE /parcels/4",
    ]);
  });

  test("include those of an earlier approval that a later one does not cover", async () => {
    Object.assign(state, {
      maxApprovalCount: 2,
      values: {
        ids: [
          [2, 3],
          [9, 3],
        ],
      },
    });
    expect((await server.execute(code)).notes).toMatch(/^Note: 1 approved write was not made.*\nDELETE \/parcels\/2$/);
  });

  test("are listed without mock ids when the program fails", async () => {
    const { notes } = await server.execute(`const { id, isLate } = await api.ship({ body: {} });
      if (isLate) throw new Error("late"); await api.discard({ id })`);
    expect(notes).toContain("DELETE /parcels/<from an earlier write>");
  });

  test("are reported beside a result that fills the reply", async () => {
    state.values.ids = [[2], []];
    const { notes } = await server.execute(code.replace("return 0", "return 'x'.repeat(1e6)"));
    expect(notes).toContain("1 approved write was not made");
  });
});

describe("one approval covers", () => {
  const createPool = (job) => `const queue = Array.from({ length: 18 }, (_, n) => n);
    await Promise.all([1, 2, 3].map(async () => { while (queue.length > 0) { const n = queue.shift(); ${job} } }));`;
  const shipWithKey = (latency) =>
    `api.ship({ latency: ${latency}, body: { n, key: crypto.randomUUID(), r: Math.random(), at: Date.now() } })`;

  test.each([
    [
      "a time in any format and position",
      `for (let n = 0; n < 6; n++) await api.ship(
        { at: Date.now(), latency: 5, body: { hex: Date.now().toString(16), days: Date.now() / 864e5 } },
        { headers: { "x-sent": new Date().toISOString() } });`,
      6,
    ],
    [
      "a time that is read while the first write is blocked",
      `const first = api.ship({ body: {} }); const at = Date.now(); await first; await api.ship({ at, body: {} });`,
      2,
    ],
    [
      "workers whose replies arrive in another order",
      createPool(`await ${shipWithKey("(n % 4) * 15")}; await ${shipWithKey("(n % 3) * 10")};`),
      36,
    ],
    [
      "workers that sleep, and use the ids of their writes",
      createPool(`const { id } = await ${shipWithKey("(n % 4) * 15")}; await sleep(Math.random() * 30);
        await api.ship({ at: Date.now(), body: { id, key: Math.random() } });`),
      36,
    ],
    [
      "workers that read between their writes",
      createPool(`await api.selectDepot({ name: n }); await ${shipWithKey("(n % 4) * 15")}; await ${shipWithKey(0)};`),
      36,
    ],
    [
      "workers with timeouts that are never cleared",
      createPool(
        `for (const latency of [(n % 4) * 15, 0]) await Promise.race([${shipWithKey("latency")}, sleep(5000)]);`,
      ),
      36,
    ],
    [
      "writes that are staggered over time",
      `await Promise.all([1, 2, 3, 4].map(async (n) => { await sleep(n * 20); await ${shipWithKey(50)}; }));`,
      4,
    ],
  ])("%s", async (_, code, writeCount) => {
    await server.evaluate(`${SLEEP} ${code} return 0`);
    expect(state.prompts).toHaveLength(1);
    expect(listWrites()).toHaveLength(writeCount);
  });

  test.runIf(process.platform === "linux")("workers whose sandbox is killed partway", async () => {
    state.killAtWriteCount = 11;
    await server.evaluate(`${createPool(`await ${shipWithKey("(n % 4) * 15")}; await ${shipWithKey(0)};`)} return 0`);
    expect(state.prompts).toHaveLength(1);
    expect(listWrites()).toHaveLength(36);
  });
});

describe("after an approval", () => {
  test("the clock includes a sleep that the preview skipped", async () => {
    await server.evaluate(
      `${SLEEP} for (const n of [1, 2]) { await api.ship({ body: { at: Date.now() } }); await sleep(200) } return 0`,
    );
    const [first, second] = listBodies();
    expect(second.at - first.at).toBeGreaterThanOrEqual(199);
  });

  test("the time that a replay takes does not count toward a deadline", async () => {
    const { isLate } = await server.evaluate(`${SLEEP}
      for (const end = Date.now() + 1500; Date.now() < end; ) JSON.parse(JSON.stringify(Array(1e5).fill(0)));
      let isLate = false;
      const deadline = setTimeout(() => { isLate = true }, 1000);
      for (const n of [1, 2, 3]) await api.ship({ at: Date.now(), body: { isLate } });
      clearTimeout(deadline);
      return { isLate }`);
    expect(isLate).toBe(false);
  });

  test("the clock is live after the last approved write", async () => {
    const elapsedMs = await server.evaluate(
      "const start = Date.now(); await api.ship({ latency: 700, body: {} }); return Date.now() - start",
    );
    expect(elapsedMs).toBeGreaterThanOrEqual(690);
  });

  test.each([
    ["a call", "api.ship({ latency: 1200, body: {} })"],
    ["several calls", "api.ship({ body: {} }).then(() => api.ship({ latency: 1200, body: {} }))"],
  ])("a timeout around %s still expires", async (_, job) => {
    const winner = await server.evaluate(`${SLEEP}
      const winner = await Promise.race([${job}, sleep(600).then(() => "timeout")]);
      await api.discard({ id: 1 }); return [winner]`);
    expect(winner).toEqual(["timeout"]);
  });
});
