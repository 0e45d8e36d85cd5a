import { describe, expect, it } from "vitest";
import { createTestClient, sendMockResponse, startMockApiForTest } from "../support/test-client.ts";

const TOKEN = "the-usual-token-1";
const JWT = { type: "http", scheme: "bearer" };
const createHeaderScheme = (name) => ({ type: "apiKey", in: "header", name });
const OPERATIONS = { "read GET /at": {}, "write POST /at": {}, "health GET /health": {} };

function createSecuredClient(securitySchemes, security, options = {}, operations = OPERATIONS) {
  return createTestClient(operations, {
    spec: { components: { securitySchemes }, security },
    settings: { TOKEN },
    ...options,
  });
}

/** Returns the names of each request's credential headers. */
function listCredentialHeaders(requests) {
  return requests.map(({ headers }) =>
    Object.keys(headers)
      .filter((name) => /^(x-|authorization)/.test(name))
      .join(),
  );
}

describe("the first scheme", () => {
  const schemes = {
    jwt: JWT,
    key: createHeaderScheme("X-Key"),
    basic: { type: "http", scheme: "basic" },
    sudo: createHeaderScheme("X-Sudo"),
  };

  it.each([
    ["is the one that security names, though a bearer scheme exists", [{ key: [] }], "x-key"],
    ["is the first that security lists", [{ key: [] }, { jwt: [] }], "x-key"],
    [
      "is not Basic or an id, where a token's scheme is listed too",
      [{ basic: [] }, { sudo: [] }, { jwt: [] }],
      "authorization",
    ],
    ["is one that is sufficient alone", [{ key: [], sudo: [] }, { jwt: [] }], "authorization"],
  ])("%s", async (_, security, expected) => {
    const { api, requests, getLastRequest } = await createSecuredClient(schemes, security);
    await api.read();
    expect(listCredentialHeaders(requests)).toEqual([expected]);
    expect(getLastRequest().headers[expected]).toContain(TOKEN);
  });

  it("is one in Authorization for a token that has a prefix", async () => {
    const { api, getLastRequest } = await createSecuredClient(schemes, [{ key: [] }], {
      settings: { TOKEN: "Bearer abc" },
    });
    await api.read();
    expect(getLastRequest().headers.authorization).toBe("Bearer abc");
  });
});

describe("an alternative scheme", () => {
  const schemes = { jwt: JWT, key: createHeaderScheme("X-Key"), basic: { type: "http", scheme: "basic" } };
  const security = [{ jwt: [] }, { key: [] }, { basic: [] }];
  const createKeyOnlyHandler =
    (status) =>
    ({ url, headers }, response) =>
      url === "/health" || headers["x-key"] === TOKEN ? { ok: true } : sendMockResponse(response, status);

  it.each([401, 403])("is found after a %i, once for all concurrent calls", async (status) => {
    const { api, requests } = await createSecuredClient(schemes, security, { respond: createKeyOnlyHandler(status) });
    await Promise.all([api.read(), api.read(), api.read()]);
    expect(listCredentialHeaders(requests).filter((names) => names === "")).toHaveLength(1);
    requests.length = 0;
    await api.write();
    expect(listCredentialHeaders(requests)).toEqual(["x-key"]);
  });

  it("is still found after a public operation has accepted the wrong one", async () => {
    const { api } = await createSecuredClient(schemes, security, { respond: createKeyOnlyHandler(401) });
    await api.health();
    expect(await api.write()).toEqual({ ok: true });
  });

  it("is not tried for a write after a 403, or once a write has shown which is right", async () => {
    const forbidden = await createSecuredClient(schemes, security, { respond: createKeyOnlyHandler(403) });
    await expect(forbidden.api.write()).rejects.toThrow("403");
    expect(forbidden.requests).toHaveLength(1);

    let count = 0;
    const handleRequest = (_, response) => (count++ === 0 ? {} : sendMockResponse(response, 401));
    const { api, requests } = await createSecuredClient(schemes, security, { respond: handleRequest });
    await api.write();
    await expect(api.write()).rejects.toThrow("401");
    expect(requests).toHaveLength(2);
  });

  it("is never Basic, and is abandoned after a few attempts with a wrong token", async () => {
    const { api, requests } = await createSecuredClient(schemes, security, {
      respond: (_, response) => sendMockResponse(response, 401),
    });
    await Promise.allSettled(Array.from({ length: 20 }, () => api.read()));
    expect(requests).toHaveLength(23);
    expect(requests.some(({ headers }) => headers.authorization?.startsWith("Basic"))).toBe(false);
  });

  it("does not mask a wrong token with the anonymous response", async () => {
    const handleRequest = ({ headers }, response) =>
      headers.authorization ? sendMockResponse(response, 401) : ["public rows"];
    const { api } = await createSecuredClient(schemes, security, { respond: handleRequest });
    await expect(api.read()).rejects.toThrow("should check TEST_MCP_TOKEN");
  });

  it("is not tried if AUTH_SCHEME is set", async () => {
    const settings = { TOKEN, AUTH_SCHEME: "jwt" };
    const { api, requests } = await createSecuredClient(schemes, security, {
      respond: createKeyOnlyHandler(401),
      settings,
    });
    await expect(api.read()).rejects.toThrow("401");
    expect(requests).toHaveLength(1);
  });
});

describe("a key for some operations", () => {
  const schemes = { member: JWT, billing: createHeaderScheme("X-Billing-Key") };
  const operations = {
    "read GET /at": { security: [{ member: [] }] },
    "invoices GET /invoices": { security: [{ billing: [] }] },
  };
  const handleRequest = ({ url, headers }, response) => {
    const key = headers["x-billing-key"];
    return url === "/at" || key === "a-billing-key-42" ? { key } : sendMockResponse(response, 401);
  };

  it("is sent only to those operations, and is redacted", async () => {
    const settings = { TOKEN, TOKEN_FOR_BILLING: "a-billing-key-42" };
    const { api, requests } = await createSecuredClient(
      schemes,
      undefined,
      { respond: handleRequest, settings },
      operations,
    );
    await api.read();
    expect(await api.invoices()).toEqual({ key: "__REDACTED_SECRET__" });
    expect(listCredentialHeaders(requests)).toEqual(["authorization", "x-billing-key"]);
  });

  it("is listed among the settings, and named where it is missing", async () => {
    const { api, catalog } = await createSecuredClient(schemes, undefined, { respond: handleRequest }, operations);
    expect(catalog.getManifest().auth.settings.map(({ name }) => name)).toEqual(["TOKEN", "TOKEN_FOR_BILLING"]);
    await expect(api.invoices()).rejects.toThrow('"billing", whose key is read from TEST_MCP_TOKEN_FOR_BILLING');
  });

  it("may use the same header as the main token", async () => {
    const settings = { TOKEN, TOKEN_FOR_BILLING: "b" };
    const { api, getLastRequest } = await createSecuredClient(
      { member: JWT, billing: JWT },
      undefined,
      { settings },
      operations,
    );
    await api.invoices();
    expect(getLastRequest().headers.authorization).toBe("Bearer b");
  });
});

describe("an operation that is declared public", () => {
  it("gets no secret on another origin, and gets the token on the main one", async () => {
    const files = await startMockApiForTest();
    const servers = [{ url: "https://files.test" }];
    const operations = {
      "read GET /at": { security: [] },
      "logo GET /logo": { security: [], servers },
      "backup GET /backup": { servers },
    };
    const spec = { servers: [{ url: "https://api.test" }] };
    const HEADERS = '{"X-Service-Key":"k","X-Api-Version":"2"}';
    const { api, getLastRequest } = await createTestClient(operations, {
      spec,
      settings: { TOKEN, HEADERS, BASE_URL_FILES: files.url },
    });
    await api.logo();
    await api.backup();
    await api.read();
    expect(listCredentialHeaders(files.requests)).toEqual([
      "x-api-version",
      "x-service-key,x-api-version,authorization",
    ]);
    expect(getLastRequest().headers.authorization).toBe(`Bearer ${TOKEN}`);
  });
});
