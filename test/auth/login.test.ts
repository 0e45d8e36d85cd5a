import { describe, expect, test } from "vitest";
import { buildTestCatalog, createProgramContext } from "../support/gateway.ts";
import { createTestSpec } from "../support/generate.ts";
import {
  COOKIE_LOGIN_OPTIONS,
  createAccountSchema,
  createLoginApi,
  createLoginOperations,
  USER_SETTINGS,
} from "../support/login-api.ts";
import {
  createObjectSchema,
  createParameter,
  createPaths,
  createRequestBody,
  createTestClient,
  getRejection,
  STRING_SCHEMA,
  sendMockResponse,
} from "../support/test-client.ts";

const PLACEHOLDER = "__REDACTED_SECRET__";
const FORM = "application/x-www-form-urlencoded";
const createJsonBody = (schema) => ({ requestBody: createRequestBody({ "application/json": schema }) });

function createLoginClient(app, { login, settings, model, operations, ...rest } = {}) {
  const options = {
    respond: app.respond,
    settings: { ...USER_SETTINGS, ...settings },
    model: { login: "logIn", ...model },
  };
  return createTestClient({ ...createLoginOperations(login), ...operations }, { ...options, ...rest });
}

describe("the login's request", () => {
  const optionalSchema = createObjectSchema({ username: STRING_SCHEMA, email: STRING_SCHEMA, password: STRING_SCHEMA });
  const extendedSchema = createObjectSchema(
    {
      login: STRING_SCHEMA,
      passwd: STRING_SCHEMA,
      realm: { default: "staff" },
      remember: { type: "boolean" },
      otp: STRING_SCHEMA,
    },
    { required: ["realm", "remember"] },
  );
  test.each([
    ["JSON", createJsonBody(createAccountSchema("identifier")), '{"identifier":"a@b.c","password":"pw &=é"}'],
    [
      "a form",
      { requestBody: createRequestBody({ [FORM]: createAccountSchema("email") }) },
      "email=a%40b.c&password=pw+%26%3D%C3%A9",
    ],
    [
      "a wrapper",
      createJsonBody(createObjectSchema({ user: createAccountSchema("email") })),
      '{"user":{"email":"a@b.c","password":"pw &=é"}}',
    ],
    ["a choice of fields", createJsonBody(optionalSchema), '{"email":"a@b.c","password":"pw &=é"}'],
    [
      "further fields",
      createJsonBody(extendedSchema),
      '{"realm":"staff","remember":false,"login":"a@b.c","passwd":"pw &=é"}',
    ],
    ["no declared body", {}, '{"username":"a@b.c","password":"pw &=é"}'],
    [
      "parts",
      { requestBody: createRequestBody({ "multipart/form-data": createAccountSchema() }) },
      'name="password"\r\n\r\npw &=é',
    ],
    [
      "a query",
      { parameters: [createParameter("query", "user"), createParameter("query", "pass")] },
      "?user=a%40b.c&pass=pw+",
    ],
  ])("is serialized for %s", async (_name, login, expected) => {
    const { api, requests } = await createLoginClient(createLoginApi(), { login, settings: { USERNAME: "a@b.c" } });
    await api.read();
    expect(requests[0].url + requests[0].body).toContain(expected);
  });

  test("has the configured headers and passes through the hook", async () => {
    const hooks = "export function beforeRequest(request) { request.headers['x-for'] = request.operation; }";
    const { api, requests } = await createLoginClient(createLoginApi(), {
      hooks,
      settings: { HEADERS: '{"X-Tenant":"acme"}' },
    });
    await api.read();
    expect(requests[0].headers).toMatchObject({ "x-tenant": "acme", "x-for": "logIn" });
  });

  test("uses Basic if the operation declares it", async () => {
    const spec = { components: { securitySchemes: { pair: { type: "http", scheme: "basic" } } } };
    const { api, requests } = await createLoginClient(createLoginApi(), { spec, login: { security: [{ pair: [] }] } });
    await api.read();
    expect(requests[0].headers.authorization).toBe(`Basic ${Buffer.from("ada:pw &=é").toString("base64")}`);
  });

  test("has the CSRF token of the spec's operation for it", async () => {
    const app = createLoginApi();
    const handleRequest = (request, response) =>
      request.url === "/csrf" ? { token: "t1" } : app.respond(request, response);
    const { api, requests } = await createLoginClient(
      { respond: handleRequest },
      { operations: { "csrf GET /csrf": {} } },
    );
    await api.read();
    expect(requests.map(({ headers }) => headers["x-csrf-token"])).toEqual([undefined, "t1", "t1"]);
  });

  test("fetches a CSRF cookie first if the API requires one, and then uses the one that the login sets", async () => {
    const app = createLoginApi({
      ...COOKIE_LOGIN_OPTIONS,
      grant: (secret, response) =>
        sendMockResponse(response, 204, { "set-cookie": [`sid=${secret}`, "csrftoken=after"] }),
    });
    const handleRequest = (request, response) => {
      if (request.url !== "/auth/login") return app.respond(request, response);
      if (request.method === "GET")
        return sendMockResponse(response, 405, { "set-cookie": "csrftoken=before; Path=/" });
      const isValid = request.headers["x-csrftoken"] === "before" && request.headers.cookie === "csrftoken=before";
      return isValid ? app.respond(request, response) : sendMockResponse(response, 403, {}, "CSRF cookie not set");
    };
    const { api, url, getLastRequest } = await createLoginClient({ respond: handleRequest });
    await api.write();
    expect(getLastRequest().headers).toMatchObject({ "x-csrftoken": "after", referer: `${url}/` });
  });
});

describe("a login's credential", () => {
  const createHeaderGrant = (name, prefix) => (secret, response) =>
    sendMockResponse(response, 200, { [name]: prefix + secret });
  test.each([
    ["token", { grant: (token) => ({ token }) }],
    ["key", { grant: (key) => ({ key }) }],
    ["jwt", { grant: (jwt) => ({ user: { key: "ada" }, jwt }) }],
    ["a deep field", { grant: (accessToken) => ({ refresh: { token: "r" }, data: { auth: { accessToken } } }) }],
    ["the entire body", { grant: (secret) => secret }],
    ["Authorization", { grant: createHeaderGrant("authorization", "Bearer ") }],
    [
      "another header",
      { grant: createHeaderGrant("x-auth-token", ""), extractSecret: ({ headers }) => headers["x-auth-token"] },
    ],
    ["a token that needs a prefix", { extractSecret: ({ headers }) => headers.authorization?.replace("Token ", "") }],
    ["a cookie", COOKIE_LOGIN_OPTIONS],
  ])("is found in %s, sent and redacted", async (_name, options) => {
    const app = createLoginApi(options);
    const { api } = await createLoginClient(app);
    const echoed = JSON.stringify(await api.read());
    expect(echoed).toContain(PLACEHOLDER);
    expect(echoed).not.toContain(app.secret);
    expect(app.logins).toBe(1);
  });

  test("does not include a non-secret cookie in redaction", async () => {
    const { api } = await createLoginClient(createLoginApi(COOKIE_LOGIN_OPTIONS));
    expect((await api.read()).headers.cookie).toBe(`sid=${PLACEHOLDER}; theme=high-contrast-dark`);
  });

  test("is never sent with a caller's own credential", async () => {
    const { api, client, getLastRequest } = await createLoginClient(createLoginApi(COOKIE_LOGIN_OPTIONS));
    await api.read();
    await getRejection(createProgramContext(client, { caller: "bo", credential: "bos-own-token" }).api.read());
    expect(getLastRequest().headers.cookie).toBeUndefined();
  });
});

describe("an expired login", () => {
  const createLoginRedirect = (query) => (response) =>
    sendMockResponse(response, 302, { location: `/accounts/login/${query}` });
  const createForbiddenHandler = (detail) => (response) => sendMockResponse(response, 403, {}, { detail });

  test.each([
    ["401", undefined],
    ["403", createForbiddenHandler("Authentication credentials were not provided.")],
    ["a redirect", createLoginRedirect("?next=/notes")],
  ])("that is reported by %s is refreshed once for concurrent calls", async (_name, refuse) => {
    const app = createLoginApi({ ...COOKIE_LOGIN_OPTIONS, refuse });
    const { api } = await createLoginClient(app);
    await Promise.all([api.read(), api.read()]);
    app.expire();
    await Promise.all([api.read(), api.write(), api.write(), api.read()]);
    expect(app).toMatchObject({ logins: 2, writes: 2 });
  });

  test.each([
    ["403", createForbiddenHandler("Forbidden resource")],
    ["redirect", createLoginRedirect("")],
  ])("reported by an ambiguous %s resends a read but not a write", async (_name, refuse) => {
    const app = createLoginApi({ ...COOKIE_LOGIN_OPTIONS, refuse });
    const { api, requests } = await createLoginClient(app);
    await api.read();
    app.expire();
    await api.read();
    app.expire();
    await getRejection(api.write());
    expect(requests.filter(({ method, url }) => method === "POST" && url === "/notes")).toHaveLength(1);
    await api.write();
    expect(app).toMatchObject({ logins: 3, writes: 1 });
  });

  test.each([
    ["GET", "You do not have permission to do this.", 1],
    ["GET", "Forbidden", 2],
    ["POST", "Forbidden", 1],
  ])("is not repeatedly assumed for a %s that always returns 403 %s", async (method, detail, logins) => {
    const app = createLoginApi();
    const handleRequest = (request, response) =>
      request.url === "/vault" ? createForbiddenHandler(detail)(response) : app.respond(request, response);
    const { api } = await createLoginClient(
      { respond: handleRequest },
      { operations: { [`vault ${method} /vault`]: {} } },
    );
    for (let call = 0; call < 4; call++) expect((await getRejection(api.vault())).status).toBe(403);
    expect(app.logins).toBe(logins);
  });
});

describe("a login that fails", () => {
  test("tries a wrong password once, names the settings and never quotes it", async () => {
    const app = createLoginApi();
    const { api, requests } = await createLoginClient(app, { settings: { PASSWORD: "wrong" } });
    const errors = [
      ...(await Promise.all([getRejection(api.read()), getRejection(api.write())])),
      await getRejection(api.read()),
    ];
    for (const { message } of errors) {
      expect(message).toContain("TEST_MCP_USERNAME and TEST_MCP_PASSWORD");
      expect(message).not.toContain("wrong");
    }
    expect(requests).toHaveLength(1);
  });

  test.each([
    [
      "a redirect back",
      (_, response) => sendMockResponse(response, 302, { location: "/login?error", "set-cookie": "sid=x" }),
    ],
    [
      "a body that reports failure",
      (_, response) => sendMockResponse(response, 200, { "set-cookie": "sid=x" }, { success: false }),
    ],
    [
      "its form",
      (_, response) => sendMockResponse(response, 200, { "set-cookie": "sid=x" }, '<input type="password">'),
    ],
    ["an empty success response", () => ({})],
  ])("by %s is tried once", async (_name, grant) => {
    const { api, requests } = await createLoginClient(createLoginApi({ grant }));
    await getRejection(api.read());
    await getRejection(api.read());
    expect(requests).toHaveLength(1);
  });

  test("in an outage is tried again", async () => {
    const app = createLoginApi({
      grant: (token, response) => (app.logins === 1 ? sendMockResponse(response, 503) : { token }),
    });
    const { api } = await createLoginClient(app);
    expect((await getRejection(api.read())).message).toContain("503");
    await api.read();
  });

  test("by OAuth's password flow is tried once too", async () => {
    const flows = { password: { tokenUrl: "/auth/login", scopes: {} } };
    const spec = { components: { securitySchemes: { user: { type: "oauth2", flows } } } };
    const settings = { PASSWORD: "wrong", CLIENT_ID: "app", CLIENT_SECRET: "shh" };
    const { api, requests } = await createLoginClient(createLoginApi(), {
      spec,
      settings,
      model: { login: undefined },
    });
    await getRejection(api.read());
    await getRejection(api.read());
    expect(requests).toHaveLength(1);
  });

  test("by Basic is not repeated by a loop, while another operation may still accept the password", async () => {
    const handleRequest = ({ method }, response) => (method === "POST" ? sendMockResponse(response, 401) : {});
    const { api, requests } = await createLoginClient({ respond: handleRequest }, { model: { login: undefined } });
    await getRejection(api.write());
    expect((await getRejection(api.write())).message).toContain("so that the account is not locked");
    expect(requests).toHaveLength(1);
    await api.read();
    expect((await getRejection(api.write())).status).toBe(401);
  });

  test("because of missing settings names USERNAME and PASSWORD first", async () => {
    const { api } = await createLoginClient(createLoginApi(), { settings: { USERNAME: "", PASSWORD: "" } });
    expect((await getRejection(api.read())).message).toContain("must set TEST_MCP_USERNAME and TEST_MCP_PASSWORD");
  });
});

describe("the login operation", () => {
  test.each([{ readOnly: true }, { exclude: ["POST /auth/**"] }, { include: ["read"] }])(
    "works under %o",
    async (model) => {
      const { api } = await createLoginClient(createLoginApi(), { model, settings: { READ_ONLY: "1" } });
      expect((await api.read()).headers.authorization).toBe(`Bearer ${PLACEHOLDER}`);
    },
  );

  test("is inaccessible to programs", async () => {
    const { api, catalog, requests } = await createLoginClient(createLoginApi(), {
      settings: { ALLOW_UNDECLARED: "1" },
    });
    expect(catalog.getRoutes().has("logIn")).toBe(false);
    for (const path of ["/auth/login", "/auth/login/", "/auth/%6cogin"]) {
      expect((await getRejection(api.request({ method: "POST", path }))).message).toContain("excluded");
    }
    expect(requests).toEqual([]);
  });

  const buildModel = async (operations, options) =>
    (await buildTestCatalog(createTestSpec(createPaths(operations)), options)).model;

  test("is proposed, and a sign-up is not", async () => {
    const signUp = { "signUp POST /users": createJsonBody(createAccountSchema()) };
    const { proposedLogin } = await buildModel({ ...signUp, ...createLoginOperations() });
    const model = await buildModel({ ...signUp, ...createLoginOperations() }, { login: proposedLogin });
    expect(model.auth.login.path).toBe("/auth/login");
    expect(model.proposedLogin).toBeUndefined();
    expect((await buildModel(signUp)).proposedLogin).toBeUndefined();
  });

  test.each([
    ["nothing", undefined, "matches no operation"],
    ["POST /**", undefined, "must match one operation"],
    ["GET /notes", undefined, "takes no user name and password"],
    [
      "logIn",
      createJsonBody({
        allOf: [createAccountSchema(), createObjectSchema({ otp: STRING_SCHEMA }, { required: ["otp"] })],
      }),
      "also requires otp",
    ],
  ])("cannot be %s", async (login, operation, message) => {
    await expect(buildModel(createLoginOperations(operation), { login })).rejects.toThrow(message);
  });
});
