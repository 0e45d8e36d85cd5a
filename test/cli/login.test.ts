import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { runLoginCommand } from "../../templates/runtime/cli/login.ts";
import { PackageCatalog } from "../../templates/runtime/core/catalog/package-catalog.ts";
import { createTempDirectory } from "../support/directories.ts";
import { createProgramContext, createTestGateway } from "../support/gateway.ts";
import { completeBrowserLogin, startOidcProvider } from "../support/oidc-provider.ts";
import { createTestClient, startMockApiForTest } from "../support/test-client.ts";

async function setUpLogin(settings = {}) {
  const provider = await startOidcProvider();
  const authorizationCode = { authorizationUrl: `${provider.url}/auth`, tokenUrl: `${provider.url}/token`, scopes: {} };
  const spec = {
    components: { securitySchemes: { o: { type: "oauth2", flows: { authorizationCode } } } },
    security: [{ o: ["openid", "notes"] }],
  };
  const env = { HOME: createTempDirectory() };
  const testClient = await createTestClient(
    { "read GET /at": {} },
    { spec, env, respond: provider.handleApiRequest, settings: { CLIENT_ID: "desktop", ...settings } },
  );
  const printed = [];
  for (const stream of ["log", "error"]) vi.spyOn(console, stream).mockImplementation((line) => printed.push(line));
  onTestFinished(() => vi.restoreAllMocks());

  /** Runs the login command, and passes the URL that it prints to `visit`. */
  const runLogin = async (visit = (url) => completeBrowserLogin(url, "ann")) => {
    const exitCode = runLoginCommand(new PackageCatalog(testClient.catalog.read), testClient.client.settings);
    await visit(await vi.waitFor(() => new URL(/^http\S+/m.exec(printed.join("\n"))[0]), 10_000));
    return exitCode;
  };
  /** Simulates a server that starts after the login, with only `BASE_URL` set. */
  const startNewClient = (BASE_URL = testClient.url) => {
    const client = createTestGateway(testClient.catalog, { BASE_URL }, { env });
    onTestFinished(() => client.close());
    return createProgramContext(client).api;
  };
  return {
    ...testClient,
    provider,
    printed,
    runLogin,
    startNewClient,
    file: join(env.HOME, ".config/codemode-mcp/test-mcp/login.json"),
  };
}

describe("login", () => {
  it("saves tokens with mode 0600, and a running server then uses them", async () => {
    const { api, client, runLogin, file, printed } = await setUpLogin();
    await expect(api.read()).rejects.toThrow(/log in \(node ".*bin\.js" login\)/);
    expect(await runLogin()).toBe(0);
    expect(await createProgramContext(client).api.read()).toMatchObject({
      user: "ann",
      echo: "Bearer __REDACTED_SECRET__",
    });
    expect(statSync(file).mode & 0o777).toBe(0o600);
    const [saved] = Object.values(JSON.parse(readFileSync(file, "utf8")).logins);
    expect(printed.join()).not.toMatch(new RegExp(`${saved.refreshToken}|${saved.accessToken}`));
  });

  it("lets servers share a refresh token that rotates on each use", async () => {
    const { runLogin, startNewClient, provider, getLastRequest } = await setUpLogin();
    await runLogin();
    const [first, second] = [startNewClient(), startNewClient()];
    await Promise.all([first.read(), second.read()]);
    for (const api of [first, second]) {
      await provider.revoke(getLastRequest());
      await Promise.all(Array.from({ length: 20 }, () => api.read()));
      expect((await Promise.all([first.read(), second.read()])).map(({ user }) => user)).toEqual(["ann", "ann"]);
    }
    expect(provider.grants).toEqual(["authorization_code", "refresh_token", "refresh_token"]);
  });

  it("does not send its tokens to another origin", async () => {
    const { runLogin, startNewClient } = await setUpLogin();
    await runLogin();
    const other = await startMockApiForTest();
    await startNewClient(other.url).read();
    expect(other.requests[0].headers.authorization).toBeUndefined();
  });

  it("ignores a redirect with the wrong state, and reports a denial", async () => {
    const { runLogin, printed } = await setUpLogin();
    const exitCode = await runLogin(async ({ searchParams }) => {
      const redirectUri = searchParams.get("redirect_uri");
      expect((await fetch(`${redirectUri}?code=forged&state=other`)).status).toBe(400);
      await fetch(`${redirectUri}?error=access_denied&state=${searchParams.get("state")}`);
    });
    expect(exitCode).toBe(1);
    expect(printed.at(-1)).toBe("The login failed. Authorization was denied: access_denied");
  });

  it("names the missing setting", async () => {
    const { catalog, client } = await setUpLogin({ CLIENT_ID: "" });
    await expect(runLoginCommand(new PackageCatalog(catalog.read), client.settings)).rejects.toThrow(
      "Set TEST_MCP_CLIENT_ID",
    );
  });

  it("rejects a login file with a newer format", async () => {
    const { runLogin, startNewClient, file } = await setUpLogin();
    await runLogin();
    writeFileSync(file, '{"format":2}');
    await expect(startNewClient().read()).rejects.toThrow("newer version");
  });
});
