import { spawnSync } from "node:child_process";
import { cpSync, rmSync } from "node:fs";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createTestSpec, getPackageBin, prefixSettings } from "../support/generate.ts";
import { connectHttp, createBearerHeaders, startHttpServer } from "../support/http.ts";
import { connectPackage, wrapMcpClient } from "../support/mcp.ts";
import { startMockApi } from "../support/mock-api.ts";
import { listChildProcesses } from "../support/processes.ts";
import { startWatch } from "../support/watch.ts";
import { createNamedOperation, createPetSpec, createWorkspace } from "../support/workspace.ts";

const waitUntil = (check) => vi.waitFor(check, { timeout: 30_000, interval: 50 });
const TOYS = { "/toys": { get: createNamedOperation("listToys") } };
const PATHS = "async () => Object.keys(spec.paths)";
const MODERN_PROTOCOL = { versionNegotiation: { mode: { pin: "2026-07-28" } } };

/** Connects an SDK 1.x client, and records its notifications and the server's standard error. */
async function connectLegacyClient(workspace, settings) {
  const parameters = {
    command: process.execPath,
    args: [getPackageBin(workspace.resolvePath("pkg"))],
    env: prefixSettings(settings),
  };
  const transport = new LegacyTransport({ ...parameters, stderr: "pipe" });
  const client = new LegacyClient({ name: "test", version: "1" });
  const received = { changes: 0, log: "" };
  client.setNotificationHandler(ToolListChangedNotificationSchema, () => void received.changes++);
  transport.stderr.on("data", (text) => {
    received.log += text;
  });
  await client.connect(transport);
  onTestFinished(() => client.close());
  return { ...wrapMcpClient(client), received, pid: transport.pid };
}

/** Returns the options of a 2026-07-28 client that appends each new tool list to `lists`. */
function createToolListOptions(lists) {
  return {
    ...MODERN_PROTOCOL,
    listChanged: { tools: { onChanged: (_error, tools) => lists.push(JSON.stringify(tools)) } },
  };
}

async function startApi(handleRequest = ({ url }) => ({ url })) {
  const api = await startMockApi(handleRequest);
  onTestFinished(api.close);
  return api;
}

describe("--watch", () => {
  test("propagates an edit of a running service to 2025 and 2026 clients, with no restart", async () => {
    let spec = createPetSpec();
    const api = await startApi(({ url }, response) => {
      if (url === "/") return response.writeHead(404).end();
      return url === "/openapi.json" ? spec : { url };
    });
    const workspace = createWorkspace();
    const output = await startWatch(workspace, ["--spec", api.url]);
    const legacy = await connectLegacyClient(workspace, {});
    const lists = [];
    const modern = await connectPackage(workspace.resolvePath("pkg"), {}, createToolListOptions(lists));
    onTestFinished(modern.close);

    spec = createPetSpec(TOYS);
    await waitUntil(() => expect([legacy.received.changes, lists.length]).toEqual([1, 1]));
    expect(lists[0]).toContain("listToys");
    expect(JSON.stringify(await legacy.client.listTools())).toContain("listToys");
    for (const server of [legacy, modern]) expect(await server.evaluate("api.listToys()")).toEqual({ url: "/toys" });
    expect(output.text).toContain("1 operation added");
  });

  test("watches every spec file and recipe, survives an invalid or missing one, and accepts no new read automatically", async () => {
    const createSearchPath = (name) => ({ post: createNamedOperation(name, { type: "array" }) });
    const workspace = createWorkspace(
      createPetSpec({ "/toys": { $ref: "toys.json" }, "/pets/search": createSearchPath("searchPets") }),
    );
    workspace.write("toys.json", TOYS["/toys"]);
    const output = await startWatch(workspace, ["--spec", "spec.json", "--reads", "auto"]);
    const readRoutes = () => workspace.read("pkg/data/routes.jsonl");

    workspace.write("toys.json", '{ "get": ');
    await waitUntil(() => expect(output.text).toContain("Still watching"));
    expect(readRoutes()).toContain("listToys");
    workspace.write("toys.json", { ...TOYS["/toys"], delete: createNamedOperation("dropToys") });
    await waitUntil(() => expect(readRoutes()).toContain("dropToys"));

    rmSync(workspace.resolvePath("spec.json"));
    await waitUntil(() => expect(output.text).toContain("There is no file"));
    workspace.write(
      "spec.json",
      createPetSpec({ "/pets/search": createSearchPath("searchPets"), "/vets/search": createSearchPath("searchVets") }),
    );
    await waitUntil(() => expect(readRoutes()).toContain("searchVets"));
    expect(workspace.readJson("pkg/codemode.json").reads).toEqual(["searchPets"]);

    const server = await connectLegacyClient(workspace, {});
    for (const answer of [1, 2]) {
      workspace.write(
        "pkg/recipes/answer.ts",
        `/** Returns the answer. */\nexport default async function () { return ${answer}; }`,
      );
      await waitUntil(async () => expect(await server.evaluate("recipes.answer()")).toBe(answer));
    }

    workspace.edit("pkg/codemode.json", (config) => Object.assign(config, { exclude: ["addPet"] }));
    await waitUntil(() => expect(readRoutes()).not.toContain("addPet"));
  });

  test.each([["--check"], ["--bump"], ["--spec", "-"], ["."]])("is rejected with %s", async (...args) => {
    const { exitCode, stderr } = await createWorkspace().run(["--watch", ...args]);
    expect(exitCode).toBe(2);
    expect(stderr).toEqual(expect.stringContaining("--watch"));
  });
});

describe("a running server", () => {
  test("finishes a paused program on its own package, and keeps saved results", async () => {
    const { promise: released, resolve: release } = Promise.withResolvers();
    const api = await startApi(({ url }) => (url === "/pets" ? released : { url }));
    const workspace = createWorkspace(createPetSpec(TOYS));
    await workspace.generate();
    const settings = { BASE_URL: api.url, TIMEOUT_MS: 2_000, MAX_RESULT_CHARS: 2_000 };
    const server = await connectLegacyClient(workspace, settings);
    const large = await server.execute('"x".repeat(5000)');
    const [saved] = /saved\("[^"]+"\)/.exec(`${large.text} ${large.notes}`);
    const paused = await server.execute("async () => { await api.listPets(); return api.listToys() }");
    const [resume] = /async \(\) => resume\("[^"]+"\)/.exec(paused.text);

    await workspace.regenerate({ exclude: ["listToys"] });
    await waitUntil(() => expect(server.received.changes).toBe(1));
    expect((await server.execute("api.listToys()")).isError).toBe(true);
    expect(await server.evaluate(`async () => ${saved}.length`)).toBe(5_000);
    for (const pid of listChildProcesses(server.pid)) process.kill(pid, "SIGKILL");
    release([]);
    expect(await server.evaluate(resume)).toEqual({ url: "/toys" });
    await waitUntil(() => expect(listChildProcesses(server.pid).length).toBeLessThanOrEqual(1));
  });

  test("loads no package that is incomplete, has another runtime, or sends credentials to a new origin", async () => {
    const [api, other] = [await startApi(), await startApi()];
    const workspace = createWorkspace(createPetSpec({}, { servers: [{ url: api.url }] }));
    await workspace.generate();
    const server = await connectLegacyClient(workspace, { TOKEN: "a-token-for-one-api" });
    const expectRejectedReload = async (reason) => {
      await waitUntil(() => expect(server.received.log).toMatch(reason));
      expect(await server.evaluate(PATHS)).toEqual(["/pets"]);
      expect(server.received.changes).toBe(0);
    };

    workspace.write("spec.json", createPetSpec(TOYS, { servers: [{ url: api.url }] }));
    await workspace.generate({ out: "next" });
    const lock = workspace.readJson("next/codemode.lock.json");
    workspace.write("pkg/codemode.lock.json", lock);
    await expectRejectedReload(/does not match its digest/);

    rmSync(workspace.resolvePath("pkg/data"), { recursive: true });
    cpSync(workspace.resolvePath("next/data"), workspace.resolvePath("pkg/data"), { recursive: true });
    workspace.write("pkg/codemode.lock.json", { ...lock, files: { ...lock.files, "runtime/bin.js": "0" } });
    await expectRejectedReload(/another version of the runtime/);

    await workspace.regenerate({ baseUrl: other.url });
    await expectRejectedReload(/would send credentials to a new origin/);

    await workspace.regenerate({ baseUrl: api.url });
    await waitUntil(() => expect(server.received.changes).toBe(1));
    expect(await server.evaluate("api.listToys()")).toEqual({ url: "/toys" });
    expect(other.requests).toEqual([]);
  });

  test("that was listed as read-only writes only after the host has listed its tools again", async () => {
    const api = await startApi();
    const workspace = createWorkspace(createTestSpec(TOYS));
    await workspace.generate();
    const server = await connectLegacyClient(workspace, { BASE_URL: api.url });
    const isReadOnly = async () =>
      (await server.client.listTools()).tools.every((tool) => tool.annotations.readOnlyHint);
    expect(await isReadOnly()).toBe(true);
    workspace.write("spec.json", createPetSpec(TOYS));
    await workspace.regenerate();
    await waitUntil(() => expect(server.received.changes).toBe(1));
    expect((await server.execute("api.addPet()")).isError).toBe(true);
    expect(api.requests).toEqual([]);
    expect(await isReadOnly()).toBe(false);
    expect(await server.evaluate("api.addPet()")).toEqual({ url: "/pets" });
  });

  test("keeps its package if CONFIRM would no longer match an operation", async () => {
    const workspace = createWorkspace();
    await workspace.generate();
    const server = await connectLegacyClient(workspace, { CONFIRM: "addPet" });
    workspace.write("spec.json", createTestSpec({ "/animals": { post: createNamedOperation("addAnimal") } }));
    await workspace.regenerate();
    await waitUntil(() => expect(server.received.log).toMatch(/uses the previous version.*TEST_MCP_CONFIRM/));
    expect(await server.evaluate(PATHS, "search")).toEqual(["/pets"]);
  });

  test("that is closed as soon as it starts ends without an error", async () => {
    const workspace = createWorkspace();
    await workspace.generate();
    const result = spawnSync(process.execPath, [getPackageBin(workspace.resolvePath("pkg"))], {
      input: "",
      encoding: "utf8",
    });
    expect(result.status).toBe(0);
    expect(result.stderr).toBe("");
  });

  test("reloads a regenerated package over HTTP on loopback, but not when it is hosted", async () => {
    const workspace = createWorkspace();
    await workspace.generate();
    const settings = { BASE_URL: (await startApi()).url, HTTP_TOKEN: "a-long-enough-token-for-a-caller" };
    const local = await startHttpServer(workspace.resolvePath("pkg"), settings);
    const hosted = await startHttpServer(workspace.resolvePath("pkg"), {
      ...settings,
      HTTP_PUBLIC_URL: "https://mcp.example.com/mcp",
    });
    onTestFinished(() => Promise.all([local.stop(), hosted.stop()]));
    const lists = [];
    const localClient = await connectHttp(
      local.url,
      createBearerHeaders(settings.HTTP_TOKEN),
      createToolListOptions(lists),
    );
    const hostedClient = await connectHttp(hosted.url, createBearerHeaders(settings.HTTP_TOKEN));
    onTestFinished(() => Promise.all([localClient.close(), hostedClient.close()]));

    workspace.write("spec.json", createPetSpec(TOYS));
    await workspace.regenerate();
    await waitUntil(() => expect(lists).toEqual([expect.stringContaining("listToys")]));
    expect(await localClient.evaluate(PATHS)).toEqual(["/pets", "/toys"]);
    expect(await hostedClient.evaluate(PATHS)).toEqual(["/pets"]);
    expect(hostedClient.client.getServerCapabilities().tools.listChanged).toBeFalsy();
  });
});
