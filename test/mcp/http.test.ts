import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { OAuth2Server } from "oauth2-mock-server";
import { request } from "undici";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import {
  buildExecuteRequest,
  connectHttp,
  createBearerHeaders,
  sendExecuteRequest,
  startHttpServer,
} from "../support/http.ts";
import { wrapMcpClient } from "../support/mcp.ts";
import { extractSavedId, NOTES_API_TOKEN, useNotesFixture } from "../support/notes-api.ts";
import { filterRunningPids, listChildProcesses } from "../support/processes.ts";

const notes = useNotesFixture();
const [ANN, BOB] = [createBearerHeaders("anns-own-http-token"), createBearerHeaders("bobs-own-http-token")];
const HTTP_TOKEN = "anns-own-http-token,bobs-own-http-token";
const SLOW = `api.notes.get({ id: "slow" })`;
const STUCK = `api.notes.get({ id: "stuck" })`;
const waitUntil = (check) => vi.waitFor(check, { timeout: 20_000 });

const servers = [];
async function startServer(settings = {}, args = []) {
  servers.push(await startHttpServer(notes.directory, notes.createSettings({ HTTP_TOKEN, ...settings }), args));
  return servers.at(-1);
}
afterAll(() => Promise.all(servers.map((server) => server.stop())));

describe("with the default limits", () => {
  let server;
  beforeAll(async () => {
    server = await startServer({
      HTTP_ALLOWED_HOSTS: "mcp.example.test",
      HTTP_ALLOWED_ORIGINS: "https://app.example.test",
    });
  });

  test("2025 and 2026 clients are served on loopback, with the server's credential and never the caller's", async () => {
    expect(server.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/mcp$/);
    const legacy = new LegacyClient({ name: "legacy", version: "1" });
    await legacy.connect(new LegacyTransport(new URL(server.url), { requestInit: { headers: ANN } }));
    const modern = await connectHttp(server.url, ANN, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
    for (const client of [wrapMcpClient(legacy), modern]) {
      expect((await client.client.listTools()).tools).toHaveLength(2);
      expect(await client.evaluate("api.notes.get({ id: '1' })")).toEqual({ id: "1" });
      await client.close();
    }
    expect(notes.api.requests.map(({ headers }) => headers.authorization)).toEqual([
      `Bearer ${NOTES_API_TOKEN}`,
      `Bearer ${NOTES_API_TOKEN}`,
    ]);
    expect(JSON.stringify([notes.api.requests, server.logs])).not.toContain("anns-own");
    expect(server.logs).toContainEqual(expect.objectContaining({ status: 200, caller: "token-1", rpc: "tools/call" }));
  });

  test.each([{}, createBearerHeaders("wrong"), { authorization: "anns-own-http-token" }])(
    "%j gets status 401",
    async (headers) => {
      const response = await sendExecuteRequest(server.url, "api.notes.list()", headers);
      expect(response.status).toBe(401);
      expect(response.headers.get("www-authenticate").split(" ")[0]).toBe("Bearer");
      expect(notes.listRequestLines()).toEqual([]);
    },
  );

  test.each([
    [{ host: "evil.example.test" }, 403],
    [{ origin: "https://evil.example.test" }, 403],
    [{ origin: "null" }, 403],
    [{ host: "mcp.example.test:8443", origin: "https://app.example.test" }, 200],
  ])("%j gets status %i", async (headers, status) => {
    const response = await request(server.url, buildExecuteRequest("1", { ...ANN, ...headers }));
    await response.body.dump();
    expect(response.statusCode).toBe(status);
    expect(response.headers["access-control-allow-origin"]).toBe(status === 200 ? headers.origin : undefined);
  });

  test("a page on an allowed origin may read Mcp-Session-Id", async () => {
    const headers = { ...ANN, origin: "https://app.example.test" };
    const response = await request(server.url, buildExecuteRequest("1", headers));
    await response.body.dump();
    expect(response.headers["access-control-expose-headers"].split(", ")).toContain("mcp-session-id");
  });

  test("a body that is too large or not JSON is rejected", async () => {
    const large = buildExecuteRequest("x".repeat(5e6), ANN).body;
    const streamed = { body: new Blob([large]).stream(), duplex: "half" };
    for (const init of [{ body: large }, streamed]) {
      expect(await sendExecuteRequest(server.url, "", ANN, init)).toMatchObject({
        status: 413,
        text: expect.stringMatching(/HTTP_MAX_BODY_MB/),
      });
    }
    expect((await sendExecuteRequest(server.url, "", ANN, { body: "{" })).status).toBe(400);
  });

  test("the health endpoint needs no token", async () => {
    expect(await (await fetch(new URL("/health", server.url))).json()).toEqual({ status: "ok" });
  });

  test("each of 300 concurrent calls gets its own response", async () => {
    const ids = Array.from({ length: 300 }, (_, n) => `n${n}`);
    const responses = await Promise.all(
      ids.map((id) => sendExecuteRequest(server.url, `(await api.notes.get({ id: "${id}" })).id`, ANN)),
    );
    expect(responses.map(({ text }) => text)).toEqual(ids);
  });

  test("a saved result belongs to its caller and its replica", async () => {
    const read = `saved("${extractSavedId((await sendExecuteRequest(server.url, `"x".repeat(30000)`, ANN)).notes)}").length`;
    expect((await sendExecuteRequest(server.url, read, ANN)).text).toBe("30000");
    expect((await sendExecuteRequest(server.url, read, BOB)).text).toMatch(/not among your saved results/);
    expect((await sendExecuteRequest((await startServer()).url, read, ANN)).text).toMatch(/another replica/);
  });

  test("a caller that disconnects stops its program", async () => {
    const controller = new AbortController();
    const call = sendExecuteRequest(server.url, STUCK, ANN, { signal: controller.signal }).catch(() => {});
    await waitUntil(() => expect(notes.listRequestLines()).toHaveLength(1));
    controller.abort();
    await call;
    await waitUntil(() => expect(notes.api.aborted).toEqual(["GET /notes/stuck"]));
  });
});

test("a token is generated on loopback, and is required on any other address", async () => {
  const server = await startServer({ HTTP_TOKEN: "" });
  expect((await sendExecuteRequest(server.url, "1")).status).toBe(401);
  expect((await sendExecuteRequest(server.url, "1", createBearerHeaders(server.logs[0].token))).text).toBe("1");
  await expect(startServer({ HTTP_TOKEN: "" }, ["--host", "0.0.0.0"])).rejects.toThrow(
    /Exit 2: Set TEST_MCP_HTTP_TOKEN/,
  );
});

test("programs are limited per caller and in total", async () => {
  const server = await startServer({ MAX_CALLER_PROGRAMS: 5, MAX_PROGRAMS: 6 });
  const controller = new AbortController();
  const startStuckProgram = (headers) =>
    sendExecuteRequest(server.url, STUCK, headers, { signal: controller.signal }).catch(() => {});
  const stuck = [ANN, ANN, ANN, ANN, ANN].map(startStuckProgram);
  await waitUntil(() => expect(notes.listRequestLines()).toHaveLength(5));
  const rejected = await sendExecuteRequest(server.url, "1", ANN);
  expect(rejected.status).toBe(429);
  expect(rejected.headers.get("retry-after")).toBe("1");
  expect((await sendExecuteRequest(server.url, "1", BOB)).text).toBe("1");
  stuck.push(startStuckProgram(BOB));
  await waitUntil(() => expect(notes.listRequestLines()).toHaveLength(6));
  expect(await sendExecuteRequest(server.url, "1", BOB)).toMatchObject({
    status: 503,
    text: expect.stringMatching(/MAX_PROGRAMS/),
  });
  controller.abort();
  await Promise.all(stuck);
});

test("every call of a burst that exceeds the caller's limit gets status 429", async () => {
  const server = await startServer({ MAX_CALLER_PROGRAMS: 5 });
  const controller = new AbortController();
  const statuses = [];
  const calls = Array.from({ length: 40 }, async () => {
    statuses.push((await sendExecuteRequest(server.url, STUCK, ANN, { signal: controller.signal })).status);
  });
  await waitUntil(() => expect(statuses).toHaveLength(35));
  await waitUntil(() => expect(notes.listRequestLines()).toHaveLength(5));
  controller.abort();
  await Promise.allSettled(calls);
  expect(statuses).toEqual(Array(35).fill(429));
});

test("one caller's infinite loops leave a process for another caller's long computation", async () => {
  const server = await startServer({ MAX_PROCESSES: 3 });
  const controller = new AbortController();
  const infiniteLoop = "async () => { await api.notes.list(); while (1) {} }";
  const loops = [1, 2, 3].map(() =>
    sendExecuteRequest(server.url, infiniteLoop, ANN, { signal: controller.signal }).catch(() => {}),
  );
  await waitUntil(() => expect(notes.listRequestLines()).toHaveLength(3));
  expect(
    (await sendExecuteRequest(server.url, "const end = Date.now() + 800; while (Date.now() < end); 1", BOB)).text,
  ).toBe("1");
  controller.abort();
  await Promise.all(loops);
});

test("a 2025 client's cancellation stops its own program, and not that of another client with its token", async () => {
  const server = await startServer();
  const [cancelling, other] = await Promise.all(
    [1, 2].map(async () => {
      const client = new LegacyClient({ name: "legacy", version: "1" });
      await client.connect(new LegacyTransport(new URL(server.url), { requestInit: { headers: ANN } }));
      return client;
    }),
  );
  const callExecute = (client, id, signal) => {
    const code = `async () => { for (let n = 0; n < 6; n++) { await api.notes.delete({ id: "${id}" }); await ${SLOW} } return 1 }`;
    return client.callTool({ name: "execute", arguments: { code } }, undefined, { signal });
  };
  const controller = new AbortController();
  const cancelled = callExecute(cancelling, "a", controller.signal).catch(() => "cancelled");
  const finished = callExecute(other, "b");
  const countDeletes = (id) => notes.listRequestLines().filter((line) => line === `DELETE /notes/${id}`).length;
  await waitUntil(() => expect([countDeletes("a"), countDeletes("b")]).not.toContain(0));
  controller.abort();
  expect(await cancelled).toBe("cancelled");
  expect((await finished).content[0].text).toBe("1");
  expect(countDeletes("b")).toBe(6);
  expect(countDeletes("a")).toBeLessThan(4);
  await Promise.all([cancelling.close(), other.close()]);
});

test("a paused program belongs to its caller and its replica, and counts against that caller's limit", async () => {
  const settings = { TIMEOUT_MS: 1_000, MAX_CALLER_PROGRAMS: 1 };
  const [server, replica] = await Promise.all([startServer(settings), startServer(settings)]);
  const paused = await sendExecuteRequest(
    server.url,
    "await new Promise((resolve) => setTimeout(resolve, 1500)); 7",
    ANN,
  );
  const [resume] = /async \(\) => resume\(.*\)/.exec(paused.text);
  expect((await sendExecuteRequest(server.url, resume, BOB)).text).toMatch(/not among your paused programs/);
  expect((await sendExecuteRequest(replica.url, resume, ANN)).text).toMatch(/another replica/);
  expect((await sendExecuteRequest(server.url, "1", ANN)).text).toMatch(/TEST_MCP_MAX_CALLER_PROGRAMS/);
  expect((await sendExecuteRequest(server.url, resume, ANN)).text).toBe("7");
});

test("each caller's own credential is used, with no fallback to the server's", async () => {
  const server = await startServer({ HTTP_CREDENTIAL_HEADER: "X-Api-Credential" });
  const createHeaders = (credential) => ({ ...ANN, "x-api-credential": credential });
  await Promise.all(
    ["first-credential", "second-credential"].map((credential) =>
      sendExecuteRequest(server.url, `api.notes.get({ id: "${credential}" })`, createHeaders(credential)),
    ),
  );
  for (const { url, headers } of notes.api.requests) expect(headers.authorization).toBe(`Bearer ${url.split("/")[2]}`);
  expect((await sendExecuteRequest(server.url, "api.notes.list()", ANN)).text).toMatch(/credential/);
  expect((await sendExecuteRequest(server.url, "api.notes.list()", createHeaders("anns-own-http-token"))).status).toBe(
    403,
  );
  expect(notes.listRequestLines()).toHaveLength(2);
  const id = extractSavedId(
    (await sendExecuteRequest(server.url, `"x".repeat(30000)`, createHeaders("first-credential"))).notes,
  );
  expect((await sendExecuteRequest(server.url, `saved("${id}")`, createHeaders("second-credential"))).text).toMatch(
    /not among your saved/,
  );
});

test("SIGTERM lets running programs finish, even when it reaches the sandbox too", async () => {
  const server = await startServer();
  const call = sendExecuteRequest(
    server.url,
    `async () => { for (let n = 0; n < 5; n++) await ${SLOW}; return "finished" }`,
    ANN,
  );
  await waitUntil(() => expect(notes.listRequestLines()).not.toEqual([]));
  const children = listChildProcesses(server.pid);
  for (const pid of children) process.kill(pid, "SIGTERM");
  expect(await Promise.all([server.stop(), call])).toMatchObject([0, { text: "finished" }]);
  await waitUntil(() => expect(filterRunningPids(children)).toEqual([]));
});

describe("OAuth access tokens", () => {
  const RESOURCE = "https://mcp.example.test/mcp";
  const [issuer, untrustedIssuer] = [new OAuth2Server(), new OAuth2Server()];
  const createTokenHeaders = async (tokenIssuer, claims) => {
    const transform = (_header, payload) =>
      Object.assign(payload, { sub: "ann", aud: RESOURCE, scope: "mcp", ...claims });
    return createBearerHeaders(await tokenIssuer.issuer.buildToken({ scopesOrTransform: transform }));
  };
  let server;
  beforeAll(async () => {
    await Promise.all([issuer, untrustedIssuer].map((mock) => mock.issuer.keys.generate("ES256")));
    await issuer.start(0, "127.0.0.1");
    issuer.issuer.url = untrustedIssuer.issuer.url = `http://127.0.0.1:${issuer.address().port}`;
    const oauth = { HTTP_OAUTH_ISSUER: issuer.issuer.url, HTTP_OAUTH_SCOPES: "mcp", HTTP_PUBLIC_URL: RESOURCE };
    server = await startServer({ HTTP_TOKEN: "", ...oauth });
  });
  afterAll(() => issuer.stop());

  test("a 401 leads to the metadata, which names the issuer", async () => {
    const challenge = (await sendExecuteRequest(server.url, "1")).headers.get("www-authenticate");
    const path = "/.well-known/oauth-protected-resource/mcp";
    expect(challenge).toContain(`resource_metadata="https://mcp.example.test${path}"`);
    const metadata = await (await fetch(new URL(path, server.url))).json();
    expect(metadata).toMatchObject({ resource: RESOURCE, authorization_servers: [issuer.issuer.url] });
  });

  test("a valid token is accepted and is not forwarded to the API", async () => {
    expect(
      (await sendExecuteRequest(server.url, "api.notes.get({ id: '1' })", await createTokenHeaders(issuer))).text,
    ).toBe('{"id":"1"}');
    expect(notes.api.requests[0].headers.authorization).toBe(`Bearer ${NOTES_API_TOKEN}`);
  });

  test.each([
    [{ aud: "https://other.example.test" }, 401],
    [{ aud: undefined }, 401],
    [{ iss: "https://other.example.test" }, 401],
    [{ exp: 1 }, 401],
    [{ exp: undefined }, 401],
    [{ scope: "other" }, 403],
  ])("a token with %o gets status %i", async (claims, status) => {
    expect((await sendExecuteRequest(server.url, "1", await createTokenHeaders(issuer, claims))).status).toBe(status);
  });

  test("a token that is unsigned or signed by another key gets status 401", async () => {
    const signed = await createTokenHeaders(untrustedIssuer);
    const unsigned = `${Buffer.from('{"alg":"none"}').toString("base64url")}.${signed.authorization.split(".")[1]}.`;
    for (const headers of [signed, createBearerHeaders(unsigned)])
      expect((await sendExecuteRequest(server.url, "1", headers)).status).toBe(401);
  });
});
