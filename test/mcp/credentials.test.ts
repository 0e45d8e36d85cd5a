import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createTempDirectory } from "../support/directories.ts";
import { createTestSpec, generateTestPackage, getPackageBin, prefixSettings } from "../support/generate.ts";
import { connectPackage } from "../support/mcp.ts";
import { startMockApi } from "../support/mock-api.ts";
import { createPaths, sendMockResponse, startMockApiForTest } from "../support/test-client.ts";

const [TOKEN, AUDIT_KEY] = ["17|5d0c81f2a9b34e77c6d1", "an-audit-key-2931"];
const PLACEHOLDER = "__REDACTED_SECRET__";
let packageDirectory;
let api;
let fileServer;

beforeAll(async () => {
  fileServer = await startMockApi(({ headers }) => ({ sawKey: "x-key" in headers || "authorization" in headers }));
  api = await startMockApi(({ url, headers }, response) => {
    if (url === "/audit")
      return headers["x-audit-key"] === AUDIT_KEY ? { entries: 3 } : sendMockResponse(response, 401);
    if (headers["x-key"] !== TOKEN) return sendMockResponse(response, 401);
    return { key: TOKEN.slice(3), encoded: btoa(`key=${TOKEN}`), stage: headers["x-stage"] };
  });
  const createApiKeyScheme = (name) => ({ type: "apiKey", in: "header", name });
  const paths = createPaths({
    "profile GET /profile": {},
    "audit GET /audit": { security: [{ audit: [] }] },
    "logo GET /logo": { security: [], servers: [{ url: "https://files.test" }] },
  });
  const securitySchemes = {
    jwt: { type: "http", scheme: "bearer" },
    key: createApiKeyScheme("X-Key"),
    audit: createApiKeyScheme("X-Audit-Key"),
  };
  packageDirectory = await generateTestPackage(
    createTestSpec(paths, { components: { securitySchemes }, security: [{ jwt: [] }, { key: [] }] }),
  );
});
afterAll(() => Promise.all([api.close(), fileServer.close()]));

describe("a program", () => {
  test("each operation gets its own credential, and the program sees none of them", async () => {
    const server = await connectPackage(packageDirectory, {
      BASE_URL: api.url,
      BASE_URL_FILES: fileServer.url,
      TOKEN,
      TOKEN_FOR_AUDIT: AUDIT_KEY,
      HEADERS: '{"X-Stage":"preproduction-west"}',
    });
    const program = "async () => [await api.profile(), await api.audit(), await api.logo()]";
    expect(await server.evaluate(program).finally(() => server.close())).toEqual([
      { key: PLACEHOLDER, encoded: PLACEHOLDER, stage: "preproduction-west" },
      { entries: 3 },
      { sawKey: false },
    ]);
  });
});

test("a command that is stopped during a refresh still saves the new refresh token", async () => {
  const issuer = await startMockApiForTest(async () => {
    command.kill("SIGTERM");
    await setTimeout(300);
    return { access_token: "new-access", refresh_token: "new-refresh" };
  });
  const LOGIN_FILE = join(createTempDirectory(), "login.json");
  const login = { accessToken: "old", refreshToken: "old", renewAt: 1, clientId: "c", tokenUrl: issuer.url };
  writeFileSync(LOGIN_FILE, JSON.stringify({ format: 1, logins: { [api.url]: login } }));
  const env = prefixSettings({ BASE_URL: api.url, AUTHORIZATION_URL: issuer.url, LOGIN_FILE });
  const command = spawn(process.execPath, [getPackageBin(packageDirectory), "execute", "api.profile()"], {
    env,
    stdio: "ignore",
  });
  await once(command, "exit");
  expect(JSON.parse(readFileSync(LOGIN_FILE, "utf8")).logins[api.url].refreshToken).toBe("new-refresh");
});
