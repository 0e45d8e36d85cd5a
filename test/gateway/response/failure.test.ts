import * as fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import {
  createObjectSchema,
  createResponses,
  createTestClient,
  getRejection,
  INTEGER_SCHEMA,
  STRING_SCHEMA,
  sendMockResponse,
} from "../../support/test-client.ts";

const RECORD = createResponses(createObjectSchema({ id: INTEGER_SCHEMA, title: STRING_SCHEMA }));
const NO_CONTENT = { responses: { 204: { description: "" } } };
const PAGE = "<!DOCTYPE html>\n<html><head><title>Staff portal</title></head></html>";

/** Creates a client for one operation, which always returns `body` with status 200. */
function createClientWithResponse(method, fields, type, body, options = {}) {
  const handleRequest = (_, response) => sendMockResponse(response, 200, { "content-type": type }, body);
  return createTestClient({ [`call ${method} /at`]: fields }, { respond: handleRequest, ...options });
}

describe("an HTML page with status 200", () => {
  it.each([
    ["JSON is declared", "GET", RECORD, "text/html", PAGE],
    ["it is labelled as JSON", "GET", RECORD, "application/json", PAGE],
    ["it is a fragment", "GET", createResponses({}), "text/html", "<p>Sign in</p>"],
    ["it is plain text", "GET", RECORD, "text/html", "Please sign in"],
    ["a table is declared", "GET", createResponses(STRING_SCHEMA, "text/csv"), "text/html", PAGE],
    ["a write declares no body", "DELETE", NO_CONTENT, "text/html", PAGE],
  ])("is an error where %s", async (_, method, fields, type, body) => {
    const { api } = await createClientWithResponse(method, fields, type, body);
    const message = expect.stringMatching(/HTML page.*TEST_MCP_BASE_URL/s);
    expect(await getRejection(api.call())).toMatchObject({ name: "ApiError", status: 200, body, message });
  });

  it("makes a write's outcome unknown, and reports the path that the base URL lacks", async () => {
    const spec = { servers: [{ url: "/rest/v3" }] };
    const { api, session } = await createClientWithResponse("POST", RECORD, "text/html", PAGE, { spec });
    await expect(api.call()).rejects.toThrow(/Staff portal.*outcome is unknown.*\/rest\/v3/s);
    expect(session.writes[0].outcome).toBe("unknown");
  });

  it.each([
    ["HTML is declared", createResponses(STRING_SCHEMA, "text/html"), PAGE, {}, PAGE],
    ["a file is declared", createResponses({ type: "string", format: "binary" }), PAGE, {}, PAGE],
    ["the program asks for HTML", RECORD, PAGE, { headers: { accept: "text/html" } }, PAGE],
    ["it is really JSON", RECORD, '{"id":1}', {}, { id: 1 }],
    ["it is one word", RECORD, "OK", {}, "OK"],
  ])("is a result where %s", async (_, fields, body, options, expected) => {
    const { api } = await createClientWithResponse("GET", fields, "text/html", body);
    expect(await api.call({}, options)).toEqual(expected);
  });
});

describe("a malformed body", () => {
  const rows = Array.from({ length: 3000 }, (_, id) => ({ id, status: "error", tags: [id] }));

  it.each([
    ["a truncated document", "application/json", '{"id":1,"title":"Ha'],
    ["a truncated line", "application/x-ndjson", '{"id":1}\n{"id"'],
    ["a truncated large document", "application/json", JSON.stringify(rows).slice(0, 50_001)],
    ["a truncated document served as text", "text/plain", '{"id":'],
    ["a warning before the document", "application/json", 'Notice: line 9 {"id":1}'],
    ["Latin-1 with no charset", "application/json", Buffer.from('{"title":"Müller"}', "latin1")],
  ])("is retried, and is then an error: %s", async (_, type, body) => {
    const { api, requests } = await createClientWithResponse("GET", RECORD, type, body);
    await expect(api.call()).rejects.toThrow(/truncated or malformed|not valid UTF-8/);
    expect(requests).toHaveLength(3);
  });

  it("is not an error if the retry succeeds", async () => {
    const bodies = ["[1,", "[1,2]"];
    const handleRequest = (_, response) =>
      sendMockResponse(response, 200, { "content-type": "application/json" }, bodies.shift());
    expect(await (await createTestClient({ "call GET /at": {} }, { respond: handleRequest })).api.call()).toEqual([
      1, 2,
    ]);
  });

  it("does not cause a write to be retried", async () => {
    const { api, requests } = await createClientWithResponse("POST", RECORD, "application/json", '{"id":');
    await expect(api.call()).rejects.toThrow(/truncated.*do not repeat/s);
    expect(requests).toHaveLength(1);
  });

  it("is an error at whatever length a large one is truncated", async () => {
    const fullText = JSON.stringify(rows);
    let text;
    const handleRequest = (_, response) =>
      sendMockResponse(response, 200, { "content-type": "application/json" }, text);
    const { api } = await createTestClient({ "call POST /at": {} }, { respond: handleRequest });
    const property = fc.property(fc.integer({ min: 1, max: fullText.length - 1 }), async (length) => {
      text = fullText.slice(0, length);
      await expect(api.call()).rejects.toThrow("truncated or malformed");
    });
    await fc.assert(property, { seed: 5, numRuns: 60, examples: [[fullText.length - 2]] });
  });

  it("is detected without parsing a large valid one in the server", async () => {
    const text = JSON.stringify({ rows });
    const { session } = await createClientWithResponse("GET", {}, "application/json", text);
    const parse = vi.spyOn(JSON, "parse");
    const reply = await session.send({ name: "call" });
    const maxParsedLength = Math.max(0, ...parse.mock.calls.map(([parsed]) => parsed.length));
    parse.mockRestore();
    expect([reply.body === text, reply.error, maxParsedLength < text.length]).toEqual([true, undefined, true]);
  });
});

it("finds the flag of a failed write between two large fields", async () => {
  const large = { text: "x".repeat(20_000) };
  const body = JSON.stringify({ extensions: large, ok: false, error: "invalid", meta: large });
  const { api, session } = await createClientWithResponse("POST", {}, "application/json", body);
  await expect(api.call()).rejects.toThrow("the body reports an error");
  expect(session.writes).toMatchObject([{ outcome: "failed" }]);
});
