import { randomBytes } from "node:crypto";
import { createObjectSchema, createRequestBody, STRING_SCHEMA, sendMockResponse } from "./test-client.ts";

export const USER_SETTINGS = { USERNAME: "ada", PASSWORD: "pw &=é" };

export function createAccountSchema(nameField = "username") {
  return createObjectSchema(
    { [nameField]: STRING_SCHEMA, password: STRING_SCHEMA },
    { required: [nameField, "password"] },
  );
}

/** Returns the operations of a small API with a login, for `createTestClient` or `createPaths`. */
export function createLoginOperations(
  login = { requestBody: createRequestBody({ "application/json": createAccountSchema() }) },
) {
  return { "logIn POST /auth/login": login, "read GET /notes": {}, "write POST /notes": {} };
}

/**
 * Mocks that API. `grant(secret, response)` responds to a login, `extractSecret(request)` extracts a request's secret, and
 * `refuse(response, request)` responds to a request with no valid secret. Other requests get their headers echoed.
 */
export function createLoginApi({
  grant = (secret) => ({ access_token: secret }),
  extractSecret = ({ headers }) => headers.authorization?.replace("Bearer ", ""),
  refuse = (response) => sendMockResponse(response, 401),
} = {}) {
  const state = { secret: undefined, logins: 0, writes: 0 };
  const respond = (request, response) => {
    if (request.url.startsWith("/auth/login")) {
      state.logins++;
      if (request.body.includes("wrong"))
        return sendMockResponse(response, 401, {}, { detail: request.body.toString() });
      state.secret = randomBytes(16).toString("hex");
      return grant(state.secret, response);
    }
    if (!state.secret || extractSecret(request) !== state.secret) return refuse(response, request);
    if (request.method === "POST") state.writes++;
    return { headers: request.headers };
  };
  const expire = () => {
    state.secret = undefined;
  };
  return Object.assign(state, { respond, expire });
}

/** The options of `createLoginApi` for a login that yields only cookies. */
export const COOKIE_LOGIN_OPTIONS = {
  grant: (secret, response) =>
    sendMockResponse(response, 204, { "set-cookie": [`sid=${secret}; HttpOnly`, "theme=high-contrast-dark; Path=/"] }),
  extractSecret: ({ headers }) => /sid=(\w+)/.exec(headers.cookie ?? "")?.[1],
};
