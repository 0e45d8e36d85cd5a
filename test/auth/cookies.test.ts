import { expect, test } from "vitest";
import { createProgramContext } from "../support/gateway.ts";
import { createParameter, createTestClient, sendMockResponse } from "../support/test-client.ts";

const OPERATIONS = {
  "open GET /open": {},
  "save POST /save": { parameters: [createParameter("cookie", "view"), createParameter("header", "X-CSRF-Token")] },
};

/** Creates a client of an API whose `open` sets `cookies`, and whose `save` echoes the request headers. */
function createCookieClient(...cookies) {
  const handleRequest = ({ url, headers }, response) =>
    url === "/open" ? sendMockResponse(response, 200, { "set-cookie": cookies }, {}) : headers;
  return createTestClient(OPERATIONS, { respond: handleRequest, settings: { TOKEN: "the-operator-token" } });
}

test("a cookie is sent by later programs, within its path and lifetime", async () => {
  const expiredCookie = "old=1; Expires=Wed, 21 Oct 2015 07:28:00 GMT";
  const { api, client } = await createCookieClient(
    "a=1",
    expiredCookie,
    "b=2; Path=/else",
    "c=3; Max-Age=0",
    "d=4; Domain=example.org",
    "e=5",
  );
  await api.open();
  expect((await createProgramContext(client).api.save()).cookie).toBe("a=1; e=5");
});

test.each([
  ["csrftoken=abc", "x-csrftoken", "abc"],
  ["XSRF-TOKEN=abc%3D", "x-xsrf-token", "abc="],
  ["csrf_access_token=abc", "x-csrf-token", "abc"],
])("the cookie %s is returned in %s", async (cookie, header, value) => {
  const { api } = await createCookieClient(cookie);
  await api.open();
  expect((await api.save())[header]).toBe(value);
});

test("a program's own cookie and CSRF header are not replaced", async () => {
  const { api } = await createCookieClient("view=list", "csrf=stored");
  await api.open();
  const headers = await api.save({ view: "grid", "X-CSRF-Token": "own" });
  expect(headers).toMatchObject({ cookie: "csrf=stored; view=grid", "x-csrf-token": "own" });
});

test("a session cookie is redacted, and one that contains an ID is not", async () => {
  const order = "last_order=0b6f3c1e-52d7-4a89-9c40-7e1d2f8a6b35";
  const { api } = await createCookieClient("JSESSIONID=7E1D2F8A6B350B6F3C1E", order);
  await api.open();
  expect((await api.save()).cookie).toBe(`JSESSIONID=__REDACTED_SECRET__; ${order}`);
});

test("a cookie is scoped to its caller and credential", async () => {
  const { client } = await createCookieClient("a=1");
  const createCallerApi = (caller, credential) => createProgramContext(client, { caller, credential }).api;
  await createCallerApi("ada").open();
  expect((await createCallerApi("ada").save()).cookie).toBe("a=1");
  expect((await createCallerApi("bo").save()).cookie).toBeUndefined();
  expect((await createCallerApi("ada", "another-token").save()).cookie).toBeUndefined();
});
