import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { $ } from "zx";
import { runLoginCommand } from "../../templates/runtime/cli/login.ts";
import { createTempDirectory } from "../support/directories.ts";
import { getPackageBin, prefixSettings } from "../support/generate.ts";
import { createPackageGateway, generateTwoApis, TOKENS } from "../support/multi-api.ts";
import { completeBrowserLogin, startOidcProvider } from "../support/oidc-provider.ts";
import { startMockApiForTest } from "../support/test-client.ts";

let packageDirectory;
beforeAll(async () => {
  packageDirectory = await generateTwoApis({
    components: { securitySchemes: { key: { type: "http", scheme: "bearer" } } },
    security: [{ key: [] }],
  });
});

function runNode(args, settings = {}) {
  const env = { PATH: process.env.PATH, ...prefixSettings(settings) };
  return $({ nothrow: true, quiet: true, env, stdio: ["ignore", "pipe", "pipe"] })`${process.execPath} ${args}`;
}
const runCli = (args, settings) => runNode([getPackageBin(packageDirectory), ...args], settings);

test("doctor checks every API, or the one that is named", async () => {
  const { url } = await startMockApiForTest(({ headers }, response) => {
    response.statusCode = headers.authorization ? 200 : 401;
    return {};
  });
  const settings = { DESK_BASE_URL: url, ...TOKENS };
  const allApis = await runCli(["doctor"], settings);
  expect(allApis.stdout).toMatch(
    /api\.billing\n.*PROBLEM.*TEST_MCP_BILLING_BASE_URL.*api\.desk\n.*TEST_MCP_DESK_TOKEN is set/s,
  );
  expect(allApis.exitCode).toBe(1);
  const singleApi = await runCli(["doctor", "desk"], settings);
  expect(singleApi.stdout).not.toMatch(/billing|secret/i);
  expect(singleApi.exitCode).toBe(0);
  expect((await runCli(["doctor", "sales"])).stderr).toContain("Its APIs are billing, desk.");
});

test("config prints what each API still needs, and no secret", async () => {
  const settings = {
    DESK_TOKEN_COMMAND: "echo hidden",
    DESK_BASE_URL: "http://127.0.0.1:1",
    DESK_HEADERS: '{"a":"hidden"}',
  };
  const { stdout } = await runCli(["config", "cursor"], settings);
  const [{ env }] = Object.values(JSON.parse(stdout).mcpServers);
  expect(env).toMatchObject({
    TEST_MCP_DESK_BASE_URL: "http://127.0.0.1:1",
    TEST_MCP_BILLING_TOKEN: expect.any(String),
  });
  expect(env).not.toHaveProperty("TEST_MCP_DESK_TOKEN");
  expect(stdout).not.toContain("hidden");
});

test("the exported client takes each API's settings, and a secret from a file", async () => {
  const { url, requests } = await startMockApiForTest();
  const DESK_TOKEN_FILE = join(createTempDirectory(), "token");
  writeFileSync(DESK_TOKEN_FILE, `${TOKENS.DESK_TOKEN}\n`);
  const settings = { BILLING_BASE_URL: url, BILLING_TOKEN: TOKENS.BILLING_TOKEN, DESK_BASE_URL: url, DESK_TOKEN_FILE };
  const script = `const { createClient } = await import("${pathToFileURL(join(packageDirectory, "runtime/client/index.js"))}");
    const { api } = createClient(${JSON.stringify(settings)});
    await api.billing.list();
    await api.desk.list();`;
  expect(await runNode(["--input-type=module", "--eval", script])).toMatchObject({ stderr: "", exitCode: 0 });
  expect(requests.map(({ headers }) => headers.authorization)).toEqual(
    Object.values(TOKENS).map((token) => `Bearer ${token}`),
  );
});

test("a server whose host disconnects before the sandbox has started exits cleanly", async () => {
  expect(await runCli([])).toMatchObject({ stderr: "", exitCode: 0 });
});

test.each(["the default files", "one file"])(
  "a login is for one API, though both share an origin and use %s",
  async (files) => {
    const provider = await startOidcProvider();
    const { url, requests } = await startMockApiForTest(({ url }) =>
      url === "/tickets" ? { seen: getIssuedToken() } : {},
    );
    const env = { HOME: createTempDirectory() };
    const settings = {};
    for (const api of ["BILLING", "DESK"]) {
      settings[`${api}_BASE_URL`] = url;
      settings[`${api}_CLIENT_ID`] = "desktop";
      settings[`${api}_SCOPES`] = "openid notes";
      settings[`${api}_AUTHORIZATION_URL`] = `${provider.url}/auth`;
      settings[`${api}_TOKEN_URL`] = `${provider.url}/token`;
      if (files === "one file") settings[`${api}_LOGIN_FILE`] = join(env.HOME, "logins.json");
    }
    const gateway = createPackageGateway(packageDirectory, settings, { env });
    const { logins } = gateway.apis.get("billing").credentials;
    const getIssuedToken = () => logins.getLogin(url).accessToken;
    const logSpy = vi.spyOn(console, "log").mockImplementation(() => {});
    onTestFinished(() => vi.restoreAllMocks());

    await expect(runLoginCommand(gateway.catalog, gateway.settings)).rejects.toThrow("login billing, or login desk");
    const exitCode = runLoginCommand(gateway.catalog, gateway.settings, "billing");
    await completeBrowserLogin(
      await vi.waitFor(() => new URL(/^http\S+/m.exec(logSpy.mock.calls.join("\n"))[0]), 10_000),
      "ann",
    );
    expect(await exitCode).toBe(0);
    expect(existsSync(join(env.HOME, ".config/codemode-mcp/test-mcp/billing/login.json"))).toBe(files !== "one file");

    const session = gateway.createSession();
    expect((await session.send({ name: "desk.list" })).body).toBe('{"seen":"__REDACTED_SECRET__"}');
    await session.send({ name: "billing.list" });
    expect(requests.map(({ headers }) => headers.authorization)).toEqual([undefined, `Bearer ${getIssuedToken()}`]);
  },
);
