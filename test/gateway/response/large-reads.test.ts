import { describe, expect, it, vi } from "vitest";
import {
  createObjectSchema,
  createResponses,
  createTestClient,
  getRejection,
  STRING_SCHEMA,
  sendMockResponse,
} from "../../support/test-client.ts";

const rows = Array.from({ length: 1500 }, (_, id) => ({ id, ok: false, error: "nested" }));
const surroundWithRows = (fields) => ({ meta: rows, ...fields, extensions: rows });

function createClientWithBodies(bodies, operation = {}, type = "application/json") {
  const handleRequest = (_, response) => {
    const body = bodies.length > 1 ? bodies.shift() : bodies[0];
    sendMockResponse(response, 200, { "content-type": type }, typeof body === "string" ? body : JSON.stringify(body));
  };
  return createTestClient({ "read GET /at": operation, "write POST /at": {} }, { respond: handleRequest });
}

describe("a large read that reports an error", () => {
  it.each([
    surroundWithRows({ ok: false, error: "over_quota" }),
    surroundWithRows({ Status: "ERROR", message: "over_quota" }),
    { detail: "x".repeat(20_000), error: { code: "over_quota" }, meta: rows },
  ])("fails after one request, at any position of the error field: %#", async (body) => {
    const { api, requests } = await createClientWithBodies([body]);
    const error = await getRejection(api.read());
    expect(error).toMatchObject({ name: "ApiError", status: 200, body });
    expect(error.message).toMatch(/^api\.read \(GET \/at\) failed with 200 OK: .*over_quota.*\n.*reports an error/);
    expect(requests).toHaveLength(1);
    await expect(api.request({ method: "GET", path: "/at" })).rejects.toThrow("reports an error");
  });

  it("quotes an error that follows megabytes of data", async () => {
    const { api } = await createClientWithBodies([{ meta: Array(30).fill(rows), ok: false, error: "over_quota" }]);
    await expect(api.read()).rejects.toThrow('"error":"over_quota"');
  });

  it.each(["]}", '"]}', "\\", '\\"[{'])("detects an error that follows the string %s", async (text) => {
    const { api } = await createClientWithBodies([{ meta: [text, ...rows], ok: false, error: "over_quota" }]);
    await expect(api.read()).rejects.toThrow("reports an error");
  });

  it("is a result if the error is declared or nested, and the server does not parse it", async () => {
    const declared = createResponses(createObjectSchema({ ok: { type: "boolean" }, error: STRING_SCHEMA }));
    for (const body of [surroundWithRows({ ok: false, error: "invalid" }), surroundWithRows({ ok: true })]) {
      const { api } = await createClientWithBodies([body], declared);
      const parse = vi.spyOn(JSON, "parse");
      const result = await api.read();
      // The client keeps its own reference to `JSON.parse`, so the spy records only the gateway's calls.
      const largeParses = parse.mock.calls.filter(([text]) => text.length > 16_384).length;
      parse.mockRestore();
      expect([result, largeParses]).toEqual([body, 0]);
    }
  });
});

describe("large JSON that is malformed in the middle", () => {
  const validText = JSON.stringify(rows);
  const malformedText = validText.replace('"id":700,', '"id":700');

  it("is retried", async () => {
    expect(await (await createClientWithBodies([malformedText, validText])).api.read()).toEqual(rows);
    const lines = rows.map((row) => JSON.stringify(row)).join("\n");
    const { api } = await createClientWithBodies(
      [lines.replace('"id":700,', '"id":700'), lines],
      {},
      "application/x-ndjson",
    );
    expect(await api.read()).toEqual(rows);
  });

  it("is an error after two retries of a read, and none of a write", async () => {
    const { api, requests } = await createClientWithBodies([malformedText]);
    await expect(api.read()).rejects.toThrow("truncated or malformed");
    await expect(api.write()).rejects.toThrow("truncated or malformed");
    expect(requests.map(({ method }) => method)).toEqual(["GET", "GET", "GET", "POST"]);
  });
});
