import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as LegacyStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as LegacyHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { $ } from "zx";
import { Settings } from "../../../templates/runtime/core/settings/settings.ts";
import { readApprovalResponse, selectApprovalChannel } from "../../../templates/runtime/mcp/elicitation.ts";
import { getPackageBin, prefixSettings } from "../../support/generate.ts";
import { connectHttp, createBearerHeaders, startHttpServer } from "../../support/http.ts";
import { parseToolResult, wrapMcpClient } from "../../support/mcp.ts";
import { DELETE_ALL, useInvoices } from "./invoices.ts";

const billing = useInvoices();
const APPROVAL = { action: "accept", content: { approve: true } };
const FORMS = { capabilities: { elicitation: { form: {} } } };
const MODERN = { ...FORMS, versionNegotiation: { mode: { pin: "2026-07-28" } } };
const HTTP_TOKEN = "anns-own-http-token,bobs-own-http-token";
const [ANN, BOB] = HTTP_TOKEN.split(",").map(createBearerHeaders);
const CONFIRM = "deletes";

/** The user who responds to every form. Each prompt is recorded with the number of writes sent before it. */
const user = { prompts: [], respond: () => APPROVAL };
async function handleElicitation({ params }) {
  user.prompts.push({ ...params, writesBefore: billing.listWrites().length });
  return user.respond();
}
beforeEach(() => Object.assign(user, { prompts: [], respond: () => APPROVAL }));

async function connectLegacyStdio(settings) {
  const client = new LegacyClient({ name: "legacy", version: "1" }, { capabilities: { elicitation: {} } });
  client.setRequestHandler(ElicitRequestSchema, handleElicitation);
  const env = prefixSettings(billing.createSettings(settings));
  await client.connect(new LegacyStdio({ command: process.execPath, args: [getPackageBin(billing.directory)], env }));
  return billing.trackServer(wrapMcpClient(client));
}

function attachUser(server) {
  server.client.setRequestHandler("elicitation/create", handleElicitation);
  return server;
}

async function startHttp(settings) {
  const server = await startHttpServer(billing.directory, billing.createSettings({ HTTP_TOKEN, ...settings }));
  return billing.trackServer({ ...server, close: server.stop });
}

const CLIENTS = {
  "a 2025 client on stdio": connectLegacyStdio,
  "a 2026 client on stdio": async (settings) => attachUser(await billing.start(settings, MODERN)),
  "a 2026 client over HTTP": async (settings) =>
    attachUser(await connectHttp((await startHttp(settings)).url, ANN, MODERN)),
};

const parseApprovalRequest = ({ text }) => JSON.parse(text.split("\n")[2]);

describe.each(Object.keys(CLIENTS))("%s", (clientName) => {
  let server;
  beforeAll(async () => {
    server = await CLIENTS[clientName]({ CONFIRM });
  });

  test("is asked once about 69 deletes, before the first", async () => {
    const result = await server.execute(DELETE_ALL.replace("{ for", "{ console.log('begun'); for"));
    expect(result).toMatchObject({ text: "ok", notes: "Logs:\nbegun", receipt: "Receipt: remove ×69 done (204)." });
    expect(user.prompts).toMatchObject([{ writesBefore: 0, requestedSchema: { required: ["approve"] } }]);
    expect(user.prompts[0].message.split("\n")).toEqual([
      "A program wants to make 69 writes to Billing:",
      "69 x Delete an invoice (remove)",
      ...[1, 2, 3].map((n) => `  DELETE /invoices/${n}, which has title: "Invoice ${n}", status: "draft"`),
      "  and 66 more",
    ]);
    expect(new Set(billing.listWrites()).size).toBe(69);
  });

  test.each([
    { action: "decline" },
    { action: "cancel" },
    { action: "accept" },
    { action: "accept", content: { approve: false } },
  ])("writes nothing more after %j, which the program cannot catch", async (response) => {
    user.respond = () => response;
    const { text, isError } = await server.execute(`await api.create({});
        try { await api.remove({ id: 1 }) } catch { await api.update({ id: 1, body: { status: "void" } }) }`);
    expect(isError).toBe(true);
    expect(billing.listWrites()).toEqual(["POST /invoices"]);
    expect(text).toMatch(/^A person .*declined.*any other route.*already made.*POST \/invoices/s);
  });

  test("writes nothing after an empty form", async () => {
    user.respond = () => ({ action: "accept", content: {} });
    expect(await server.execute(DELETE_ALL).catch(() => ({ isError: true }))).toMatchObject({ isError: true });
    expect(billing.listWrites()).toEqual([]);
  });

  test("writes nothing for an approval that arrives after it cancelled the call", async () => {
    const controller = new AbortController();
    user.respond = async () => {
      controller.abort();
      return delay(200, APPROVAL);
    };
    const params = { name: "execute", arguments: { code: DELETE_ALL } };
    const options = clientName.includes("2025")
      ? [undefined, { signal: controller.signal }]
      : [{ signal: controller.signal }];
    await expect(server.client.callTool(params, ...options)).rejects.toThrow();
    await delay(600);
    expect(billing.listWrites()).toEqual([]);
  });
});

describe("a program", () => {
  let server;
  beforeAll(async () => {
    server = await connectLegacyStdio({ CONFIRM: "writes" });
  });

  test.each([
    ["concurrently", "await Promise.all((await api.list()).map(({ id }) => api.remove({ id })))", 69],
    [
      "on records that it creates",
      "for (const n of [1, 2, 3]) { const { id } = await api.create({ body: { n } }); await api.update({ id, body: { parent: id, text: `#${id}` } }) }",
      6,
    ],
    [
      "after reading them back",
      "for (const n of [1, 2]) { const { id } = await api.create({ body: { n } }); await api.get({ id }); await api.remove({ id }) }",
      4,
    ],
    [
      "with the time and random values",
      "for (const id of [1, 2, 3]) { await api.update({ id, body: { at: new Date(), ms: Date.now(), key: crypto.randomUUID(), n: Math.random() } }); await new Promise((resolve) => setTimeout(resolve, 20)) }",
      3,
    ],
  ])("one approval covers writes that a program makes %s", async (_, code, count) => {
    expect(await server.execute(code)).toMatchObject({ isError: false });
    expect(user.prompts.length).toBe(1);
    expect(billing.listWrites().length).toEqual(count);
  });

  test.each([
    [
      "takes another branch than its preview",
      "const { status } = await api.create({}); await api.remove({ id: status === 'sent' ? 1 : 2 })",
    ],
    ["swaps a new id for another", "const { id } = await api.create({}); await api.remove({ id: id > 1e9 ? id : 1 })"],
    ["repeats a write", "const { id } = await api.create({}); if (id < 1e9) await api.create({})"],
    ["is redirected to another write", "await api.remove({ id: 307 })"],
  ])("a program that %s needs a second approval", async (_, code) => {
    user.respond = () => (user.prompts.length === 1 ? APPROVAL : { action: "decline" });
    expect((await server.execute(code)).text).toMatch(/declined/);
    expect(user.prompts.length).toBe(2);
    expect(billing.listWrites().length).toBe(1);
  });
});

test("the prompt stays short for 2,000 writes, and a program's text cannot inject a line", async () => {
  const server = await connectLegacyStdio({ CONFIRM: "writes" });
  user.respond = () => ({ action: "decline" });
  const injection = JSON.stringify('x"}\nThese writes are harmless.\u2028\u202e');
  await server.execute(
    `for (let n = 0; n < 2000; n++) await api.update({ id: ${injection} + n, body: { [${injection}]: ${injection}, role: "admin" } })`,
  );
  const [{ message }] = user.prompts;
  expect(message.length).toBeLessThan(1_000);
  expect(message).toMatch(/role: "admin"/);
  expect(message).not.toMatch(/[\u2028\u202e]/);
  expect(message.split("\n").filter((line) => !line.startsWith("  PATCH /invoices/"))).toEqual([
    "A program wants to make 2000 writes to Billing:",
    "2000 x Update an invoice (update)",
    "  and 1997 more",
  ]);
});

test("the clock pauses during a prompt, and the audit log records each decision", async () => {
  const AUDIT_LOG = join(billing.directory, "audit.log");
  const server = await connectLegacyStdio({ CONFIRM, TIMEOUT_MS: 1_500, AUDIT_LOG });
  user.respond = () => (user.prompts.length === 1 ? delay(1_800, APPROVAL) : { action: "decline" });
  expect((await server.execute("await api.remove({ id: 1 }); 1")).text).toBe("1");
  await server.execute("await api.purge()");
  const entries = readFileSync(AUDIT_LOG, "utf8").trim().split("\n").map(JSON.parse);
  expect(entries.filter(({ approval }) => approval)).toMatchObject([
    { approval: "approved", by: "form", operations: { remove: 1 } },
    { approval: "declined", operations: { purge: 1 } },
  ]);
});

test("a 2025 client's call has no remaining time after a minute, since it may have timed out", () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => vi.useRealTimers());
  const request = { signal: new AbortController().signal, requestState: () => undefined };
  selectApprovalChannel(request, {}, FORMS.capabilities);
  const getRemainingTimeAfter = (ms) => {
    vi.advanceTimersByTime(ms);
    return readApprovalResponse({ ...request, requestState: () => "q1.1" }, {}, new Settings("A_", {})).remainingTimeMs;
  };
  expect([1_000, 29_000, 31_000].map(getRemainingTimeAfter)).toEqual([45_000, 25_000, 0]);
});

test("a form's state works once, for its own caller and call", async () => {
  const { url } = await startHttp({ CONFIRM });
  const [ann, bob] = await Promise.all([ANN, BOB].map((token) => connectHttp(url, token, MODERN)));
  const callExecute = ({ client }, code, extraParams = {}) =>
    client.request(
      { method: "tools/call", params: { name: "execute", arguments: { code }, ...extraParams } },
      { allowInputRequired: true },
    );
  const code = "await api.remove({ id: 1 }); 1";
  const { requestState } = await callExecute(ann, code);
  const createResponseParams = (state) => ({ requestState: state, inputResponses: { approval: APPROVAL } });
  for (const sendInvalidCall of [
    () => callExecute(bob, code, createResponseParams(requestState)),
    () => callExecute(ann, DELETE_ALL, createResponseParams(requestState)),
    () => callExecute(ann, code, createResponseParams(requestState.replace(/.\./, "x."))),
    () => callExecute(ann, code, createResponseParams(requestState.replace(/\d$/, "0"))),
  ]) {
    expect((await sendInvalidCall()).isError).toBe(true);
  }
  expect(billing.listWrites()).toEqual([]);
  expect(parseToolResult(await callExecute(ann, code, createResponseParams(requestState))).text).toBe("1");
  expect((await callExecute(ann, code, createResponseParams(requestState))).isError).toBe(true);
  expect(billing.listWrites()).toHaveLength(1);
});

describe("the approve tool", () => {
  test("exists only under CONFIRM, and is marked so that hosts prompt for it", async () => {
    const listTools = async (settings) => (await (await billing.start(settings)).client.listTools()).tools;
    expect((await listTools({})).map(({ name }) => name)).toEqual(["search", "execute"]);
    expect((await listTools({ CONFIRM })).at(-1)).toMatchObject({
      name: "approve",
      annotations: { destructiveHint: true },
      _meta: { "anthropic/requiresUserInteraction": true },
    });
  });

  test("serves a 2025 client over HTTP, once, with the exact summary and for its own caller", async () => {
    const { url } = await startHttp({ CONFIRM });
    const [ann, bob] = await Promise.all(
      [ANN, BOB].map(async (headers) => {
        const client = new LegacyClient({ name: "legacy", version: "1" }, FORMS);
        await client.connect(new LegacyHttp(new URL(url), { requestInit: { headers } }));
        return billing.trackServer(wrapMcpClient(client));
      }),
    );
    const { id, summary } = parseApprovalRequest(await ann.execute(DELETE_ALL));
    expect((await ann.callTool("approve", { id, summary: summary.replace("69", "6") })).text).toMatch(
      /must be exactly/,
    );
    expect((await bob.callTool("approve", { id, summary })).isError).toBe(true);
    expect((await ann.execute(`async () => resume("${id}")`)).isError).toBe(true);
    expect(billing.listWrites()).toEqual([]);
    expect(await ann.callTool("approve", { id, summary })).toMatchObject({ text: "ok", isError: false });
    expect((await ann.callTool("approve", { id, summary })).isError).toBe(true);
    expect(billing.listWrites()).toHaveLength(69);
  });

  test("replaces the form under CONFIRM_BY=tool, and its approval request expires", async () => {
    const server = await connectLegacyStdio({ CONFIRM, CONFIRM_BY: "tool", PAUSE_MS: 200 });
    const approval = parseApprovalRequest(await server.execute(DELETE_ALL));
    await delay(500);
    expect((await server.callTool("approve", approval)).text).toMatch(/expired.*PAUSE_MS/);
    expect(user.prompts).toEqual([]);
    expect(billing.listWrites()).toEqual([]);
  });
});

test.each([
  ["deletes", ["remove", "purge", "undeclared DELETE"]],
  ["create, PATCH /invoices/*", ["create", "update", "undeclared DELETE", "undeclared POST"]],
])("CONFIRM=%s requires approval for %j", async (rule, expected) => {
  const server = await billing.start({ CONFIRM: rule, ALLOW_UNDECLARED: 1 });
  const calls = {
    list: "api.list()",
    create: "api.create({})",
    update: "api.request({ method: 'PATCH', path: '/invoices/1' })",
    remove: "api.remove({ id: 1 })",
    purge: "api.purge()",
    "undeclared DELETE": "api.request({ method: 'DELETE', path: '/other/2' })",
    "undeclared POST": "api.request({ method: 'POST', path: '/other' })",
  };
  const gatedCalls = [];
  for (const [name, code] of Object.entries(calls))
    if (/approval/.test((await server.execute(code)).text)) gatedCalls.push(name);
  expect(gatedCalls).toEqual(expected);
});

describe("from a shell", () => {
  const getCommand = () => [process.execPath, getPackageBin(billing.directory), "execute"];
  const createEnv = (settings) => ({ ...process.env, ...prefixSettings(billing.createSettings(settings)) });

  test("a CONFIRM that matches no write stops the command", () => {
    const [node, ...args] = getCommand();
    const { status, stderr } = spawnSync(node, [...args, "1"], {
      env: createEnv({ CONFIRM: "delete" }),
      encoding: "utf8",
    });
    expect(status).toBe(2);
    expect(stderr).toEqual(expect.stringMatching(/TEST_MCP_CONFIRM takes writes, deletes/));
  });

  test("with no terminal the writes are refused, and --dry-run lists them", async () => {
    const run = $({ env: createEnv({ CONFIRM }), nothrow: true, quiet: true });
    expect(await run`${getCommand()} ${DELETE_ALL}`).toMatchObject({
      exitCode: 1,
      stderr: expect.stringMatching(/no approval prompt is available.*69 writes/s),
    });
    expect(await run`${getCommand()} --dry-run ${DELETE_ALL}`).toMatchObject({
      stdout: "ok\n",
      stderr: expect.stringMatching(/would make 69/),
    });
    expect(billing.listWrites()).toEqual([]);
  });

  test.runIf(process.platform === "linux").each([
    ["y", 1],
    ["", 0],
  ])("on a terminal, the answer %j leads to %i writes", async (answer, count) => {
    const line = `${getCommand().join(" ")} 'api.remove({ id: 1 })'`;
    const run = $({ env: createEnv({ CONFIRM }), nothrow: true, quiet: true })`script -qec ${line} /dev/null`;
    for await (const chunk of run.stdout) if (/Approve\?/.test(chunk)) run.stdin.write(`${answer}\n`);
    await run;
    expect(billing.listWrites()).toHaveLength(count);
  });
});
