import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { text as readText } from "node:stream/consumers";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createTestSpec, generateTestPackage, prefixSettings } from "../support/generate.ts";
import { connectPackage } from "../support/mcp.ts";
import { startMockApi } from "../support/mock-api.ts";
import {
  createObjectSchema,
  createPaths,
  createRequestBody,
  createResponses,
  INTEGER_SCHEMA,
  sendMockResponse,
} from "../support/test-client.ts";

const TOKEN = "7731905528846120";
const RECORD = createResponses(createObjectSchema({ id: INTEGER_SCHEMA }));
const JSON_TYPE = { "content-type": "application/json" };
const spec = createTestSpec(
  createPaths({
    "read GET /cases/{name}": RECORD,
    "write POST /cases/{name}": { requestBody: createRequestBody({ "application/json": {} }), ...RECORD },
  }),
);

const MOCK_RESPONSES = {
  page: [200, { "content-type": "text/html" }, "<html><body>Welcome</body></html>"],
  envelope: [200, {}, { success: false, message: "No seats left" }],
  half: [200, JSON_TYPE, '{"id":'],
  largeHalf: [200, JSON_TYPE, `[${"[1],".repeat(9000)}[1]`],
  twice: [200, { ...JSON_TYPE, "content-encoding": "gzip, br" }, brotliCompressSync(gzipSync('{"id":1}'))],
  compress: [200, { ...JSON_TYPE, "content-encoding": "compress" }, "data"],
  gateway: [504],
  moved: [302, { location: "/cases/twice" }],
  queued: [202, { location: "/queue/3" }],
  drawing: [200, { "content-type": "image/svg+xml" }, `<svg>${TOKEN}</svg>`],
  number: [200, JSON_TYPE, `{"id":${TOKEN}}`],
};

let rateLimitedCount = 0;
function handleRequest({ url, body }, response) {
  const name = url.split("/")[2];
  if (MOCK_RESPONSES[name]) return sendMockResponse(response, ...MOCK_RESPONSES[name]);
  if (url === "/queue/3") return { state: "running" };
  if (name === "limited")
    return ++rateLimitedCount % 3 ? sendMockResponse(response, 429, { "retry-after": "0" }) : { id: 1 };
  if (name === "slow" || name === "endless") {
    response.writeHead(200, { "content-type": "application/x-ndjson" }).write("1\n");
    if (name === "slow") setTimeout(() => response.end("2\n"), 150);
    return;
  }
  const { seat } = JSON.parse(body);
  return seat === 2
    ? sendMockResponse(response, 422, {}, { message: "Taken" })
    : sendMockResponse(response, 201, {}, { id: seat + 100 });
}

let api;
let packageDirectory;
let settings;
beforeAll(async () => {
  [api, packageDirectory] = await Promise.all([startMockApi(handleRequest), generateTestPackage(spec)]);
  settings = { BASE_URL: api.url, TOKEN, STREAM_MS: 50 };
});
afterAll(() => api.close());

describe("responses in a program", () => {
  let server;
  beforeAll(async () => {
    server = await connectPackage(packageDirectory, settings);
  });
  afterAll(() => server.close());
  const bookSeatSource = `(seat) => api.write({ name: "seats", body: { show: "Late", seat } })`;

  test.each([
    `[1, 2, 3].map(async (seat) => { await book(seat) })`,
    `for (const seat of [1, 2, 3]) book(seat).then(() => {})`,
    `await Promise.allSettled([1, 2, 3].map(book))`,
  ])("a successful program gets a note about its failed write: %s", async (statement) => {
    const { text, notes, isError } = await server.execute(
      `async () => { const book = ${bookSeatSource}; ${statement}; return 3 }`,
    );
    expect([text, isError]).toEqual(["3", false]);
    expect(notes).toContain('Writes that failed (1 of 3):\nPOST /cases/seats {seat: 2} → 422: {"message":"Taken"}');
  });

  test("an error identifies each write, and counts those never sent", async () => {
    const { text } = await server.execute(
      `async () => Promise.all(Array.from({ length: 200 }, (_, n) => n).map(${bookSeatSource}))`,
    );
    expect(text).toMatch(/never sent \(\d+ of 200\)/);
    expect(text).toContain("POST /cases/seats {seat: 1} → 201, id 101");
  });

  test("a retried write is one write, and a gateway's error or a 302 makes its outcome unknown", async () => {
    const { text } = await server.execute(
      `async () => { for (const name of ["limited", "moved", "gateway"]) await api.write({ name }) }`,
    );
    expect(text).toMatch(
      /unknown.*\(2 of 3\):\nPOST \/cases\/moved → 302.*\nPOST \/cases\/gateway → 504\n.*made.*\(1 of 3\)/,
    );
  });

  test.each([
    ["page", "HTML page"],
    ["envelope", "No seats left"],
    ["half", "truncated"],
    ["largeHalf", "truncated"],
    ["compress", "cannot decode"],
    ["drawing", "withheld"],
  ])("a 200 without a valid result is an error: %s", async (name, message) => {
    const { text, isError } = await server.execute(`async () => api.read({ name: "${name}" })`);
    expect([isError, text]).toEqual([true, expect.stringContaining(message)]);
  });

  test("a body arrives complete, decoded and redacted", async () => {
    const values = await server.evaluate(
      `async () => Promise.all(["slow", "twice", "number"].map((name) => api.read({ name })))`,
    );
    expect(values).toEqual([[1, 2], { id: 1 }, { id: "__REDACTED_SECRET__" }]);
  });

  test("the next program can read the Location from a note", async () => {
    const { notes } = await server.execute(`async () => api.write({ name: "queued" })`);
    const [call] = /api\.request\(.*?\)/.exec(notes);
    expect(await server.evaluate(`async () => ${call}`)).toEqual({ state: "running" });
  });
});

describe("the exported client", () => {
  function runInNode(code, extraSettings) {
    const { exports } = JSON.parse(readFileSync(join(packageDirectory, "package.json"), "utf8"));
    const script = `import { api } from "${exports["./client"].default}"; ${code}`;
    const env = prefixSettings({ ...settings, ...extraSettings });
    return spawn(process.execPath, ["--input-type=module", "-e", script], { cwd: packageDirectory, env });
  }

  test("continues when the audit log's standard error is closed", async () => {
    const code = `for (let n = 0; n < 5; n++) await api.read({ name: "twice" }); console.log("done")`;
    const child = runInNode(code, { AUDIT_LOG: "stderr" });
    child.stderr.destroy();
    expect(await Promise.all([readText(child.stdout), once(child, "exit")])).toEqual(["done\n", [0, null]]);
  });

  test("warns about an incomplete stream", async () => {
    const child = runInNode(`await api.read({ name: "endless" }, { follow: true })`);
    expect(await readText(child.stderr)).toContain("The stream is incomplete");
  });
});
