import { existsSync, mkdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { decodeJwt } from "jose";
import { OAuth2Server } from "oauth2-mock-server";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { createTempDirectory } from "../support/directories.ts";
import { createProgramContext, createTestGateway } from "../support/gateway.ts";
import { startOidcProvider } from "../support/oidc-provider.ts";
import { createTestClient, sendMockResponse } from "../support/test-client.ts";

const READ = { "read GET /at": {}, "write POST /at": {} };
const createOAuthSpec = (flows) => ({
  components: { securitySchemes: { o: { type: "oauth2", flows } } },
  security: [{ o: ["notes"] }],
});

describe("client credentials", () => {
  async function setUp(settings = {}, scheme = undefined) {
    const provider = await startOidcProvider();
    const spec = createOAuthSpec({ clientCredentials: { tokenUrl: `${provider.url}/token`, scopes: {} } });
    if (scheme) spec.components.securitySchemes.o = scheme(provider);
    const all = { CLIENT_ID: "service", CLIENT_SECRET: provider.secret, ...settings };
    return { provider, ...(await createTestClient(READ, { spec, settings: all, respond: provider.handleApiRequest })) };
  }

  it("get one token with the spec's scopes, which no program sees", async () => {
    const { api, provider } = await setUp();
    expect(await api.read()).toEqual({ scope: "notes", echo: "Bearer __REDACTED_SECRET__" });
    await api.write();
    expect(provider.grants).toEqual(["client_credentials"]);
  });

  it("are refreshed once when the token is rejected with twenty calls in flight", async () => {
    const { api, provider, requests } = await setUp({ MAX_CONCURRENT_REQUESTS: 20 });
    await api.read();
    await provider.revoke(requests[0]);
    const all = await Promise.all(Array.from({ length: 20 }, (_, index) => (index % 2 ? api.read() : api.write())));
    expect(all.map(({ scope }) => scope)).toEqual(Array(20).fill("notes"));
    expect([provider.grants.length, requests.length]).toEqual([2, 41]);
  });

  it("are refreshed before a token that is known to have expired is sent", async () => {
    const { api, provider, requests } = await setUp();
    await api.read();
    const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 601_000);
    onTestFinished(() => clock.mockRestore());
    await Promise.all([api.read(), api.read()]);
    expect([provider.grants.length, requests.length]).toEqual([2, 3]);
  });

  it("find their endpoint by OpenID Connect discovery", async () => {
    const { api } = await setUp({}, ({ url }) => ({
      type: "openIdConnect",
      openIdConnectUrl: `${url}/.well-known/openid-configuration`,
    }));
    expect((await api.read()).scope).toBe("notes");
  });

  it("name their settings when the server rejects them", async () => {
    const { api, requests } = await setUp({ CLIENT_SECRET: "wrong" });
    await expect(api.read()).rejects.toThrow(/invalid_client.*TEST_MCP_CLIENT_ID and TEST_MCP_CLIENT_SECRET/);
    expect(requests).toEqual([]);
  });

  it("are never used for a caller who supplies a credential", async () => {
    const { api, client, provider } = await setUp();
    await api.read();
    await expect(createProgramContext(client, { credential: "stale" }).api.read()).rejects.toThrow("401");
    expect(provider.grants).toHaveLength(1);
  });

  it("are sent in the body to a relative endpoint that accepts them only there", async () => {
    const handleRequest = ({ url, body, headers }, response) => {
      if (url !== "/v1/token") return { sent: headers.authorization };
      return `${body}`.includes("client_secret=s") ? { access_token: "short" } : sendMockResponse(response, 401);
    };
    const spec = createOAuthSpec({ clientCredentials: { tokenUrl: "token", scopes: {} } });
    const { api } = await createTestClient(READ, {
      spec,
      respond: handleRequest,
      base: "/v1",
      settings: { CLIENT_ID: "i", CLIENT_SECRET: "s" },
    });
    expect(await api.read()).toEqual({ sent: "Bearer __REDACTED_SECRET__" });
  });
});

describe("a saved login", () => {
  async function setUp() {
    let refreshCount = 0;
    const handleRequest = async ({ url, body, headers }, response) => {
      if (url !== "/token") return headers.authorization;
      if (!`${body}`.includes(`refresh_token=r${refreshCount}`))
        return sendMockResponse(response, 400, {}, { error: "invalid_grant" });
      refreshCount++;
      await setTimeout(30);
      return { access_token: `a${refreshCount}`, refresh_token: `r${refreshCount}` };
    };
    const file = join(createTempDirectory(), "login.json");
    const spec = createOAuthSpec({ authorizationCode: { authorizationUrl: "/login", tokenUrl: "/token", scopes: {} } });
    const testClient = await createTestClient(READ, { spec, respond: handleRequest, settings: { LOGIN_FILE: file } });
    const login = {
      accessToken: "a0",
      refreshToken: "r0",
      renewAt: 1,
      clientId: "c",
      tokenUrl: `${testClient.url}/token`,
    };
    writeFileSync(file, JSON.stringify({ format: 1, logins: { [testClient.url]: login } }));
    return { ...testClient, file };
  }

  it("has its refresh token used once when two servers refresh concurrently", async () => {
    const { api, catalog, url, file, requests } = await setUp();
    const other = createTestGateway(catalog, { BASE_URL: url, LOGIN_FILE: file });
    onTestFinished(() => other.close());
    expect(await Promise.all([api.read(), createProgramContext(other).api.read()])).toEqual(["Bearer a1", "Bearer a1"]);
    expect(requests.filter((request) => request.url === "/token")).toHaveLength(1);
  });

  it("has its new refresh token saved though the server stops in the middle of a refresh", async () => {
    const { api, client, file, requests, url } = await setUp();
    api.read().catch(() => {});
    while (requests.length === 0) await setTimeout(1);
    await client.close();
    expect(JSON.parse(readFileSync(file, "utf8")).logins[url].refreshToken).toBe("r1");
    expect(existsSync(`${file}.lock`)).toBe(false);
  });

  it("is read from a file of the first format", async () => {
    const { api, file, url, getLastRequest } = await setUp();
    const sample = readFileSync(new URL("login-v1.json", import.meta.url), "utf8");
    writeFileSync(file, sample.replaceAll("http://127.0.0.1:8080", url));
    await api.read();
    expect(getLastRequest().headers.authorization).toBe("Bearer sample-access-token");
  });

  it("is refreshed though a server exited while it held the lock", async () => {
    const { api, file } = await setUp();
    mkdirSync(`${file}.lock`);
    utimesSync(`${file}.lock`, 0, 0);
    expect(await api.read()).toBe("Bearer a1");
  });
});

describe("the password flow", () => {
  it("logs the user in, and then uses the refresh token", async () => {
    const server = new OAuth2Server();
    await server.issuer.keys.generate("ES256");
    await server.start(0, "127.0.0.1");
    onTestFinished(() => server.stop());
    const grants = [];
    server.service.on("beforeResponse", (_, { body }) => grants.push(body));
    const spec = createOAuthSpec({
      password: { tokenUrl: `http://127.0.0.1:${server.address().port}/token`, scopes: {} },
    });
    let requestCount = 0;
    const handleRequest = ({ headers }, response) =>
      ++requestCount === 2 ? sendMockResponse(response, 401) : decodeJwt(headers.authorization.slice(7));
    const { api } = await createTestClient(READ, {
      spec,
      respond: handleRequest,
      settings: { USERNAME: "ann", PASSWORD: "p&ss word" },
    });
    expect((await api.read()).sub).toBe("ann");
    await api.read();
    expect(grants).toMatchObject([
      { grant_type: "password", username: "ann", password: "p&ss word", scope: "notes" },
      { grant_type: "refresh_token" },
    ]);
  });
});
