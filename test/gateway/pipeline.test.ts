import { describe, expect, it } from "vitest";
import { createRequestBody, createTestClient, sendMockResponse, startMockApiForTest } from "../support/test-client.ts";

const operations = {
  "read GET /at": {},
  "write POST /at": { requestBody: createRequestBody({ "application/json": {} }) },
  "other GET /to": {},
  "move POST /to": {},
  "secret GET /secret": {},
};

/** Responds to each request with the next of `steps`, and with `{ done: true }` after the last. */
function respondInSequence(...steps) {
  return (_, response) => {
    const step = steps.shift();
    if (!step) return { done: true };
    if (step === "reset") response.socket.resetAndDestroy();
    else sendMockResponse(response, ...step);
  };
}
const RETRY_IMMEDIATELY = { "retry-after": "0" };

describe("retries", () => {
  it("retries a read after a 429, a 503 and a connection reset", async () => {
    const { api, requests } = await createTestClient(operations, {
      respond: respondInSequence(
        "reset",
        [429, RETRY_IMMEDIATELY],
        [503, { "retry-after": new Date(0).toUTCString() }],
      ),
    });
    expect(await api.read()).toEqual({ done: true });
    expect(requests).toHaveLength(4);
  });

  it("does not retry if the delay exceeds the deadline, and reports the delay", async () => {
    const { api, requests } = await createTestClient(operations, {
      respond: respondInSequence([429, { "retry-after": "3600" }]),
    });
    await expect(api.read()).rejects.toThrow(/429.*\n.*delay of 3600 s/);
    expect(requests).toHaveLength(1);
  });

  it("retries a write that the API rejected with 429", async () => {
    const { api, session } = await createTestClient(operations, {
      respond: respondInSequence([429, RETRY_IMMEDIATELY]),
    });
    await api.write({ body: 1 });
    expect(session.writes).toMatchObject([{ outcome: "done", status: 200 }]);
  });

  it.each([
    [[503, RETRY_IMMEDIATELY], "503", { status: 503 }],
    ["reset", "outcome is unknown", {}],
  ])("never retries a write after %j", async (step, message, outcome) => {
    const { api, requests, session } = await createTestClient(operations, { respond: respondInSequence(step) });
    await expect(api.write({ body: 1 })).rejects.toThrow(message);
    expect(requests).toHaveLength(1);
    expect(session.writes).toMatchObject([{ method: "POST", path: "/at", outcome: "unknown", ...outcome }]);
  });

  it("treats a GET that writes as a write", async () => {
    const { api, requests } = await createTestClient(operations, {
      respond: respondInSequence([503, RETRY_IMMEDIATELY]),
      model: { writes: ["read"] },
    });
    await expect(api.read()).rejects.toThrow("503");
    expect(requests).toHaveLength(1);
  });
});

describe("redirects", () => {
  const settings = { TOKEN: "a-token-of-some-length" };

  it("are followed within the API, with the credential", async () => {
    const { api, getLastRequest } = await createTestClient(operations, {
      respond: respondInSequence([302, { location: "to?a=1" }]),
      settings,
      base: "/v1",
    });
    expect(await api.read()).toEqual({ done: true });
    expect(getLastRequest()).toMatchObject({
      url: "/v1/to?a=1",
      headers: { authorization: `Bearer ${settings.TOKEN}` },
    });
  });

  it.each([
    [307, "POST", "1"],
    [301, "POST", "1"],
    [303, "GET", ""],
  ])("send a POST after %i as a %s", async (status, method, body) => {
    const { api, getLastRequest } = await createTestClient(operations, {
      respond: respondInSequence([status, { location: "/to" }]),
    });
    await api.write({ body: 1 });
    expect([getLastRequest().method, `${getLastRequest().body}`]).toEqual([method, body]);
  });

  it.each([
    ["/secret", "excluded"],
    ["/SECRET/", "excluded"],
    ["/nowhere", "not declared"],
    ["/to", "read-only"],
    ["file:///secret", "not an http"],
  ])("are checked against the policy: %s", async (location, message) => {
    const model = { exclude: ["secret"], writes: ["other"] };
    const { api, requests } = await createTestClient(operations, {
      respond: respondInSequence([302, { location }]),
      model,
      settings: { READ_ONLY: 1 },
    });
    await expect(api.read()).rejects.toThrow(message);
    expect(requests).toHaveLength(1);
  });

  it("reach an undeclared path only with ALLOW_UNDECLARED, and never an excluded one", async () => {
    const createRedirectedClient = (location, settings) =>
      createTestClient(operations, {
        respond: respondInSequence([301, { location }], undefined),
        settings,
        model: { exclude: ["secret"] },
      });
    const allowUndeclared = { ALLOW_UNDECLARED: "1" };
    await expect((await createRedirectedClient("/by-id/7")).api.read()).rejects.toThrow("ALLOW_UNDECLARED");
    expect(await (await createRedirectedClient("/by-id/7", allowUndeclared)).api.read()).toEqual({ done: true });
    await expect((await createRedirectedClient("/secret", allowUndeclared)).api.read()).rejects.toThrow("excluded");
  });

  it.each([301, 307, 308])("add a trailing slash after %i, and keep the query and the body", async (status) => {
    const handleRequest = ({ url, method, headers, body }, response) =>
      url.startsWith("/at/")
        ? [method, url, `${body}`]
        : sendMockResponse(response, status, { location: `http://${headers.host}${url.replace("/at", "/at/")}` });
    const spec = { components: { securitySchemes: { key: { type: "apiKey", in: "query", name: "key" } } } };
    const { api } = await createTestClient(operations, { respond: handleRequest, spec, settings: { TOKEN: "k" } });
    expect([await api.read(), await api.write({ body: 1 })]).toEqual([
      ["GET", "/at/?key=k", ""],
      ["POST", "/at/?key=k", "1"],
    ]);
  });

  it("do not hide the error of a write that declares no result", async () => {
    const handleRequest = ({ headers }, response) =>
      headers.accept.startsWith("application/json")
        ? sendMockResponse(response, 422, {}, { message: "Too short" })
        : sendMockResponse(response, 302, { location: "/to" });
    await expect((await createTestClient(operations, { respond: handleRequest })).api.write()).rejects.toThrow(
      "Too short",
    );
  });

  it.each(["http", "https"])("are not followed to a private %s URL, which the error includes", async (scheme) => {
    const externalApi = await startMockApiForTest();
    const location = externalApi.url.replace("http", scheme);
    const { api } = await createTestClient(operations, { respond: respondInSequence([302, { location }]), settings });
    await expect(api.read()).rejects.toThrow(`${new URL(location).host} is outside the API`);
    expect(externalApi.requests).toEqual([]);
  });

  it.each(["POST", "PUT", "DELETE"])("resend a %s after a 302 that only adds a slash", async (method) => {
    const handleRequest = respondInSequence([302, { location: "/at/" }]);
    const { api, getLastRequest, session, notes } = await createTestClient(
      { [`change ${method} /at`]: {} },
      { respond: handleRequest },
    );
    await api.change();
    expect([getLastRequest().method, getLastRequest().url, notes]).toEqual([method, "/at/", []]);
    expect(session.writes).toMatchObject([{ outcome: "done", status: 200 }]);
  });

  it.each(["/to", "/at"])("never follow a DELETE to %s after a 302, with any method", async (location) => {
    const { api, requests, session } = await createTestClient(
      { ...operations, "remove DELETE /at": {}, "clear DELETE /to": {} },
      { respond: respondInSequence([302, { location }]) },
    );
    await expect(api.remove()).rejects.toThrow(/not followed.*outcome is unknown/);
    expect([requests.length, session.writes[0].outcome]).toEqual([1, "unknown"]);
  });

  it.each([
    [302, "unknown", [expect.stringContaining("outcome is unknown")]],
    [303, "done", []],
  ])("record the outcome of a POST with status %i as %s", async (status, outcome, expectedNotes) => {
    const { api, session, notes } = await createTestClient(operations, {
      respond: respondInSequence([status, { location: "/to" }]),
    });
    expect(await api.write()).toEqual({ done: true });
    expect([session.writes[0].outcome, notes]).toEqual([outcome, expectedNotes]);
  });

  it.each([
    ["a login path", [[303, { location: "/users/sign_in" }]], "login page"],
    [
      "a page",
      [
        [302, { location: "/to" }],
        [200, { "content-type": "text/html" }, "<html>Who?</html>"],
      ],
      "signing in",
    ],
    ["an error", [[303, { location: "/to" }], [404]], "404"],
    ["no location", [[302]], "no Location header"],
  ])("record an unknown outcome for a write redirected to %s", async (_, steps, message) => {
    const { api, session } = await createTestClient(
      { ...operations, "form GET /users/sign_in": {} },
      { respond: respondInSequence(...steps) },
    );
    await expect(api.write()).rejects.toThrow(message);
    expect(session.writes[0].outcome).toBe("unknown");
  });

  it("stop after 10 redirects in a loop", async () => {
    const { api } = await createTestClient(operations, {
      respond: (_, response) => sendMockResponse(response, 302, { location: "/at" }),
    });
    await expect(api.read()).rejects.toThrow("more than 10 times");
  });
});
