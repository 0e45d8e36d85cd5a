import { decodeJwt } from "jose";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { createTempDirectory } from "../support/directories.ts";
import { API_AUDIENCE, MCP_AUDIENCE, startExchangeIssuer } from "../support/exchange-issuer.ts";
import { createTestSpec, generateTestPackage } from "../support/generate.ts";
import { connectHttp, createBearerHeaders, sendExecuteRequest, startHttpServer } from "../support/http.ts";
import { startMockApi } from "../support/mock-api.ts";
import { createPaths, sendMockResponse } from "../support/test-client.ts";

const ME = 'api.request({ path: "/me" })';
let issuer;
let api;
let packageDirectory;

beforeAll(async () => {
  issuer = await startExchangeIssuer();
  api = await startMockApi(async ({ headers }, response) => {
    const user = await issuer.getTokenSubject(headers.authorization.slice("Bearer ".length), API_AUDIENCE);
    if (!user) return sendMockResponse(response, 401);
    response.setHeader("set-cookie", `visitor=${user}`);
    return { user, cookie: headers.cookie, authorization: headers.authorization };
  });
  packageDirectory = await generateTestPackage(createTestSpec(createPaths({ "me GET /me": {}, "add POST /me": {} })));
});
afterAll(() => Promise.all([issuer.close(), api.close()]));

function createSettings(overrides) {
  return {
    BASE_URL: api.url,
    HTTP_OAUTH_ISSUER: issuer.url,
    HTTP_OAUTH_AUDIENCE: MCP_AUDIENCE,
    HTTP_TOKEN_EXCHANGE: "1",
    CLIENT_ID: "mcp",
    CLIENT_SECRET: issuer.secret,
    AUDIENCE: API_AUDIENCE,
    ...overrides,
  };
}

describe("under token exchange", () => {
  let server;
  beforeAll(async () => {
    server = await startHttpServer(
      packageDirectory,
      createSettings({ FILES: createTempDirectory(), TOKEN: "operator-token" }),
    );
  });
  afterAll(() => server.stop());

  async function connectAs(user) {
    const client = await connectHttp(server.url, createBearerHeaders(await issuer.issueToken(user, MCP_AUDIENCE)));
    onTestFinished(client.close);
    return client;
  }

  test("two callers act as themselves, each with one exchange and with cookies of their own", async () => {
    issuer.exchanged.length = 0;
    const callers = await Promise.all(["ada", "bo"].map(connectAs));
    const first = await Promise.all(callers.map((caller) => caller.evaluate(ME)));
    const second = await Promise.all(callers.map((caller) => caller.evaluate(ME)));
    const authorization = "Bearer __REDACTED_SECRET__";
    expect(first).toEqual(["ada", "bo"].map((user) => ({ user, authorization })));
    expect(second.map(({ cookie }) => cookie)).toEqual(["visitor=ada", "visitor=bo"]);
    expect(issuer.exchanged.toSorted()).toEqual(["ada", "bo"]);
    expect(JSON.stringify(server.logs)).not.toContain("eyJ");
  });

  test("neither caller sees the other's files", async () => {
    const [ada, bo] = await Promise.all(["ada", "bo"].map(connectAs));
    const { path } = await ada.evaluate('files.write("diary.txt", "private")');
    const read = `files.readText(${JSON.stringify(path)})`;
    expect((await ada.execute(read)).text).toContain("private");
    expect((await bo.execute(read)).isError).toBe(true);
    expect(await bo.evaluate("files.list()")).toEqual([]);
  });

  test("a caller whose exchange is rejected sends no request to the API", async () => {
    const sentBefore = api.requests.length;
    const { text } = await (await connectAs("unauthorized")).execute(ME);
    expect(text).toMatch(/invalid_grant.*TEST_MCP_AUDIENCE/);
    expect(api.requests).toHaveLength(sentBefore);
  });
});

test("a paused program continues with the token that resumes it, once its own has expired", async () => {
  const server = await startHttpServer(packageDirectory, createSettings({ TIMEOUT_MS: 1000 }));
  onTestFinished(server.stop);
  const shortLived = await issuer.issueToken("cy", MCP_AUDIENCE, 1);
  const code = `async () => { await new Promise((resolve) => setTimeout(resolve, 1300)); return ${ME} }`;
  const paused = await sendExecuteRequest(server.url, code, createBearerHeaders(shortLived));
  await vi.waitFor(() => expect(Date.now()).toBeGreaterThan(decodeJwt(shortLived).exp * 1000), { timeout: 5000 });
  const [resume] = /async \(\) => resume\(.*?\)/.exec(paused.text);
  const { text } = await sendExecuteRequest(
    server.url,
    resume,
    createBearerHeaders(await issuer.issueToken("cy", MCP_AUDIENCE)),
  );
  expect(JSON.parse(text).user).toBe("cy");
});

test.each([
  [{ CLIENT_ID: "" }, "needs TEST_MCP_CLIENT_ID"],
  [{ HTTP_TOKEN: "shared" }, "remove TEST_MCP_HTTP_TOKEN"],
])("token exchange does not start with %o", async (settings, message) => {
  await expect(startHttpServer(packageDirectory, createSettings(settings))).rejects.toThrow(message);
});
