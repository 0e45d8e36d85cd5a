import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { createTempDirectory } from "../support/directories.ts";
import { API_AUDIENCE, MCP_AUDIENCE, startExchangeIssuer } from "../support/exchange-issuer.ts";
import { createTestSpec, runGenerator } from "../support/generate.ts";
import { createBearerHeaders, sendExecuteRequest, startHttpServer } from "../support/http.ts";
import { connectPackage } from "../support/mcp.ts";
import { startMockApi } from "../support/mock-api.ts";
import { generateMultiApiPackage, generateTwoApis, TOKENS } from "../support/multi-api.ts";
import { createPaths } from "../support/test-client.ts";

let packageDirectory;
let billing;
let desk;
let baseUrls;
beforeAll(async () => {
  packageDirectory = await generateTwoApis();
  billing = await startMockApi(({ url, headers }) =>
    url === "/report" ? { total: 5 } : { invoice_id: "in_1", sent: headers.authorization },
  );
  desk = await startMockApi(() => ({ ticket_id: "t_1", aboutBilling: "callers-own-key-41c7e9" }));
  baseUrls = { BILLING_BASE_URL: billing.url, DESK_BASE_URL: desk.url };
});
afterAll(() => Promise.all([billing.close(), desk.close()]));
beforeEach(() => {
  billing.requests.length = 0;
  desk.requests.length = 0;
});

const BOTH_WRITES = `async () => {
  const { invoice_id } = await api.billing.add({ body: { total: 5 } });
  return (await api.desk.add({ body: { about: invoice_id } })).ticket_id;
}`;

describe("a program with two APIs", () => {
  let server;
  beforeAll(async () => {
    server = await connectPackage(packageDirectory, {
      ...baseUrls,
      ...TOKENS,
      FILES: createTempDirectory(),
      CONFIRM: "*.add",
    });
  });
  afterAll(() => server.close());

  test("uploads to one what it has downloaded from the other", async () => {
    const { receipt } = await server.execute(`async () => {
      await api.billing.report({}, { saveTo: "report.json" });
      await api.desk.attach({ body: files.open("report.json") });
    }`);
    expect(receipt).toMatch(/files\.write.*desk\.attach ×1 done/);
    expect(JSON.parse(desk.requests[0].body)).toEqual({ total: 5 });
  });

  test("has a dry run that uses each API's own schemas", async () => {
    const { text, notes } = await server.callTool("execute", { code: BOTH_WRITES, dryRun: true });
    expect(text).toMatch(/ticket_id from write 2|dry-run-/);
    expect(notes).toMatch(/billing\.add.*desk\.add.*<invoice_id from write 1>/s);
    expect([...billing.requests, ...desk.requests]).toEqual([]);
  });

  test("requests one approval for the writes to both, and gets one receipt", async () => {
    const approvalRequest = JSON.parse((await server.execute(BOTH_WRITES)).text.split("\n")[2]);
    expect(approvalRequest.summary).toMatch(/2 writes.*billing\.add.*desk\.add/s);
    expect(billing.requests).toEqual([]);
    const { text, receipt } = await server.callTool("approve", approvalRequest);
    expect(text).toContain("t_1");
    expect(receipt).toMatch(/billing\.add ×1 done.*desk\.add ×1 done/);
    expect(JSON.parse(desk.requests[0].body)).toEqual({ about: "in_1" });
  });

  test("gets errors that use the qualified operation name", async () => {
    const { text } = await server.execute("async () => api.billing.inSection({})");
    expect(text).toMatch(/api\.billing\.inSection was not sent.*api\.billing\.inSection\(\{/s);
    const undeclared = await server.execute('async () => api.desk.request({ path: "/ticket" })');
    expect(undeclared.text).toMatch(
      /api\.desk\.request was not sent.*TEST_MCP_DESK_ALLOW_UNDECLARED.*api\.desk\.list/s,
    );
  });
});

describe("over HTTP", () => {
  const BOTH_READS = "async () => [await api.desk.list(), await api.billing.list()]";
  async function startServer(settings) {
    const server = await startHttpServer(packageDirectory, { ...baseUrls, ...TOKENS, ...settings });
    onTestFinished(server.stop);
    return server;
  }

  test("a caller's own credential is sent only to its API, and is redacted in the other's response", async () => {
    const { url } = await startServer({ HTTP_TOKEN: "http-token", BILLING_HTTP_CREDENTIAL_HEADER: "X-Billing" });
    const { text } = await sendExecuteRequest(url, BOTH_READS, {
      ...createBearerHeaders("http-token"),
      "x-billing": "callers-own-key-41c7e9",
    });
    expect(text).toContain("t_1");
    expect(text).not.toContain("callers-own-key");
    expect(billing.requests[0].headers.authorization).toBe("Bearer callers-own-key-41c7e9");
    expect(desk.requests[0].headers.authorization).toBe(`Bearer ${TOKENS.DESK_TOKEN}`);

    expect((await sendExecuteRequest(url, BOTH_READS, createBearerHeaders("http-token"))).text).toMatch(
      /api\.billing\.list was not sent.*X-Billing/,
    );
    expect(billing.requests.length).toBe(1);
    expect(desk.requests.length).toBe(2);
  });

  test("one header cannot serve two APIs", async () => {
    const settings = { BILLING_HTTP_CREDENTIAL_HEADER: "X-Key", DESK_HTTP_CREDENTIAL_HEADER: "x-key" };
    await expect(startServer(settings)).rejects.toThrow(/Exit 2.*name the same header/s);
  });

  test("an exchanged token is sent only to its API", async () => {
    const issuer = await startExchangeIssuer();
    onTestFinished(issuer.close);
    const { url } = await startServer({
      HTTP_OAUTH_ISSUER: issuer.url,
      HTTP_OAUTH_AUDIENCE: MCP_AUDIENCE,
      BILLING_HTTP_TOKEN_EXCHANGE: "1",
      BILLING_CLIENT_ID: "mcp",
      BILLING_CLIENT_SECRET: issuer.secret,
      BILLING_AUDIENCE: API_AUDIENCE,
    });
    const { text } = await sendExecuteRequest(
      url,
      BOTH_READS,
      createBearerHeaders(await issuer.issueToken("ada", MCP_AUDIENCE)),
    );
    expect(text).toContain("Bearer __REDACTED_SECRET__");
    expect(await issuer.getTokenSubject(billing.requests[0].headers.authorization.split(" ")[1], API_AUDIENCE)).toBe(
      "ada",
    );
    expect(desk.requests[0].headers.authorization).toBe(`Bearer ${TOKENS.DESK_TOKEN}`);
  });
});

test("a running server loads a grouped operation that one of its APIs has gained", async () => {
  const createSpec = (operations) => createTestSpec(createPaths({ "list GET /tickets": {}, ...operations }));
  const directory = await generateMultiApiPackage({ billing: createSpec(), desk: createSpec() });
  const server = await connectPackage(directory, { ...baseUrls, ...TOKENS });
  onTestFinished(server.close);
  const program = "async () => api.desk.agents.list()";
  expect((await server.execute(program)).isError).toBe(true);

  const next = createSpec({ "agents/list GET /agents": { tags: ["agents"] } });
  writeFileSync(join(directory, "../desk.json"), JSON.stringify(next));
  expect((await runGenerator([], { cwd: directory })).exitCode).toBe(0);
  await vi.waitFor(async () => expect(await server.evaluate(program)).toMatchObject({ ticket_id: "t_1" }), 20_000);
  expect(desk.requests).toMatchObject([{ url: "/agents", headers: { authorization: `Bearer ${TOKENS.DESK_TOKEN}` } }]);
});
