import { describe, expect, it, onTestFinished, vi } from "vitest";
import { COOKIE_LOGIN_OPTIONS, createLoginApi, createLoginOperations, USER_SETTINGS } from "../support/login-api.ts";
import { createTestClient, getRejection, sendMockResponse } from "../support/test-client.ts";

const HTML = { "content-type": "text/html" };
const MAINTENANCE_PAGE = [200, HTML, "<h1>Back soon</h1>"];
const PASSWORD_FLOW = { user: { type: "oauth2", flows: { password: { tokenUrl: "/auth/login", scopes: {} } } } };
const LOGIN_KINDS = {
  token: { model: { login: "logIn" } },
  cookie: { model: { login: "logIn" }, appOptions: COOKIE_LOGIN_OPTIONS },
  oauth: { spec: { components: { securitySchemes: PASSWORD_FLOW } } },
};

/** While `outage.response` is set, the login returns it. */
async function createClient(kind) {
  const { appOptions, ...options } = LOGIN_KINDS[kind];
  const app = createLoginApi(appOptions);
  const outage = { response: undefined, loginCount: 0 };
  const respond = (request, response) => {
    if (!outage.response || request.url !== "/auth/login") return app.respond(request, response);
    outage.loginCount++;
    return sendMockResponse(response, ...outage.response);
  };
  const { api } = await createTestClient(createLoginOperations(), { ...options, respond, settings: USER_SETTINGS });
  return { api, app, outage };
}

async function createClientInOutage(kind, response) {
  const client = await createClient(kind);
  await client.api.read();
  client.app.expire();
  client.outage.response = response;
  return client;
}

describe.each(Object.keys(LOGIN_KINDS))("a %s login", (kind) => {
  it.each([
    ["a maintenance page", MAINTENANCE_PAGE],
    ["a page with a load balancer's cookie", [200, { ...HTML, "set-cookie": "node=b; HttpOnly" }, "<p>Upgrading</p>"]],
    ["a firewall's page", [403, HTML, "<p>Blocked</p>"]],
    ["a redirect to a status page", [302, { location: "/status" }]],
  ])("recovers from %s, and does not blame the password", async (_name, response) => {
    const { api, outage } = await createClientInOutage(kind, response);
    expect((await getRejection(api.read())).message).not.toContain("TEST_MCP_PASSWORD");
    outage.response = undefined;
    await expect(api.write()).resolves.toBeDefined();
  });

  it("recovers from a maintenance page at its first attempt", async () => {
    const { api, outage } = await createClient(kind);
    outage.response = MAINTENANCE_PAGE;
    await getRejection(api.read());
    outage.response = undefined;
    await expect(api.read()).resolves.toBeDefined();
  });

  it("backs off from a password that stops working, and recovers without a restart", async () => {
    const { api, outage } = await createClientInOutage(kind, [401, {}, { message: "no" }]);
    for (let index = 0; index < 5; index++) await getRejection(api.read());
    expect(outage.loginCount).toBe(2);
    outage.response = undefined;
    const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 301_000);
    onTestFinished(() => clock.mockRestore());
    await expect(api.read()).resolves.toBeDefined();
  });
});
