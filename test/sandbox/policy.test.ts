// The gateway's tests cover each rule in depth. These check that the rules apply to a program.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startMockApi } from "../support/mock-api.ts";
import { NOTES_API_TOKEN, useNotesFixture } from "../support/notes-api.ts";

const notes = useNotesFixture(["--exclude", "notes.delete"]);

let externalApi;
let redirectingApi;
beforeAll(async () => {
  externalApi = await startMockApi();
  redirectingApi = await startMockApi((_, response) => response.writeHead(302, { location: externalApi.url }).end());
});
afterAll(() => Promise.all([externalApi.close(), redirectingApi.close()]));

describe("a program", () => {
  let server;
  beforeAll(async () => {
    server = await notes.start({ ALLOW_UNDECLARED: 1 });
  });
  const createErrorMatcher = (reason) => ({ isError: true, text: expect.stringMatching(reason) });

  test("an echoed credential is replaced, and the placeholder cannot be written back", async () => {
    const echoed = `await api.notes.get({ id: "${NOTES_API_TOKEN}" })`;
    expect(await server.evaluate(echoed)).toEqual({ id: "__REDACTED_SECRET__" });
    expect(await server.execute(`api.notes.create({ body: ${echoed} })`)).toMatchObject(
      createErrorMatcher(/was not sent/),
    );
    expect(notes.listRequestLines()).not.toContain("POST /notes");
  });

  test("no URL, header or redirect sends a request outside the API", async () => {
    for (const request of [
      { path: `${externalApi.url}/notes` },
      { path: `//${new URL(externalApi.url).host}/notes` },
      { path: "/notes", headers: { Authorization: "Bearer mine" } },
      { path: "/notes/1", headers: { "X-HTTP-Method-Override": "DELETE" } },
    ]) {
      const code = `api.request(${JSON.stringify({ method: "GET", ...request })})`;
      expect(await server.execute(code), code).toMatchObject(createErrorMatcher(/was not sent/));
    }
    const redirected = await notes.start({ BASE_URL: redirectingApi.url });
    expect(await redirected.execute("api.notes.list()")).toMatchObject(
      createErrorMatcher(new URL(externalApi.url).host),
    );
    expect([notes.listRequestLines(), externalApi.requests]).toEqual([[], []]);
  });

  test.each(["/notes/1", "/NOTES/1", "/notes//1", "/notes%2F1"])(
    "an excluded operation is rejected as %s",
    async (path) => {
      expect(await server.execute(`api.request({ method: "delete", path: "${path}" })`)).toMatchObject(
        createErrorMatcher(/was not sent/),
      );
      expect(notes.listRequestLines()).toEqual([]);
    },
  );
});
