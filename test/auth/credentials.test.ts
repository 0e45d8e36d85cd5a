import { describe, expect, it } from "vitest";
import { createProgramContext } from "../support/gateway.ts";
import {
  createObjectSchema,
  createParameter,
  createRequestBody,
  createTestClient,
  getRejection,
  STRING_SCHEMA,
  sendMockResponse,
} from "../support/test-client.ts";

const TOKEN = "tok/en+of-some=length";
const createKeyScheme = (location, name, description) => ({ type: "apiKey", in: location, name, description });
const BEARER = { type: "http", scheme: "bearer" };
const BASIC = { type: "http", scheme: "basic" };
const READ = { "read GET /at": {} };

function createSecuredClient(securitySchemes, settings, options = {}, operations = READ) {
  return createTestClient(operations, {
    spec: { components: { securitySchemes }, security: options.security },
    settings,
    ...options,
  });
}

/** Sends a request, and returns its query parameters and non-default headers. */
async function getSentCredentials({ api, getLastRequest }) {
  await api.read();
  const { host, connection, accept, "accept-encoding": _, "user-agent": _agent, ...headers } = getLastRequest().headers;
  return { ...headers, ...Object.fromEntries(new URLSearchParams(getLastRequest().url.split("?")[1])) };
}

describe("TOKEN alone", () => {
  it("is stripped of the quotes that a Windows shell or an env file leaves", async () => {
    expect(await getSentCredentials(await createSecuredClient({}, { TOKEN: `"${TOKEN}"` }))).toEqual({
      authorization: `Bearer ${TOKEN}`,
    });
  });

  it.each([
    ["no declared scheme", {}, { authorization: `Bearer ${TOKEN}` }],
    ["a header", { a: createKeyScheme("header", "X-Api-Key") }, { "x-api-key": TOKEN }],
    ["the query", { a: createKeyScheme("query", "api_key") }, { api_key: TOKEN }],
    ["a cookie", { a: createKeyScheme("cookie", "session") }, { cookie: `session=${TOKEN}` }],
    ["Basic, as the user name", { a: BASIC }, { authorization: `Basic ${btoa(`${TOKEN}:`)}` }],
    ["another HTTP scheme", { a: { type: "http", scheme: "Token" } }, { authorization: `Token ${TOKEN}` }],
    [
      "bearer before the rest",
      { a: BASIC, b: createKeyScheme("header", "X-Key"), c: BEARER },
      { authorization: `Bearer ${TOKEN}` },
    ],
    [
      "Authorization before a header",
      { a: createKeyScheme("header", "X-Key"), b: createKeyScheme("header", "authorization") },
      { authorization: `Bearer ${TOKEN}` },
    ],
    [
      "a header before the query",
      {
        a: createKeyScheme("query", "k"),
        b: createKeyScheme("header", "X-Auth-Email"),
        c: createKeyScheme("header", "X-Key"),
      },
      { "x-key": TOKEN },
    ],
    [
      "a prefix that the prose quotes",
      { a: createKeyScheme("header", "Authorization", 'Prefix the key with "Key".') },
      { authorization: `Key ${TOKEN}` },
    ],
    [
      "a bot's token",
      { BotToken: createKeyScheme("header", "Authorization"), b: { type: "oauth2", flows: {} } },
      { authorization: `Bot ${TOKEN}` },
    ],
  ])("is sent by %s", async (_, schemes, expected) => {
    expect(await getSentCredentials(await createSecuredClient(schemes, { TOKEN: ` ${TOKEN}\n` }))).toEqual(expected);
  });

  it("is sent regardless of the operation's schemes", async () => {
    const schemes = {
      email: createKeyScheme("header", "X-Email"),
      key: createKeyScheme("header", "X-Key"),
      token: BEARER,
    };
    const operations = { "read GET /at": { security: [{ email: [], key: [] }] } };
    expect(await getSentCredentials(await createSecuredClient(schemes, { TOKEN }, {}, operations))).toEqual({
      authorization: `Bearer ${TOKEN}`,
    });
  });

  it("is not prefixed twice", async () => {
    expect(await getSentCredentials(await createSecuredClient({}, { TOKEN: "Bearer abc" }))).toEqual({
      authorization: "Bearer abc",
    });
  });

  it("detects once whether a key in Authorization has no prefix", async () => {
    const handleRequest = ({ headers }, response) =>
      headers.authorization === TOKEN ? {} : sendMockResponse(response, 401);
    const { api, requests } = await createSecuredClient(
      { a: createKeyScheme("header", "Authorization") },
      { TOKEN },
      { respond: handleRequest },
    );
    await api.read();
    await api.read();
    expect(requests.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${TOKEN}`, TOKEN, undefined, TOKEN]);
  });

  it("supplies a token parameter that most operations take", async () => {
    const parameters = [createParameter("query", "token", STRING_SCHEMA, { required: true })];
    const requestBody = createRequestBody({
      "application/x-www-form-urlencoded": createObjectSchema(
        { token: STRING_SCHEMA, text: STRING_SCHEMA },
        { required: ["token"] },
      ),
    });
    const operations = {
      "read GET /at": { parameters },
      "other GET /to": { parameters },
      "post POST /at": { requestBody },
    };
    const testClient = await createSecuredClient({}, { TOKEN }, {}, operations);
    expect(await getSentCredentials(testClient)).toEqual({ token: TOKEN });
    await testClient.api.post({ body: { text: "a" } });
    expect(testClient.notes).toEqual([]);
    await expect(testClient.api.read({ token: "mine" })).rejects.toThrow("adds the credential itself");
    expect(await getSentCredentials(await createSecuredClient({ a: BEARER }, { TOKEN }, {}, operations))).toEqual({
      authorization: `Bearer ${TOKEN}`,
    });
  });

  it("does not supply a token parameter that is data", async () => {
    const { api, getLastRequest } = await createSecuredClient(
      {},
      {},
      {},
      { "read GET /at": { parameters: [createParameter("query", "token", STRING_SCHEMA, { required: true })] } },
    );
    await api.read({ token: "invitation" });
    expect(getLastRequest().url).toBe("/at?token=invitation");
  });
});

describe("other settings", () => {
  const schemes = { bearer: BEARER, Legacy: createKeyScheme("query", "k"), basic: BASIC };

  it.each([
    [{ TOKEN: "t", AUTH_SCHEME: "legacy" }, { k: "t" }],
    [{ TOKEN: "t", AUTH_SCHEME: "header:X-Key" }, { "x-key": "t" }],
    [{ TOKEN: "t", TOKEN_PREFIX: "Bot " }, { authorization: "Bot t" }],
    [{ TOKEN: "t", TOKEN_PREFIX: "Token token=" }, { authorization: "Token token=t" }],
    [{ TOKEN: "t", TOKEN_PREFIX: "none" }, { authorization: "t" }],
    [{ TOKEN: "t", TOKEN_PREFIX: "", USERNAME: "", HEADERS: "" }, { authorization: "Bearer t" }],
    [{ USERNAME: "me", TOKEN: "t" }, { authorization: `Basic ${btoa("me:t")}` }],
    [{ USERNAME: "me" }, { authorization: `Basic ${btoa("me:")}` }],
    [{ USERNAME: "é", PASSWORD: "p w " }, { authorization: `Basic ${Buffer.from("é:p w ").toString("base64")}` }],
    [{ HEADERS: '{"X-Version": 2}' }, { "x-version": "2" }],
  ])("%j", async (settings, expected) => {
    expect(await getSentCredentials(await createSecuredClient(schemes, settings))).toEqual(expected);
  });

  it("supply each of the schemes that are joined by AND", async () => {
    const keys = { appId: createKeyScheme("query", "app_id"), appKey: createKeyScheme("header", "X-Key") };
    const testClient = await createSecuredClient(
      keys,
      { TOKEN: "t", TOKEN_FOR_APP_ID: "7" },
      { security: [{ appId: [], appKey: [] }] },
    );
    expect(await getSentCredentials(testClient)).toEqual({ app_id: "7", "x-key": "t" });
    expect(testClient.catalog.getManifest().auth.settings).toMatchObject([
      { name: "TOKEN", secret: true },
      { name: "TOKEN_FOR_APP_ID", secret: false },
    ]);
    const basicClient = await createSecuredClient(
      { a: BASIC, b: keys.appKey },
      { TOKEN: "t", USERNAME: "u" },
      { security: [{ a: [], b: [] }] },
    );
    expect(await getSentCredentials(basicClient)).toEqual({ authorization: `Basic ${btoa("u:")}`, "x-key": "t" });
  });

  it.each([
    [{ AUTH_SCHEME: "nope" }, "TEST_MCP_AUTH_SCHEME must be one of bearer, Legacy, basic"],
    [{ HEADERS: "X-Key: hunter2" }, "TEST_MCP_HEADERS must be a JSON object"],
    [{ TOKEN: "hunter2\nmore" }, "TEST_MCP_TOKEN must be one line"],
    [{ BASE_URL: "localhost:3000" }, "TEST_MCP_BASE_URL must be a URL that starts with http"],
    [{ BASE_URL: "http://127.0.0.1/{tenant}" }, "TEST_MCP_BASE_URL must be a complete URL"],
    [{ BASE_URL: "http://me:hunter2@127.0.0.1" }, "Credentials go in TEST_MCP_USERNAME"],
    [{ CA_FILE: "missing.pem" }, "TEST_MCP_CA_FILE names a file"],
    [{ READ_ONLY: "sure" }, "TEST_MCP_READ_ONLY must be one of"],
  ])("that are invalid fail at startup without revealing a secret: %j", async (settings, message) => {
    const error = await getRejection(createSecuredClient(schemes, settings));
    expect(error).toMatchObject({ name: "SettingError", message: expect.stringContaining(message) });
    expect(error.message).not.toContain("hunter2");
  });

  it("warn of a scheme that needs a hook", async () => {
    const { warnings } = await createSecuredClient({ "a/b": { type: "http", scheme: "negotiate" } }, {});
    expect(warnings).toContainEqual(
      expect.objectContaining({ kind: "unsupported-auth", pointer: "/components/securitySchemes/a~1b" }),
    );
  });
});

describe("a 401", () => {
  it.each([
    [{ a: BEARER }, {}, "No credential is set. The server's operator must set TEST_MCP_TOKEN."],
    [{ a: BASIC }, {}, "must set TEST_MCP_USERNAME and TEST_MCP_PASSWORD."],
    [{ a: BEARER }, { TOKEN }, "should check TEST_MCP_TOKEN"],
    [{ a: BASIC }, { USERNAME: "u" }, "should check TEST_MCP_USERNAME and TEST_MCP_PASSWORD."],
  ])("names the setting to check: %j, %j", async (schemes, settings, hint) => {
    const { api, requests } = await createSecuredClient(schemes, settings, {
      respond: (_, response) => sendMockResponse(response, 401),
    });
    await expect(api.read()).rejects.toThrow(hint);
    expect(requests).toHaveLength(1);
  });
});

describe("a caller's own credential", () => {
  const settings = { TOKEN, HEADERS: '{"X-Service-Key":"operator-secret-value","X-Api-Version":"2"}' };

  it("replaces all of the server's secrets, and reaches no other caller", async () => {
    const testClient = await createSecuredClient({}, settings, {
      respond: ({ headers }) => ({ echo: headers.authorization }),
    });
    const [ann, bob] = ["ann", "bob"].map((name) =>
      createProgramContext(testClient.client, { credential: `${name}-has-a-long-token` }),
    );
    expect(await getSentCredentials({ ...testClient, ...ann })).toEqual({
      authorization: "Bearer ann-has-a-long-token",
      "x-api-version": "2",
    });
    expect(await getSentCredentials({ ...testClient, ...bob })).toEqual({
      authorization: "Bearer bob-has-a-long-token",
      "x-api-version": "2",
    });
    expect(await bob.api.read()).toEqual({ echo: "Bearer __REDACTED_SECRET__" });
    expect((await getSentCredentials(testClient)).authorization).toBe(`Bearer ${TOKEN}`);
  });

  it("is not replaced by the server's when it is missing or rejected", async () => {
    const { client, requests } = await createSecuredClient({}, settings, {
      respond: (_, response) => sendMockResponse(response, 401),
    });
    for (const credential of [null, " "])
      await expect(createProgramContext(client, { credential }).api.read()).rejects.toThrow("sent none");
    await expect(createProgramContext(client, { credential: "bad" }).api.read()).rejects.toThrow(
      "that this caller sent",
    );
    expect(requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer bad"]);
  });
});
