import { execFile } from "node:child_process";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { describe, expect, test } from "vitest";
import { generateTestPackage, getPackageBin, prefixSettings } from "../support/generate.ts";
import { connectPackage, wrapMcpClient } from "../support/mcp.ts";
import { useNotesFixture } from "../support/notes-api.ts";

const notes = useNotesFixture();
const WRITE = "async () => api.notes.create({ body: { n: 1 } })";

async function getToolAnnotations({ client }) {
  const { tools } = await client.listTools();
  return Object.fromEntries(tools.map(({ name, annotations }) => [name, annotations]));
}

async function expectBothToolsWork(server) {
  const { tools } = await server.client.listTools();
  expect(tools.map(({ name, title, inputSchema }) => [name, typeof title, inputSchema.required])).toEqual([
    ["search", "string", ["code"]],
    ["execute", "string", ["code"]],
  ]);
  expect(server.client.getInstructions()).toContain("Notes");
  expect(await server.evaluate(`async () => find("create a note")[0]`, "search")).toMatchObject({
    name: "notes.create",
  });
  expect(await server.evaluate(WRITE)).toEqual({ n: 1 });
}

test("an SDK 1.x client lists and calls the tools", async () => {
  const client = new LegacyClient({ name: "legacy", version: "1" });
  const env = prefixSettings(notes.createSettings());
  await client.connect(new LegacyTransport({ command: process.execPath, args: [getPackageBin(notes.directory)], env }));
  await expectBothToolsWork(wrapMcpClient(client));
  await client.close();
});

test("a 2.x client pinned to protocol 2026-07-28 lists and calls the tools", async () => {
  const server = await notes.start({}, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
  expect(server.client.getNegotiatedProtocolVersion()).toBe("2026-07-28");
  await expectBothToolsWork(server);
});

test("the annotations describe each tool's access", async () => {
  expect(await getToolAnnotations(await notes.start())).toEqual({
    search: { readOnlyHint: true, openWorldHint: false },
    execute: { readOnlyHint: false, destructiveHint: true, openWorldHint: true },
  });
});

test("READ_ONLY refuses writes and shows in the annotations", async () => {
  const server = await notes.start({ READ_ONLY: 1 });
  expect((await getToolAnnotations(server)).execute).toEqual({ readOnlyHint: true, openWorldHint: true });
  expect((await server.client.listTools()).tools[1].description).toMatch(/^\/\/ This server is read-only/);
  expect(await server.execute(WRITE)).toMatchObject({ isError: true, text: expect.stringMatching(/read-only/i) });
  expect(await server.evaluate("async () => (await api.notes.list()).length")).toBe(2);
  expect(notes.listRequestLines()).toEqual(["GET /notes"]);
});

test("a call without code, or to an unknown tool, gets an error with the valid input", async () => {
  const server = await notes.start();
  expect(await server.execute(undefined)).toMatchObject({ isError: true, text: expect.stringContaining('"code"') });
  await expect(server.call("run", "1")).rejects.toThrow(/search, execute/);
});

describe("other sets of tools", () => {
  const startServer = async (...args) =>
    connectPackage(await generateTestPackage("specs/notes.yaml", args), notes.createSettings());

  test("--tools code searches and calls in one tool", async () => {
    const server = await startServer("--tools", "code");
    expect(Object.keys(await getToolAnnotations(server))).toEqual(["code"]);
    expect(await server.evaluate(`async () => [find("list notes")[0].name, await (${WRITE})()]`, "code")).toEqual([
      "notes.list",
      { n: 1 },
    ]);
    await server.close();
  });

  test("--tools split has a read tool that cannot write", async () => {
    const server = await startServer("--tools", "split");
    expect(await getToolAnnotations(server)).toMatchObject({
      read: { readOnlyHint: true },
      execute: { readOnlyHint: false },
    });
    for (const code of [WRITE, `api.request({ method: "POST", path: "/notes", body: {} })`]) {
      expect(await server.call("read", code)).toMatchObject({
        isError: true,
        text: expect.stringMatching(/execute tool/),
      });
    }
    expect(await server.evaluate("api.notes.get({ id: '1' })", "read")).toEqual({ id: "1" });
    expect(await server.evaluate(WRITE)).toEqual({ n: 1 });
    expect(notes.listRequestLines()).toEqual(["GET /notes/1", "POST /notes"]);
    await server.close();
  });

  test("--read-only marks execute as read-only", async () => {
    const server = await startServer("--read-only");
    expect((await getToolAnnotations(server)).execute.readOnlyHint).toBe(true);
    await server.close();
  });
});

describe("from a shell", () => {
  const runCommand = (args, settings = {}, input = "") =>
    new Promise((resolve) => {
      const env = prefixSettings(notes.createSettings(settings));
      const onExit = (error, stdout, stderr) => resolve({ exitCode: error?.code ?? 0, stdout, stderr });
      execFile(process.execPath, [getPackageBin(notes.directory), ...args], { env }, onExit).stdin.end(input);
    });

  test("the result is written to standard output and the rest to standard error", async () => {
    const { exitCode, stdout, stderr } = await runCommand([
      "execute",
      "async () => { console.log('hi'); return api.notes.list() }",
    ]);
    expect(exitCode).toBe(0);
    expect(stdout).toEqual('[{"id":"1"},{"id":"2"}]\n');
    expect(stderr).toBe("Logs:\nhi\n");
  });

  test("search reads a program from standard input, and a long result is not truncated", async () => {
    expect((await runCommand(["search", "-"], {}, "spec.info.title.repeat(100000)")).stdout).toBe(
      `${"Notes".repeat(100_000)}\n`,
    );
  });

  test("a failed program exits 1", async () => {
    const { exitCode, stdout, stderr } = await runCommand(["search", "api.notes.list()"]);
    expect(exitCode).toBe(1);
    expect(stdout).toBe("");
    expect(stderr).toMatch(/cannot reach the API/);
  });

  test.each([
    [["execute"], {}, /one argument/],
    [["serve"], {}, /no command "serve"/],
    [["--htp"], {}, /--htp/],
    [[], { TIMEOUT_MS: "45s" }, /TEST_MCP_TIMEOUT_MS must be an integer/],
    [[], { READ_ONLY: "on" }, /TEST_MCP_READ_ONLY must be/],
    [[], { SANDBOX: "vm" }, /TEST_MCP_SANDBOX must be one of isolated-vm, quickjs/],
  ])("%j with %j exits 2 and names the cause", async (args, settings, cause) => {
    expect(await runCommand(args, settings)).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(cause) });
  });

  test("isolated-vm is the default engine, and is used when it is requested", async () => {
    expect((await runCommand(["doctor"])).stdout).toContain("isolated-vm");
    const explicit = await runCommand(["search", "typeof Intl"], { SANDBOX: "isolated-vm" });
    expect(explicit.stdout).toBe("object\n");
  });
});
