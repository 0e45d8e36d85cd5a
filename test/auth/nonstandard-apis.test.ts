import { describe, expect, it } from "vitest";
import { createLoginOperations, USER_SETTINGS } from "../support/login-api.ts";
import { createTestClient, getRejection, sendMockResponse } from "../support/test-client.ts";

const TOKEN = "t0ken-5f1c9a77e2b04d68";
const SIGNATURE = "s1g-88c1d07be3a94f52";
const createHeaderScheme = (name, description) => ({ type: "apiKey", in: "header", name, description });

describe("a login that returns several values", () => {
  async function createClient(expectedHeaders, loginResponse, isJoined = true) {
    const names = Object.keys(expectedHeaders);
    const securitySchemes = Object.fromEntries(names.map((name) => [name, createHeaderScheme(name)]));
    const requirements = names.map((name) => ({ [name]: [] }));
    const security = isJoined ? [Object.assign({}, ...requirements)] : requirements;
    const respond = ({ url, headers }, response) => {
      if (url === "/auth/login") return sendMockResponse(response, 200, ...loginResponse);
      return names.every((name) => headers[name] === expectedHeaders[name]) ? headers : sendMockResponse(response, 401);
    };
    const spec = { security, components: { securitySchemes } };
    const options = { spec, respond, settings: USER_SETTINGS, model: { login: "logIn" } };
    return createTestClient(createLoginOperations(), options);
  }
  const headers = { "x-device": SIGNATURE, "x-auth-token": TOKEN, "x-user-id": "member-000000042" };
  const unconventional = { "x-ticket": TOKEN, "x-device": SIGNATURE };

  it.each([
    ["joined headers", headers, [headers]],
    ["headers that are declared as alternatives", headers, [headers], false],
    ["headers of which none is named as a token", unconventional, [unconventional]],
    ["body fields", headers, [{}, { data: { authToken: TOKEN, userId: "member-000000042", device: SIGNATURE } }]],
    ["a token in the body, and a header", unconventional, [{ "x-device": SIGNATURE }, { token: TOKEN }]],
  ])("sends back %s in its first request", async (_name, expected, loginResponse, isJoined = true) => {
    const { api, requests } = await createClient(expected, loginResponse, isJoined);
    await api.write();
    expect(requests).toHaveLength(2);
  });

  it("redacts the secrets and not the id", async () => {
    const { api } = await createClient(headers, [headers]);
    const placeholder = "__REDACTED_SECRET__";
    expect(await api.read()).toMatchObject({ ...headers, "x-device": placeholder, "x-auth-token": placeholder });
  });
});

describe("a token endpoint", () => {
  const CLIENT_SECRET = "k+9/Zq==%x";
  const RAW_BASIC = `Basic ${btoa(`batch:${CLIENT_SECRET}`)}`;
  const TOKENS = [200, {}, { access_token: TOKEN }];
  const INVALID_CLIENT = [401, {}, { error: "invalid_client" }];
  const isJson = ({ headers }) => headers["content-type"] === "application/json";

  async function createClient(getTokenResponse, isAccepted = () => true) {
    const flows = { clientCredentials: { tokenUrl: "/issue", scopes: {} } };
    const respond = (request, response) => {
      if (request.url === "/issue") return sendMockResponse(response, ...getTokenResponse(request));
      return request.headers.authorization === `Bearer ${TOKEN}` && isAccepted()
        ? [7]
        : sendMockResponse(response, 401);
    };
    const spec = { components: { securitySchemes: { app: { type: "oauth2", flows } } } };
    const settings = { CLIENT_ID: "batch", CLIENT_SECRET };
    const { api, requests } = await createTestClient({ "read GET /jobs": {} }, { spec, respond, settings });
    return { api, listTokenRequests: () => requests.filter(({ url }) => url === "/issue") };
  }

  it.each([
    ["requires unencoded Basic", ({ headers }) => (headers.authorization === RAW_BASIC ? TOKENS : INVALID_CLIENT)],
    [
      "reports the client as invalid_grant",
      ({ body }) => (body.includes("client_secret") ? TOKENS : [400, {}, { error: "invalid_grant" }]),
    ],
    ["returns 415 for a form", (request) => (isJson(request) ? TOKENS : [415])],
    [
      "reads the grant and the secret only from JSON",
      (request) => {
        if (!isJson(request)) return [400, {}, { message: "grant_type is required" }];
        return JSON.parse(request.body).client_secret === CLIENT_SECRET ? TOKENS : INVALID_CLIENT;
      },
    ],
    ["returns a form", () => [200, {}, `access_token=${TOKEN}&token_type=bearer`]],
    ["wraps camelCase fields", () => [201, {}, { data: { accessToken: TOKEN, expiresIn: "900" } }]],
    ["returns a prefixed token", () => [200, {}, { token: `Bearer ${TOKEN}` }]],
  ])("that %s is supported", async (_name, getTokenResponse) => {
    expect(await (await createClient(getTokenResponse)).api.read()).toEqual([7]);
  });

  it.each([
    ["a standard success", TOKENS, 1],
    ["a rate limit", [429], 1],
    ["an error that has a token field", [400, {}, { error: "invalid_scope", token: TOKEN }], 1],
    ["a wrong secret", INVALID_CLIENT, 3],
  ])("gets a bounded number of requests for %s", async (_name, response, count) => {
    const { api, listTokenRequests } = await createClient(() => response);
    await (response === TOKENS ? api.read() : getRejection(api.read()));
    expect(listTokenRequests()).toHaveLength(count);
  });

  it("keeps the refresh token if a refresh returns an empty one", async () => {
    const refreshTokens = ["refresh-0123456789", "", ""];
    let requestCount = 0;
    const { api, listTokenRequests } = await createClient(
      () => [200, {}, { access_token: TOKEN, refresh_token: refreshTokens.shift() }],
      () => requestCount++ % 2 === 1,
    );
    await api.read();
    await api.read();
    expect(listTokenRequests()[2].body.toString()).toContain("refresh_token=refresh-0123456789");
  });
});

describe("a prefix in the scheme's description", () => {
  async function listSentValues(scheme, expected) {
    const name = scheme.name?.toLowerCase() ?? "authorization";
    const respond = ({ headers }, response) => (headers[name] === expected ? {} : sendMockResponse(response, 401));
    const options = { spec: { components: { securitySchemes: { key: scheme } } }, respond, settings: { TOKEN } };
    const { api, requests } = await createTestClient({ "write POST /jobs": {} }, options);
    await api.write();
    return requests.map(({ headers }) => headers[name]);
  }

  it.each([
    ["Authorization", "Send `apikey id:key`.", "apikey "],
    ["Authorization", "For example 'Access 12ab34'", "Access "],
    ["Authorization", "The value is SSWS {api token}", "SSWS "],
    ["Authorization", "Write <code>Signed abc</code>", "Signed "],
    ["Authorization", "Enter Key YOUR_API_KEY here", "Key "],
    ["Authorization", "The key, prefixed with Access", "Access "],
    ["Authorization", "Authorization: Token token=abc", "Token token="],
    ["Authorization", "Not a bearer token. Use `key abc`.", "key "],
    ["X-Access", "Format: Bearer <token>", "Bearer "],
  ])("of %s is found in: %s", async (name, description, prefix) => {
    const values = await listSentValues(createHeaderScheme(name, description), prefix + TOKEN);
    expect(values.at(-1)).toBe(prefix + TOKEN);
  });

  it("is tried after Bearer for a bearer scheme", async () => {
    const scheme = { type: "http", scheme: "bearer", description: 'Send "Token <key>".' };
    expect(await listSentValues(scheme, `Token ${TOKEN}`)).toEqual([`Bearer ${TOKEN}`, `Token ${TOKEN}`]);
  });

  it.each([
    ["Authorization", "Bearer "],
    ["X-Access", ""],
  ])("does not displace the usual value of %s if it is only prose", async (name, prefix) => {
    const scheme = createHeaderScheme(name, 'Create one under "Account settings".');
    expect(await listSentValues(scheme, prefix + TOKEN)).toEqual([prefix + TOKEN]);
  });
});
