import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { createTempDirectory } from "../support/directories.ts";
import { createTestSpec, generateTestPackage } from "../support/generate.ts";
import { connectPackage } from "../support/mcp.ts";
import { createPaths, createTestClient, sendMockResponse, startMockApiForTest } from "../support/test-client.ts";

const OPERATIONS = { "list GET /tickets": {}, "close DELETE /tickets/{id}": {} };
const createLogPath = () => join(createTempDirectory(), "audit.jsonl");
const readEntries = (path) => readFileSync(path, "utf8").trim().split("\n").map(JSON.parse);

test.each(["SIGHUP", "SIGKILL"])("a write that is in flight at %s is in the log", async (signal) => {
  const AUDIT_LOG = createLogPath();
  const api = await startMockApiForTest(() => undefined);
  const directory = await generateTestPackage(createTestSpec(createPaths(OPERATIONS)));
  const server = await connectPackage(directory, { BASE_URL: api.url, AUDIT_LOG });
  onTestFinished(server.close);
  const call = server.execute('await api.close({ id: "7" })').catch(() => {});
  await vi.waitFor(() => expect(api.requests).toHaveLength(1), { timeout: 120_000 });
  process.kill(server.pid, signal);
  await call;
  expect(readEntries(AUDIT_LOG)[0]).toMatchObject({ method: "DELETE", path: "/tickets/7", sending: true });
});

test("a read has one line", async () => {
  const AUDIT_LOG = createLogPath();
  const { api } = await createTestClient(OPERATIONS, { settings: { AUDIT_LOG } });
  await api.list();
  expect(readEntries(AUDIT_LOG)).toHaveLength(1);
});

test("each request of a redirected write is logged before it is sent, and has one line with `writes`", async () => {
  const AUDIT_LOG = createLogPath();
  const lastEntries = [];
  const respond = ({ url }, response) => {
    lastEntries.push(readEntries(AUDIT_LOG).at(-1));
    return url === "/tickets/7" ? sendMockResponse(response, 307, { location: "/tickets/8" }) : {};
  };
  const { api } = await createTestClient(OPERATIONS, { settings: { AUDIT_LOG }, respond });
  await api.close({ id: "7" });
  expect(readEntries(AUDIT_LOG).filter(({ writes }) => writes)).toMatchObject([
    { path: "/tickets/7", status: 307, writeId: lastEntries[0].writeId },
    { path: "/tickets/8", status: 200, writeId: lastEntries[1].writeId },
  ]);
  expect(new Set(lastEntries.map(({ writeId }) => writeId)).size).toBe(2);
});
