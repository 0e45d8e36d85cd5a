import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { $ } from "zx";
import { createTestSpec, generateTestPackage, getPackageBin, prefixSettings } from "../support/generate.ts";
import { startMockApi } from "../support/mock-api.ts";
import { createPaths, sendMockResponse } from "../support/test-client.ts";

const OPERATIONS = {
  "ship POST /parcels/{status}": {},
  "track GET /parcels/{status}": {},
  "tidy POST /depot": { summary: "Permanently removes unclaimed parcels" },
};
const catchCall = (call) => `api.${call}.catch(() => "caught")`;

let mock;
let directory;
beforeAll(async () => {
  mock = await startMockApi(({ url }, response) => sendMockResponse(response, Number(url.split("/")[2]), {}, {}));
  directory = await generateTestPackage(createTestSpec(createPaths(OPERATIONS)));
  mkdirSync(join(directory, "recipes"));
  writeFileSync(join(directory, "recipes/nightly.ts"), `export default () => ${catchCall("ship({ status: '409' })")};`);
});
afterAll(() => mock.close());

function runCli(args, settings = {}) {
  const env = { ...process.env, ...prefixSettings({ BASE_URL: mock.url, ...settings }) };
  return $({ nothrow: true, quiet: true, env })`${process.execPath} ${getPackageBin(directory)} ${args}`;
}

describe("the exit code", () => {
  test.each([
    [3, "a caught failed write", ["execute", catchCall("ship({ status: '409' })")]],
    [3, "a caught write whose outcome is unknown", ["execute", catchCall("ship({ status: '500' })")]],
    [3, "a caught write that was never sent", ["execute", catchCall("ship({})")]],
    [3, "a write that a recipe caught", ["run", "nightly"]],
    [0, "that recipe with --allow-failed-writes", ["run", "nightly", "--allow-failed-writes"]],
    [1, "an uncaught write despite the flag", ["execute", "--allow-failed-writes", "api.ship({ status: '409' })"]],
    [0, "a successful write", ["execute", "api.ship({ status: '201' })"]],
    [0, "a caught failed read", ["execute", catchCall("track({ status: '404' })")]],
    [0, "a dry run", ["execute", "--dry-run", "api.ship({ status: '409' })"]],
    [2, "--allow-failed-writes with search", ["search", "1", "--allow-failed-writes"]],
  ])("is %i for %s", async (expected, _, args) => expect((await runCli(args)).exitCode).toBe(expected));
});

test("a program that caught a failed write still prints its result", async () => {
  expect((await runCli(["run", "nightly"])).stdout).toBe("caught\n");
});

test("CONFIRM=deletes withholds a POST whose summary says that it removes", async () => {
  await runCli(["execute", "api.tidy()"], { CONFIRM: "deletes" });
  expect(mock.requests.map(({ url }) => url)).not.toContain("/depot");
});
