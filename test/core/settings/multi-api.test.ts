import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { PackageCatalog } from "../../../templates/runtime/core/catalog/package-catalog.ts";
import { Settings } from "../../../templates/runtime/core/settings/settings.ts";
import { PackageGateway } from "../../../templates/runtime/gateway/package-gateway.ts";
import { assertCompatibleApis } from "../../../templates/runtime/mcp/reloader.ts";
import { readConfirmRule } from "../../../templates/runtime/runs/approval/confirm-rule.ts";
import { createTempDirectory } from "../../support/directories.ts";
import { findFreePort } from "../../support/mock-api.ts";
import { createPackageGateway, generateTwoApis, openPackageCatalog } from "../../support/multi-api.ts";
import { sendMockResponse, startMockApiForTest } from "../../support/test-client.ts";

let packageDirectory;
beforeAll(async () => {
  packageDirectory = await generateTwoApis();
});

async function startGateway(settings, handleRequest) {
  const { url, requests } = await startMockApiForTest(handleRequest);
  const gateway = createPackageGateway(packageDirectory, {
    BILLING_BASE_URL: `${url}/b`,
    DESK_BASE_URL: `${url}/d`,
    ...settings,
  });
  return { gateway, session: gateway.createSession(), requests };
}

const createAddCall = (api) => ({ name: `${api}.add`, args: { body: {} } });

test.each([
  ["TOKEN", "Rename it to TEST_MCP_BILLING_TOKEN or TEST_MCP_DESK_TOKEN."],
  ["TOKEN_FILE", "does not specify which API"],
  ["BASE_URL", "does not specify which API"],
  ["HEADERS", "does not specify which API"],
  ["HTTP_CREDENTIAL_HEADER", "does not specify which API"],
  ["HTTP_TOKEN_EXCHANGE", "does not specify which API"],
  ["DESK_TIMEOUT_MS", "Rename it to TEST_MCP_TIMEOUT_MS"],
  ["DESK_FILES", "Rename it to TEST_MCP_FILES"],
  ["DESK_READONLY", "Rename it to TEST_MCP_DESK_READ_ONLY"],
  ["BILING_READ_ONLY", "Rename it to TEST_MCP_BILLING_READ_ONLY"],
  ["READ_ONLY_DESK", "Rename it to TEST_MCP_DESK_READ_ONLY"],
  ["READONLY", "Rename it to TEST_MCP_READ_ONLY"],
  ["DESK_BASE_URL", "TEST_MCP_DESK_BASE_URL must be a URL"],
])("%s=1 is rejected at startup", (name, message) => {
  expect(() => createPackageGateway(packageDirectory, { [name]: "1" })).toThrow(message);
});

test("the settings of another package, and a hook's own, are ignored", () => {
  expect(
    createPackageGateway(packageDirectory, { V2_TOKEN: "a", TENANT: "b", HTTP_TOKEN: "c", DESK_REGION: "d" }).apis.size,
  ).toBe(2);
  const hooks = "const token = process.env.TEST_MCP_DISK_TOKEN;";
  expect(createPackageGateway(packageDirectory, { DISK_TOKEN: "a" }, { hooks }).apis.size).toBe(2);
});

test("READ_ONLY applies to one API, or to all regardless of an API's own value", async () => {
  const deskReadOnly = await startGateway({ DESK_READ_ONLY: "1" });
  expect(await deskReadOnly.session.send(createAddCall("billing"))).toMatchObject({
    status: 200,
    operation: "billing.add",
  });
  expect((await deskReadOnly.session.send(createAddCall("desk"))).failure).toContain(
    "api.desk is read-only (TEST_MCP_DESK_READ_ONLY)",
  );

  const allReadOnly = await startGateway({ READ_ONLY: "1", DESK_READ_ONLY: "0" });
  for (const api of ["billing", "desk"]) {
    expect((await allReadOnly.session.send(createAddCall(api))).failure).toContain("(TEST_MCP_READ_ONLY)");
  }
  expect(allReadOnly.requests).toEqual([]);
});

test.each([
  [{ CONFIRM: "writes" }, ["billing", "desk"]],
  [{ CONFIRM: "desk.*" }, ["desk"]],
  [{ CONFIRM: "billing.add" }, ["billing"]],
  [{ DESK_CONFIRM: "add" }, ["desk"]],
  [{ CONFIRM: "billing.add", DESK_CONFIRM: "desk.add" }, ["billing", "desk"]],
  [{ CONFIRM: "writes", DESK_CONFIRM: "deletes" }, ["billing", "desk"]],
])("%o requires confirmation for %o", async (settings, expected) => {
  const { gateway } = await startGateway(settings);
  const rule = readConfirmRule(gateway);
  const confirmedApis = [];
  const interceptCall = (call) => void (rule(call) && confirmedApis.push(call.api));
  const session = gateway.createSession({ interceptor: { interceptCall } });
  for (const api of ["billing", "desk"]) await session.send(createAddCall(api));
  expect(confirmedApis).toEqual(expected);
});

test("a selector that matches only another API is rejected", () => {
  const gateway = createPackageGateway(packageDirectory, { DESK_CONFIRM: "billing.add" });
  expect(() => readConfirmRule(gateway)).toThrow(/TEST_MCP_DESK_CONFIRM.*matches no operation/);
});

test("an API with no base URL, no credential or no response names its own setting, and the other works", async () => {
  const handleRequest = ({ url }, response) => (url.startsWith("/d") ? sendMockResponse(response, 401) : {});
  const cases = [
    ["", "TEST_MCP_DESK_BASE_URL"],
    [`http://127.0.0.1:${await findFreePort()}`, "TEST_MCP_DESK_BASE_URL"],
    [undefined, "TEST_MCP_DESK_TOKEN"],
  ];
  for (const [DESK_BASE_URL, setting] of cases) {
    const { session } = await startGateway(DESK_BASE_URL === undefined ? {} : { DESK_BASE_URL }, handleRequest);
    const { failure, error } = await session.send(createAddCall("desk"));
    expect(failure ?? error).toContain(setting);
    expect(await session.send({ name: "billing.list" })).toMatchObject({ status: 200 });
  }
});

test("an API that hangs does not use the other's concurrency slots", async () => {
  const { session } = await startGateway({ MAX_CONCURRENT_REQUESTS: 1 }, ({ url }) =>
    url.startsWith("/d") ? undefined : {},
  );
  void session.send({ name: "desk.list" });
  expect(await session.send({ name: "billing.list" })).toMatchObject({ status: 200 });
});

test("a program's requests and bytes are counted across its APIs", async () => {
  const requestLimited = await startGateway({ MAX_REQUESTS: 2 });
  for (const name of ["billing.list", "desk.list"]) await requestLimited.session.send({ name });
  expect((await requestLimited.session.send({ name: "desk.list" })).failure).toContain("TEST_MCP_MAX_REQUESTS");

  const transferLimited = await startGateway({ MAX_TRANSFER_MB: 1 }, () => "x".repeat(700_000));
  expect(await transferLimited.session.send({ name: "billing.list" })).toMatchObject({ status: 200 });
  expect((await transferLimited.session.send({ name: "desk.list" })).failure).toContain("TEST_MCP_MAX_TRANSFER_MB");
});

test.each(["list", "sales.list", "billing.files/list", 7])("the call %j reaches no API", async (name) => {
  const { session, requests } = await startGateway({});
  expect((await session.send({ name })).failure).toContain("The APIs are api.billing, api.desk.");
  expect(requests).toEqual([]);
});

test("audit lines name the API", async () => {
  const AUDIT_LOG = join(createTempDirectory(), "audit.jsonl");
  const { session } = await startGateway({ AUDIT_LOG, DESK_READ_ONLY: "1" });
  for (const api of ["billing", "desk"]) await session.send(createAddCall(api));
  expect(
    readFileSync(AUDIT_LOG, "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toMatchObject([
    { api: "billing", operation: "billing.add", sending: true },
    { api: "billing", operation: "billing.add", status: 200 },
    { api: "desk", operation: "desk.add", refused: true },
  ]);
});

test.runIf(existsSync("/proc/self/fd"))("a closed gateway leaves no audit log open", async () => {
  const settings = { AUDIT_LOG: join(createTempDirectory(), "audit.jsonl") };
  const countDescriptors = () => readdirSync("/proc/self/fd").length;
  const before = countDescriptors();
  for (let count = 0; count < 5; count++) await createPackageGateway(packageDirectory, settings).close();
  expect(countDescriptors()).toBeLessThanOrEqual(before);
});

test("a running server rejects a package with other APIs, or with a new base URL for one", () => {
  const { catalog, settings } = createPackageGateway(packageDirectory, { BILLING_BASE_URL: "http://127.0.0.1:1" });
  const patchCatalog = (name, change) =>
    new PackageCatalog((file) => {
      const bytes = catalog.read(file);
      return file === name ? Buffer.from(JSON.stringify({ ...JSON.parse(bytes), ...change })) : bytes;
    });
  const moved = { servers: { main: { url: "https://elsewhere.example" }, others: {} } };
  const createAssertion = (next) => () => assertCompatibleApis(catalog, next, settings);
  expect(createAssertion(openPackageCatalog(packageDirectory))).not.toThrow();
  expect(createAssertion(patchCatalog("billing/manifest.json", moved))).not.toThrow();
  expect(createAssertion(patchCatalog("desk/manifest.json", moved))).toThrow("a new origin, https://elsewhere.example");
  expect(createAssertion(patchCatalog("manifest.json", { apis: ["billing"] }))).toThrow("other APIs");
});

test("starting reads only the manifests, and a call then reads only its own API's files", async () => {
  const { url } = await startMockApiForTest();
  const readPaths = [];
  const catalog = new PackageCatalog((file) => readPaths.push(file) && openPackageCatalog(packageDirectory).read(file));
  const settings = new Settings("TEST_MCP_", { TEST_MCP_DESK_BASE_URL: url, TEST_MCP_CONFIRM: "deletes" });
  const gateway = new PackageGateway(catalog, settings);
  onTestFinished(() => gateway.close());
  readConfirmRule(gateway);
  await gateway.preload();
  expect(readPaths.splice(0)).toEqual(["manifest.json", "billing/manifest.json", "desk/manifest.json"]);
  expect(await gateway.createSession().send({ name: "desk.list" })).toMatchObject({ status: 200 });
  expect(readPaths.filter((file) => !file.startsWith("desk/"))).toEqual([]);
});
