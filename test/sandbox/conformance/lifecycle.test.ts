import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { ENGINES } from "../../support/engines.ts";
import { generateTestPackage, getPackageBin, prefixSettings } from "../../support/generate.ts";
import { connectCommand, connectPackage } from "../../support/mcp.ts";
import { NOTES_API_TOKEN, useNotesFixture } from "../../support/notes-api.ts";
import { filterRunningPids, listChildProcesses } from "../../support/processes.ts";

const notes = useNotesFixture();
const BLOCKING_PROGRAM = `async () => { api.notes.delete({ id: "stuck" }); while (1) {} }`;
const waitUntil = (check) => vi.waitFor(check, { timeout: 20_000 });
const waitUntilBlocked = () => waitUntil(() => expect(notes.listRequestLines()).toContain("DELETE /notes/stuck"));

describe.each(ENGINES)("on %s", (SANDBOX) => {
  test("cancelling stops the program and its requests", async () => {
    const server = await notes.start({ SANDBOX });
    const controller = new AbortController();
    const call = server.call("execute", BLOCKING_PROGRAM, { signal: controller.signal }).catch(() => "cancelled");
    await waitUntilBlocked();
    const childPids = listChildProcesses(server.pid);
    controller.abort();
    expect(await call).toBe("cancelled");
    await waitUntil(() =>
      expect([notes.api.aborted, filterRunningPids(childPids)]).toEqual([["DELETE /notes/stuck"], []]),
    );
    expect(await server.evaluate("1")).toBe(1);
  });

  test("a program that is killed while it computes gets an error with its writes, and the next call works", async () => {
    const server = await notes.start({ SANDBOX });
    const call = server.execute(
      `async () => { await api.notes.create({ body: {} }); await api.notes.list(); while (1) {} }`,
    );
    await waitUntil(() => expect(notes.listRequestLines()).toHaveLength(2));
    // A program that has blocked its process for this long is treated as the cause of the exit.
    await delay(1_500);
    for (const pid of listChildProcesses(server.pid)) process.kill(pid, "SIGKILL");
    expect(await call).toMatchObject({
      isError: true,
      text: expect.stringMatching(/killed externally.*POST \/notes → 201/s),
    });
    expect(await server.evaluate("1")).toBe(1);
    for (const pid of listChildProcesses(server.pid)) process.kill(pid, "SIGKILL");
    expect(await server.evaluate("2")).toBe(2);
  });

  test.each(["end of input", "SIGTERM", "SIGKILL"])("%s leaves no process and no request", async (shutdownMethod) => {
    const { server, execute } = spawnServer({ SANDBOX });
    execute(1, BLOCKING_PROGRAM);
    await waitUntilBlocked();
    const pids = [server.pid, ...listChildProcesses(server.pid)];
    expect(pids).toHaveLength(2);
    if (shutdownMethod === "end of input") server.stdin.end();
    else server.kill(shutdownMethod);
    await waitUntil(() => expect([notes.api.aborted, filterRunningPids(pids)]).toEqual([["DELETE /notes/stuck"], []]));
  });
});

test("an idle server terminates its sandbox process, and starts another for the next call", async () => {
  const server = await notes.start({ IDLE_MS: 300 });
  await server.execute("1");
  await waitUntil(() => expect(listChildProcesses(server.pid)).toEqual([]));
  expect(await server.evaluate("find('list notes').length > 0", "search")).toBe(true);
});

test("a server keeps working after its package is deleted", async () => {
  const directory = await generateTestPackage("specs/notes.yaml");
  const server = await connectPackage(directory, notes.createSettings());
  await server.execute("api.notes.list()");
  rmSync(directory, { recursive: true });
  for (const pid of listChildProcesses(server.pid)) process.kill(pid, "SIGKILL");
  const code = `async (): Promise<unknown> => [await api.notes.get({ id: btoa("a")[0] }), find("get a note")[0].name,
    describe("notes.get").includes("id"), spec.paths["/notes/{id}"].get.parameters.length, (await paginate(api.notes.list, {}, { max: 2 })).length]`;
  expect(await server.evaluate(code)).toEqual([{ id: "Y" }, "notes.get", true, 1, 2]);
  await server.close();
});

function spawnServer(settings) {
  const server = spawn(process.execPath, [getPackageBin(notes.directory)], {
    env: prefixSettings(notes.createSettings(settings)),
  });
  const sendRequest = (id, method, params) =>
    server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
  sendRequest(0, "initialize", {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "t", version: "1" },
  });
  return { server, execute: (id, code) => sendRequest(id, "tools/call", { name: "execute", arguments: { code } }) };
}

test("a server whose client has stopped reading still exits on SIGTERM", async () => {
  const { server, execute } = spawnServer({});
  for (let id = 1; id <= 60; id++) execute(id, `"x".repeat(20000)`);
  execute(61, `async () => { await api.notes.get({ id: "slow" }); await api.notes.list() }`);
  await waitUntil(() => expect(notes.listRequestLines()).toContain("GET /notes"));
  server.kill("SIGTERM");
  expect(await once(server, "exit")).toEqual([0, null]);
});

test("a closed standard error does not stop a program that is being audited there", async () => {
  const { server, execute } = spawnServer({ AUDIT_LOG: "stderr" });
  server.stderr.destroy();
  execute(1, `async () => { for (let n = 0; n < 20; n++) await api.notes.create({ body: { n } }) }`);
  await waitUntil(() => expect(notes.listRequestLines()).toHaveLength(20));
  server.stdin.end();
  expect(await once(server, "exit")).toEqual([0, null]);
});

test.runIf(process.platform === "linux")(
  "the sandbox process inherits the environment variables that Node requires",
  async () => {
    const env = {
      ...prefixSettings(notes.createSettings()),
      LD_LIBRARY_PATH: "/opt/lib",
      ELECTRON_RUN_AS_NODE: "1",
      OTHER: "x",
    };
    const server = await connectCommand({ command: process.execPath, args: [getPackageBin(notes.directory)], env });
    await server.execute("1");
    const inherited = readFileSync(`/proc/${listChildProcesses(server.pid)[0]}/environ`, "utf8");
    await server.close();
    expect(inherited).toBe("LD_LIBRARY_PATH=/opt/lib\0ELECTRON_RUN_AS_NODE=1\0MALLOC_ARENA_MAX=2\0");
  },
);

test("a long program reports progress to a client that requests it", async () => {
  const server = await notes.start();
  const reports = [];
  const code = "async () => { await api.notes.list(); await new Promise((resolve) => setTimeout(resolve, 2200)) }";
  await server.call("execute", code, { onprogress: (report) => reports.push(report) });
  expect(reports.slice(0, 2).map(({ progress }) => progress)).toEqual([1, 2]);
  expect(reports.at(-1).message).toBe("Requests made: 1");
});

test.runIf(process.platform === "linux")("the sandbox process receives no secret", async () => {
  const server = await notes.start();
  await server.execute("api.notes.list()");
  const [child] = listChildProcesses(server.pid);
  expect(notes.api.requests[0].headers.authorization).toBe(`Bearer ${NOTES_API_TOKEN}`);
  expect(readFileSync(`/proc/${child}/environ`, "utf8")).toBe("MALLOC_ARENA_MAX=2\0");
  const command = readFileSync(`/proc/${child}/cmdline`, "utf8");
  expect(command).not.toContain(NOTES_API_TOKEN);
  expect(command).toContain("--permission");
});
