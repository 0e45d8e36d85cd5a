import { describe, expect, test } from "vitest";
import { createProgramContext } from "../support/gateway.ts";
import { COOKIE_LOGIN_OPTIONS, createLoginApi, createLoginOperations, USER_SETTINGS } from "../support/login-api.ts";
import { createTestClient, sendMockResponse, startMockApiForTest } from "../support/test-client.ts";

const PLACEHOLDER = "__REDACTED_SECRET__";
const OPERATIONS = { "select GET /select": {}, "write POST /notes": {} };
const createCallerApi = (client, caller) => createProgramContext(client, { caller }).api;

describe("after an OAuth token is renewed", () => {
  const formatToken = (index) => `access-token-${index}-5d1e`;

  /** The API accepts only the latest token, until `revoke` is called. */
  async function setUp() {
    let issuedCount = 0;
    let validToken;
    const issuer = await startMockApiForTest(() => {
      validToken = formatToken(++issuedCount);
      return { access_token: validToken, token_type: "Bearer" };
    });
    const flows = { clientCredentials: { tokenUrl: `${issuer.url}/token`, scopes: {} } };
    const context = await createTestClient(OPERATIONS, {
      spec: { components: { securitySchemes: { oauth: { type: "oauth2", flows } } }, security: [{ oauth: [] }] },
      settings: { CLIENT_ID: "service", CLIENT_SECRET: "client-secret-90ab" },
      respond({ url, headers }, response) {
        if (headers.authorization !== `Bearer ${validToken}`) return sendMockResponse(response, 401);
        if (url === "/select") response.setHeader("set-cookie", "depot=north");
        return { first: formatToken(1), latest: validToken, secret: "client-secret-90ab" };
      },
    });
    const revoke = () => {
      validToken = undefined;
    };
    return { ...context, revoke };
  }

  test("the caller's cookies are still sent", async () => {
    const { api, revoke, getLastRequest } = await setUp();
    await api.select();
    revoke();
    await api.write();
    expect(getLastRequest().headers.cookie).toBe("depot=north");
  });

  test("another caller's cookies are not sent", async () => {
    const { client, revoke, getLastRequest } = await setUp();
    await createCallerApi(client, "ada").select();
    revoke();
    await createCallerApi(client, "bo").write();
    expect(getLastRequest().headers.cookie).toBeUndefined();
  });

  test("many times, the redactor evicts the oldest token but no configured secret", async () => {
    const { api, revoke } = await setUp();
    for (let count = 0; count < 70; count++) {
      await api.write();
      revoke();
    }
    expect(await api.write()).toEqual({ first: formatToken(1), latest: PLACEHOLDER, secret: PLACEHOLDER });
  });
});

describe("with a login that sets a session and a preference", () => {
  /** `select` sets the cookie that `getCookie` returns for the mock's state. */
  async function setUp(getCookie) {
    const app = createLoginApi(COOKIE_LOGIN_OPTIONS);
    const context = await createTestClient(
      { ...createLoginOperations(), ...OPERATIONS },
      {
        settings: USER_SETTINGS,
        model: { login: "logIn" },
        respond(request, response) {
          if (request.url !== "/select") return app.respond(request, response);
          return sendMockResponse(response, 200, { "set-cookie": getCookie(app) }, {});
        },
      },
    );
    return { ...context, app };
  }

  test("a changed preference outlives the session", async () => {
    const { api, app, getLastRequest } = await setUp(() => "theme=sepia");
    await api.select();
    app.expire();
    await api.write();
    expect(getLastRequest().headers.cookie).toBe(`sid=${app.secret}; theme=sepia`);
  });

  test("a changed preference does not reach another caller", async () => {
    const { client, app, getLastRequest } = await setUp(() => "theme=sepia");
    await createCallerApi(client, "ada").select();
    await createCallerApi(client, "bo").write();
    expect(getLastRequest().headers.cookie).toBe(`sid=${app.secret}; theme=high-contrast-dark`);
  });

  test("a rotated session is used by every caller", async () => {
    const { client, app } = await setUp((state) => {
      state.secret = "rotated0session0value";
      return `sid=${state.secret}`;
    });
    await createCallerApi(client, "ada").select();
    await createCallerApi(client, "bo").write();
    expect(app.logins).toBe(1);
  });
});

test("a session cookie does not authenticate the anonymous request that verifies a token's format", async () => {
  const { api } = await createTestClient(OPERATIONS, {
    spec: {
      components: {
        securitySchemes: {
          bearer: { type: "http", scheme: "bearer" },
          key: { type: "apiKey", in: "header", name: "X-Api-Key" },
        },
      },
    },
    settings: { TOKEN: "operator-token-41c7" },
    respond({ headers }, response) {
      const isAccepted = headers["x-api-key"] === "operator-token-41c7" || headers.cookie === "sid=open";
      return isAccepted
        ? sendMockResponse(response, 200, { "set-cookie": "sid=open" }, [1])
        : sendMockResponse(response, 401);
    },
  });
  expect(await api.select()).toEqual([1]);
});
