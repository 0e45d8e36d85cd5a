import { posix } from "node:path";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  createObjectSchema,
  createParameter,
  createRequestBody,
  createTestClient,
  STRING_SCHEMA,
  startMockApiForTest,
} from "../../support/test-client.ts";

const multiSegmentParameters = [createParameter("path", "path", STRING_SCHEMA, { "x-multi-segment": true })];
const operations = {
  "user GET /users/{id}": { parameters: [createParameter("query", "filter", createObjectSchema({}))] },
  "me GET /accounts/me": {},
  "file GET /files/{path}": { parameters: multiSegmentParameters },
  "rename POST /users/{id}": {
    requestBody: createRequestBody({ "application/x-www-form-urlencoded": createObjectSchema({}) }),
  },
  "issue POST /token": {},
  "xAdmins GET /users/admins": {},
  "xKeys GET /users/{id}/keys": {},
  "xAccount GET /accounts/{id}": {},
  "xHistory GET /files/{path}/history": { parameters: multiSegmentParameters },
  "xRemove DELETE /users/{id}": {},
  "xRefresh POST /token#refresh": {},
};
const exclusionOptions = { model: { exclude: ["x*"] }, base: "/v1" };

describe("excluded operations", () => {
  it.each([
    ...["admins", "ADMINS", "admins;x", "admins.json", "admins ", "%61dmins", "1/keys", "1%2Fkeys", "1\\keys"].map(
      (id) => ["user", { id }],
    ),
    ["file", { path: "a/history" }],
    ["file", { path: "a/b/History" }],
    ["issue", {}],
    ...[
      "/users/admins",
      "/Users/Admins/",
      "/users/%61dmins",
      "/users/1%2fkeys",
      "/v1/users/1/keys",
      "/accounts/ME",
      "/files/a/b/history",
    ].map((path) => ["request", { path }]),
    ["request", { method: "delete", path: "/users/1" }],
    ["request", { method: "HEAD", path: "/users/admins" }],
  ])("are not reached by %s(%j), even with undeclared paths allowed", async (name, args) => {
    const { api, requests } = await createTestClient(operations, {
      ...exclusionOptions,
      settings: { ALLOW_UNDECLARED: 1 },
    });
    await expect(api[name](args)).rejects.toThrow("this server's operator has excluded");
    expect(requests).toEqual([]);
  });

  it("do not block similar routes", async () => {
    const { api, requests } = await createTestClient(operations, exclusionOptions);
    await api.me();
    await api.request({ path: "/accounts/me" });
    await api.user({ id: "administrator" });
    await api.user({ id: "group/one" });
    await api.file({ path: "history/of/art.md" });
    expect(requests).toHaveLength(5);
  });

  it("are not reached by overriding the method", async () => {
    const { api, requests } = await createTestClient(operations, exclusionOptions);
    await expect(api.rename({ id: 1, body: { _method: "DELETE" } })).rejects.toThrow("override the method");
    await expect(api.rename({ id: 1, body: "a=1&%5Fmethod=DELETE" })).rejects.toThrow("override the method");
    await expect(api.user({ id: 1, filter: { _method: "DELETE" } })).rejects.toThrow("override the method");
    await expect(api.request({ method: "POST", path: "/users/1?_method=DELETE" })).rejects.toThrow(
      "override the method",
    );
    expect(requests).toEqual([]);
  });

  it("are reached by no path or argument, and no request leaves the API", async () => {
    const externalApi = await startMockApiForTest();
    const { client, requests, url } = await createTestClient(operations, {
      ...exclusionOptions,
      settings: { ALLOW_UNDECLARED: 1 },
    });
    const segment = fc.constantFrom(
      "users",
      "USERS",
      "admins",
      "Admins",
      "%61dmins",
      "keys",
      "accounts",
      "me",
      "files",
      "history",
      "token",
      "v1",
      "1",
      ".",
      "..",
      "%2e%2e",
      "é",
    );
    const separator = fc.oneof(
      { weight: 6, arbitrary: fc.constant("/") },
      fc.constantFrom("//", "%2F", "%252f", "\\", "%5C", ";", "?", "#", "@", "", "\t"),
    );
    const text = fc.array(fc.tuple(separator, segment), { maxLength: 4 }).map((pairs) => pairs.flat().join(""));
    const value = text.map((path) => path.slice(1));
    const prefix = fc.constantFrom(
      "",
      "",
      "/users",
      "/files",
      `${url}/v1`,
      url,
      externalApi.url,
      externalApi.url.slice(5),
      `${url}@${externalApi.url.slice(7)}`,
    );
    const requestUrl = fc.tuple(prefix, text).map((parts) => parts.join(""));
    const call = fc.oneof(
      fc.record({
        name: fc.constant("request"),
        args: fc.record({ method: fc.constantFrom("GET", "get", "POST", "DELETE"), path: requestUrl }),
      }),
      fc.record({ name: fc.constantFrom("user", "rename"), args: fc.record({ id: value }) }),
      fc.record({ name: fc.constant("file"), args: fc.record({ path: value }) }),
      fc.record({ name: fc.constant("me"), page: fc.record({ link: requestUrl }) }),
    );
    // How different servers would interpret each request, implemented independently of the gateway.
    const excluded =
      /^(GET \/v1\/(users\/admins|users\/[^/]+\/keys|accounts\/(?!me\/?$)[^/]+|files\/.+\/history)|DELETE \/v1\/users\/[^/]+|POST \/v1\/token)\/?$/i;
    const interpreters = [
      (path) => path,
      decodeURIComponent,
      (path) => decodeURIComponent(path).replaceAll("\\", "/"),
      (path) => path.replace(/;[^/]*/g, ""),
    ];
    let requestCount = 0;
    await fc.assert(
      fc.property(call, async (message) => {
        await client.createSession().send(message);
        for (const request of requests.splice(0)) {
          requestCount++;
          for (const interpret of interpreters) {
            const path = posix.normalize(interpret(request.url.split("?")[0]));
            expect(`${path}/`).toMatch(/^\/v1\//);
            expect(`${request.method} ${path}`).not.toMatch(excluded);
          }
        }
        expect(externalApi.requests).toEqual([]);
      }),
      { seed: 5, numRuns: 3000 },
    );
    expect(requestCount).toBeGreaterThan(500);
  });
});

describe("requests outside the spec", () => {
  it("rejects a URL on another origin, and one above the base URL", async () => {
    const externalApi = await startMockApiForTest();
    const { api, url, requests } = await createTestClient(operations, {
      base: "/v1",
      settings: { ALLOW_UNDECLARED: 1 },
    });
    for (const path of [
      `${externalApi.url}/v1/users/1`,
      `${externalApi.url.slice(5)}/v1/users/1`,
      `${url}/v10/users/1`,
    ]) {
      await expect(api.request({ path })).rejects.toThrow(`is outside the API, which is at ${url}/v1`);
    }
    await expect(api.request({ path: "/users/%2e%2e/%2E./x" })).rejects.toThrow('".."');
    expect([...requests, ...externalApi.requests]).toEqual([]);
  });

  it("requires ALLOW_UNDECLARED for an undeclared path", async () => {
    await expect((await createTestClient(operations)).api.request({ path: "/new" })).rejects.toThrow(
      "TEST_MCP_ALLOW_UNDECLARED=1",
    );
    const { api, getLastRequest, session } = await createTestClient(operations, { settings: { ALLOW_UNDECLARED: 1 } });
    await api.request({ method: "PUT", path: "/new", query: { a: [1, 2] }, body: { b: 1 } });
    expect([getLastRequest().url, `${getLastRequest().body}`, session.writes.length]).toEqual([
      "/new?a=1&a=2",
      '{"b":1}',
      1,
    ]);
  });

  it("rejects an undeclared write in a package that was generated read-only", async () => {
    const { api } = await createTestClient(operations, {
      model: { readOnly: true },
      settings: { ALLOW_UNDECLARED: 1 },
    });
    await expect(api.request({ method: "PUT", path: "/new" })).rejects.toThrow("read-only");
  });

  it.each([
    "Host",
    "authorization",
    "Cookie",
    "X-HTTP-Method-Override",
    "X_HTTP_METHOD",
    "X-Original-URL",
    "X-Forwarded-Host",
    "Content-Length",
    "X-Tenant",
  ])("rejects the header %s", async (name) => {
    const { api, requests } = await createTestClient(operations, { settings: { HEADERS: '{"x-tenant":"ours"}' } });
    await expect(api.me({}, { headers: { [name]: "x" } })).rejects.toThrow(`may not set the header ${name}`);
    await expect(api.request({ path: "/accounts/me", headers: { [name]: "x" } })).rejects.toThrow("may not set");
    expect(requests).toEqual([]);
  });
});

describe.each([
  ["READ_ONLY", { settings: { READ_ONLY: 1, ALLOW_UNDECLARED: 1 } }, "TEST_MCP_READ_ONLY"],
  [
    "a read-only session",
    { settings: { ALLOW_UNDECLARED: 1 }, session: { readOnlyReason: "Use execute." } },
    "Use execute.",
  ],
])("%s", (_, options, reason) => {
  const model = { writes: ["xAdmins"], reads: ["issue"] };

  it("rejects every route to a write, and allows reads", async () => {
    const { api, requests } = await createTestClient(operations, { ...options, model });
    await expect(api.rename({ id: 1 })).rejects.toThrow(reason);
    await expect(api.xAdmins()).rejects.toThrow(reason);
    await expect(api.user({ id: "Admins" })).rejects.toThrow(reason);
    await expect(api.issue()).rejects.toThrow("POST /token#refresh, which writes");
    await expect(api.request({ method: "PURGE", path: "/new" })).rejects.toThrow(reason);
    expect(requests).toEqual([]);
    await api.user({ id: 1 });
    expect(requests).toHaveLength(1);
  });
});
