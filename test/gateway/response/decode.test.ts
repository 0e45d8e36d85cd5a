import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync, zstdCompressSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import {
  createObjectSchema,
  createParameter,
  createRequestBody,
  createResponses,
  createTestClient,
  getRejection,
  INTEGER_SCHEMA,
  STRING_SCHEMA,
  sendMockResponse,
} from "../../support/test-client.ts";

const JSON_TYPE = { "content-type": "application/json" };
const createTypeHeaders = (type) => ({ "content-type": type });
const createEncodingHeaders = (coding) => ({ ...JSON_TYPE, "content-encoding": coding });
const BYTES = Buffer.from([0xff, 0, 0xfe, 0x80]);
const operations = {
  "get GET /at": createResponses(createObjectSchema({ id: INTEGER_SCHEMA })),
  "tail GET /tail": { parameters: [createParameter("query", "follow", { type: "boolean" })] },
  "events GET /events": createResponses({}, "text/event-stream"),
  "export GET /export": createResponses({}, "application/x-ndjson"),
  "head HEAD /at": {},
  "file GET /file": createResponses(STRING_SCHEMA, "text/plain"),
};

/** Returns a request handler that writes `firstChunk`, and then `repeatedChunk` indefinitely. */
function createEndlessHandler(type, firstChunk, repeatedChunk) {
  return (_, response) => {
    response.writeHead(200, createTypeHeaders(type)).write(firstChunk);
    const writeChunk = () =>
      repeatedChunk && response.write(repeatedChunk, (error) => error || setImmediate(writeChunk));
    writeChunk();
  };
}

describe("a response's body", () => {
  it.each([
    ["204", 204, {}, "", undefined],
    ["an empty 200", 200, JSON_TYPE, "", undefined],
    ["JSON null", 200, JSON_TYPE, "null", null],
    ["JSON served as text", 200, createTypeHeaders("text/plain"), '{"a":1}', { a: 1 }],
    ["JSON with no type", 200, {}, "[1]", [1]],
    ["JSON after a BOM", 200, JSON_TYPE, '\uFEFF{"a":1}', { a: 1 }],
    ["a word served as JSON", 200, JSON_TYPE, "Accepted", "Accepted"],
    ["a JSON sequence", 200, createTypeHeaders("application/json-seq"), '\x1e{\n"a":1}\n\x1e2\n', [{ a: 1 }, 2]],
    ["two codings", 200, createEncodingHeaders("gzip, br"), brotliCompressSync(gzipSync("[1]")), [1]],
    ["deflate", 200, createEncodingHeaders("deflate"), deflateSync("[1]"), [1]],
    ["raw deflate", 200, createEncodingHeaders("Deflate"), deflateRawSync("[1]"), [1]],
    ["a charset as the content coding", 200, createEncodingHeaders("UTF-8"), "[1]", [1]],
    ["JSON that violates its schema", 200, JSON_TYPE, '{"id":"x","more":1}', { id: "x", more: 1 }],
    ["Latin-1", 200, createTypeHeaders("text/csv; charset=ISO-8859-1"), Buffer.from("é", "latin1"), "é"],
    ["Windows-1252", 200, createTypeHeaders("text/csv; charset=windows-1252"), Buffer.from([0x80, 0x93]), "€“"],
    ["UTF-16", 200, createTypeHeaders("application/json; charset=utf-16le"), Buffer.from('["李"]', "utf16le"), ["李"]],
    ["gzip", 200, { ...JSON_TYPE, "content-encoding": "gzip" }, gzipSync("[1]"), [1]],
    ["zstd", 200, createEncodingHeaders("zstd"), zstdCompressSync("[1]"), [1]],
    ["Brotli", 200, { ...JSON_TYPE, "content-encoding": "br" }, brotliCompressSync("[1]"), [1]],
    ["bytes", 200, createTypeHeaders("application/zip"), BYTES, new Uint8Array(BYTES)],
    ["bytes served as text", 200, createTypeHeaders("text/plain"), BYTES, new Uint8Array(BYTES)],
    [
      "JSON lines",
      200,
      createTypeHeaders("application/x-ndjson"),
      '{"a":1}\r\n\n[12345678901234567890]',
      [{ a: 1 }, [12345678901234567890n]],
    ],
    ["a watch that ended", 200, JSON_TYPE, '{"a":1}\n{"a":2}\n', [{ a: 1 }, { a: 2 }]],
    [
      "events",
      200,
      createTypeHeaders("text/event-stream"),
      ': hi\nevent: a\nid: 1\ndata: {"n":\ndata: 1}\n\ndata: [DONE]',
      [{ event: "a", id: "1", data: { n: 1 } }, { data: "[DONE]" }],
    ],
  ])("is decoded by its actual content: %s", async (_, status, headers, body, expected) => {
    const { api, notes } = await createTestClient(operations, {
      respond: (_, response) => sendMockResponse(response, status, headers, body),
    });
    expect(await api.get()).toStrictEqual(expected);
    expect(notes).toEqual([]);
  });

  it.each(['{"a": 1}', ""])("stays text where the operation returns text: %j", async (text) => {
    const { api } = await createTestClient(operations, {
      respond: (_, response) => sendMockResponse(response, 200, createTypeHeaders("text/plain"), text),
    });
    expect(await api.file()).toBe(text);
  });

  it.each([
    ["no event", "", []],
    ["one event", '{"type":"ADDED"}\n', [{ type: "ADDED" }]],
  ])("is an array for a watch that ends with %s", async (_, text, expected) => {
    const content = createRequestBody({ "application/json": {}, "application/json;stream=watch": {} });
    const fields = {
      parameters: [createParameter("query", "watch")],
      responses: { 200: { description: "", ...content } },
    };
    const { api } = await createTestClient(
      { "list GET /pods": fields, "watch GET /watch/pods": fields },
      { respond: (_, response) => sendMockResponse(response, 200, JSON_TYPE, text) },
    );
    expect([await api.list({ watch: true }), await api.watch()]).toEqual([expected, expected]);
    expect(await api.list()).toEqual(expected[0]);
  });

  it("includes its status and headers with the option full, for HEAD too", async () => {
    const headers = { ...JSON_TYPE, "content-length": 2e9, "content-encoding": "gzip", "x-many": ["a", "b"] };
    const { api } = await createTestClient(operations, {
      respond: (_, response) => sendMockResponse(response, 200, headers),
    });
    expect(await api.head({}, { full: true })).toEqual({
      status: 200,
      headers: expect.objectContaining({ "x-many": "a, b" }),
      body: undefined,
    });
  });

  it.each(["compress", "gzip, gzip, gzip, gzip"])("is an error with the content coding %s", async (coding) => {
    const { api } = await createTestClient(operations, {
      respond: (_, response) => sendMockResponse(response, 200, createEncodingHeaders(coding), BYTES),
    });
    await expect(api.get()).rejects.toThrow(`Content-Encoding "${coding}"`);
  });

  it("rejects a truncated zstd body", async () => {
    const truncated = zstdCompressSync("word ".repeat(1000)).subarray(0, -3);
    const { api } = await createTestClient(operations, {
      respond: (_, response) => sendMockResponse(response, 200, createEncodingHeaders("zstd"), truncated),
    });
    await expect(api.get()).rejects.toThrow("unexpected end");
  });

  it("is rejected if its gzip stream is truncated", async () => {
    const truncated = gzipSync("word ".repeat(1000)).subarray(0, 30);
    const { api } = await createTestClient(operations, {
      respond: (_, response) => sendMockResponse(response, 200, { "content-encoding": "gzip" }, truncated),
    });
    await expect(api.get()).rejects.toThrow("unexpected end");
  });
});

describe("an error status", () => {
  it("throws an ApiError with the status, headers and body", async () => {
    const { api, ApiError } = await createTestClient(operations, {
      respond: (_, response) => sendMockResponse(response, 404, { "x-id": "1" }, { message: "Gone" }),
    });
    const error = await getRejection(api.get());
    expect(error).toBeInstanceOf(ApiError);
    expect(error).toMatchObject({ status: 404, headers: { "x-id": "1" }, body: { message: "Gone" } });
    expect(error.message).toBe('api.get (GET /at) failed with 404 Not Found: {"message":"Gone"}');
  });

  it("quotes an HTML page's text, and the message of a long body", async () => {
    const page = "<html><style>p{}</style><h1>Upstream \u001b is down</h1></html>";
    const { api } = await createTestClient(operations, {
      respond: ({ url }, response) =>
        url === "/at"
          ? sendMockResponse(response, 502, createTypeHeaders("text/html"), page)
          : sendMockResponse(response, 400, {}, { trace: "x".repeat(9000), message: "Bad" }),
    });
    expect(await getRejection(api.get())).toMatchObject({
      body: page,
      message: "api.get (GET /at) failed with 502 Bad Gateway: Upstream is down",
    });
    await expect(api.file()).rejects.toThrow('400 Bad Request: {"message":"Bad"}');
  });

  it("keeps the short fields of a long body", async () => {
    const body = { trace: "x".repeat(9000), error: "Bad Request", violations: [{ field: "name" }] };
    const { api } = await createTestClient(operations, {
      respond: (_, response) => sendMockResponse(response, 400, {}, body),
    });
    await expect(api.get()).rejects.toThrow('{"error":"Bad Request","violations":[{"field":"name"}]}');
  });
});

describe("an unbounded body", () => {
  it.each([
    ["text/event-stream", "data: 1\n\ndata: 2\n\ndata: half", [{ data: "1" }, { data: "2" }]],
    ["application/x-ndjson", '{"a":1}\n{"a":', [{ a: 1 }]],
    ["application/json", '{"type":"ADDED"}\n', [{ type: "ADDED" }]],
    ["text/plain", "one\ntw", "one\n"],
  ])("returns the events received so far, marked incomplete: %s", async (type, firstChunk, expected) => {
    const { api, notes } = await createTestClient(operations, {
      respond: createEndlessHandler(type, firstChunk),
      settings: { STREAM_MS: 60 },
    });
    const { body, incomplete } = await api.tail({ follow: true }, { full: true });
    expect([body, incomplete]).toEqual([expected, true]);
    expect(notes).toEqual([expect.stringMatching(/incomplete.*TEST_MCP_STREAM_MS/)]);
  });

  it("is read to its end if it is a slow JSON document", async () => {
    const handleRequest = (_, response) => {
      response.writeHead(200, JSON_TYPE).write('{\n"a":');
      setTimeout(() => response.end("1}"), 80);
    };
    expect(
      await (await createTestClient(operations, { respond: handleRequest, settings: { STREAM_MS: 10 } })).api.get(),
    ).toEqual({
      a: 1,
    });
  });

  it("is followed by default if the operation declares only server-sent events", async () => {
    const handleRequest = createEndlessHandler("text/event-stream", "data: 1\n\n");
    const { api } = await createTestClient(operations, { respond: handleRequest, settings: { STREAM_MS: 60 } });
    expect((await api.events()).incomplete).toBe(true);
  });

  it.each([
    ["export", "application/x-ndjson", [{ a: 1 }, { a: 2 }]],
    ["get", "application/json", [{ a: 1 }, { a: 2 }]],
    ["file", "text/plain", '{"a":1}\n{"a":2}\n'],
  ])("is read to its end if the call did not request a stream: %s", async (name, type, expected) => {
    const handleRequest = (_, response) => {
      response.writeHead(200, createTypeHeaders(type)).write('{"a":1}\n');
      setTimeout(() => response.end('{"a":2}\n'), 80);
    };
    const { api, notes } = await createTestClient(operations, { respond: handleRequest, settings: { STREAM_MS: 10 } });
    expect([await api[name](), notes]).toEqual([expected, []]);
  });

  it("returns complete events up to the size limit", async () => {
    const handleRequest = createEndlessHandler("application/x-ndjson", "", '{"n":12345}\n'.repeat(999));
    const { api, notes } = await createTestClient(operations, {
      respond: handleRequest,
      settings: { MAX_RESPONSE_MB: 1 },
    });
    const events = await api.get({}, { follow: true });
    expect([events.incomplete, events.length > 50_000, events.every(({ n }) => n === 12345)]).toEqual([
      true,
      true,
      true,
    ]);
    expect(notes[0]).toContain("TEST_MCP_MAX_RESPONSE_MB");
  });

  it.each([
    ["a declared 2 GB", (_, response) => void response.writeHead(200, { "content-length": 2 ** 31 }).flushHeaders()],
    ["endless bytes", createEndlessHandler("application/zip", "", Buffer.alloc(65_536))],
    ["endless lines", createEndlessHandler("application/x-ndjson", "", "{}\n".repeat(9999))],
    ["endless text", createEndlessHandler("text/plain", "", "line\n".repeat(9999))],
    [
      "a compression bomb",
      (_, response) => sendMockResponse(response, 200, { "content-encoding": "gzip" }, gzipSync(Buffer.alloc(2e7))),
    ],
  ])("is rejected at the size limit: %s", async (_, handleRequest) => {
    const { api } = await createTestClient(operations, { respond: handleRequest, settings: { MAX_RESPONSE_MB: 1 } });
    await expect(api.get()).rejects.toThrow("(1 MB; TEST_MCP_MAX_RESPONSE_MB)");
  });
});
