import { describe, expect, it } from "vitest";
import { formatReceipt, reportWrites } from "../../../templates/runtime/runs/write-report.ts";
import { createFileTestClient, listEntriesRecursively } from "../../support/files.ts";
import {
  createObjectSchema,
  createRequestBody,
  createResponses,
  createTestClient,
  getRejection,
  sendMockResponse,
} from "../../support/test-client.ts";

const JSON_TYPE = "application/json";
const SSE_TYPE = "text/event-stream";
const LINES_TYPE = "application/x-ndjson";

function declareFields(...names) {
  return createResponses(createObjectSchema(Object.fromEntries(names.map((name) => [name, {}]))));
}

function createClient(method, status, body, { fields = {}, type = JSON_TYPE, settings } = {}) {
  const respond = (_, response) => sendMockResponse(response, status, { "content-type": type }, body);
  const requestBody = method === "GET" ? undefined : createRequestBody({ [JSON_TYPE]: {} });
  return createTestClient({ [`call ${method} /at`]: { requestBody, ...fields } }, { respond, settings });
}

describe("a successful response with an error and no data", () => {
  const wrapper = declareFields("code", "msg", "success", "data");

  it.each([
    [wrapper, { code: 503, msg: "Stock is locked", data: null }],
    [wrapper, { success: false, msg: "Stock is locked", data: {} }],
    [declareFields("errcode", "errmsg"), { errcode: 93_000, errmsg: "Unknown robot" }],
    [declareFields("ok", "room"), { ok: false, error: "no_scope", needed: "rooms:write" }],
    [{}, { success: false }],
    [{}, { ok: 0, errmsg: "Not primary" }],
    [{}, { Status: "FAILED", Reason: "Closed" }],
    [{}, { statusCode: "409", message: "Closed", requestId: "r1" }],
    [{}, { jsonrpc: "2.0", id: 3, error: { code: -32_602, message: "Bad params" } }],
    [{}, { data: null, errors: [{ message: "Not allowed" }] }],
  ])("fails a write: %#", async (fields, body) => {
    const { api, session } = await createClient("POST", 200, body, { fields });
    expect(await getRejection(api.call())).toMatchObject({ name: "ApiError", status: 200, body });
    expect(session.writes[0].outcome).toBe("failed");
  });

  it.each([
    [wrapper, { code: 401, msg: "Session expired" }],
    [declareFields("ok", "rooms"), { ok: false, error: "no_scope" }],
    [declareFields("id", "status", "message"), { status: "error", message: "Bad key" }],
    [declareFields("rooms"), { code: 401, msg: "Session expired", path: "/at" }],
    [declareFields("id"), { errors: [{ message: "Bad query" }] }],
    [{}, { success: false, errors: [{ code: 9 }], result: null }],
    [{}, { error: { code: 17, text: "Quota" } }],
    [{}, { success: "false", error: "Bad key" }],
    [{}, { Error: "Bad key" }],
    [{}, { error: true, message: "Bad key" }],
    [{}, { error: 12, message: "x".repeat(50_000) }],
    [{}, { errcode: 4107, errmsg: "Bad key" }],
  ])("fails a read: %#", async (fields, body) => {
    const { api } = await createClient("GET", 200, body, { fields });
    expect(await getRejection(api.call())).toMatchObject({ name: "ApiError", status: 200, body });
  });
});

describe("an ordinary body near the rules", () => {
  const recordsWithoutSign = [
    { id: 1, error: null, status: "active" },
    { error: "", code: 0 },
    { errcode: 0, errmsg: "ok" },
    { error_code: 200, message: "Saved" },
    { code: 1, msg: "success" },
    { code: 20_000, message: "Saved", data: { id: 4 } },
    { code: "SPRING", message: "Ten percent off", percent: 10 },
    { error: 0.25, description: "Drift" },
    { error: false, message: "Queued" },
    { success: true, errors: [], failed: 0 },
    { status: 200, message: "Stored" },
    { message: "The build failed" },
    { name: "Reminder", status: false },
    { id: 3, attempts: [{ status: "failed" }, { status: "passed" }] },
    { meta: { code: 200 }, result: { success: true } },
    { header: { resultCode: "00", resultMsg: "Normal" } },
    { data: { code: "SPRING", percent: 10 } },
    { id: 3, result: { success: false } },
    { last: { status: "error", message: "Timeout" } },
  ];
  const recordsWithSign = [
    { id: 4, success: false, message: "Bounced" },
    { taskId: "t9", status: "error", message: "Disk full" },
    { build_number: 8, status: "failed", message: "Lint" },
    { host: "db1", ok: false, error: "Refused" },
    { url: "/old", status: 404, message: "Not Found" },
    { code: 418, title: "Teapot" },
    { rows: [1], error: "One shard is down" },
    { sid: "m1", error_code: 30_003, error_message: "Unreachable" },
    { success: true, error: "Deprecated" },
    { name: "import", errors: ["Row 4"] },
  ];

  it.each(recordsWithoutSign)("is plainly done: %j", async (body) => {
    const { api, session } = await createClient("POST", 200, body);
    expect(await api.call()).toEqual(body);
    expect(formatReceipt(session.writes, 1000)).toBe("Receipt: call ×1 done (200).");
  });

  it.each(recordsWithoutSign)("is read without a note: %j", async (body) => {
    const { api, notes } = await createClient("GET", 200, body);
    expect(await api.call()).toEqual(body);
    expect(notes).toEqual([]);
  });

  it.each(recordsWithSign)("is done after a 201, with its sign in the receipt: %j", async (body) => {
    const { api, session } = await createClient("POST", 201, body);
    expect(await api.call()).toEqual(body);
    expect(formatReceipt(session.writes, 1000)).toMatch(/^Receipt: call ×1 done \(201\) with \{"/);
  });

  it.each([
    ...recordsWithSign,
    { status: "failed", error: "Out of memory" },
    { success: false },
    { errors: [{ line: 1 }] },
  ])("is read with a note: %j", async (body) => {
    const { api, notes } = await createClient("GET", 200, body);
    expect(await api.call()).toEqual(body);
    expect(notes).toEqual([expect.stringContaining('returned 200, but the response has {"')]);
  });

  it.each([
    [declareFields("ok", "error"), { ok: false, error: "Typo" }],
    [declareFields("name"), { jobId: 5, status: "error", message: "Disk full" }],
    [declareFields("host"), { host: "db1", ok: false, error: "Refused" }],
    [declareFields("status"), { status: "error", msg: "Degraded" }],
    [declareFields("error_code"), { error_code: 7, message: "Means: full" }],
  ])("is the result of a read that declares it: %#", async (fields, body) => {
    const { api } = await createClient("GET", 200, body, { fields });
    expect(await api.call()).toEqual(body);
  });

  it.each([
    [{ status: "failed" }, { status: "failed", message: "Updated" }],
    [{ status: "failed" }, { data: { status: "failed" } }],
    [{ data: { status: "failed" } }, { data: { status: "failed" } }],
    [[{ status: 500 }, { status: 200 }], { stored: [{ status: 500 }, { status: 200 }] }],
  ])("is done if its sign repeats the request: %j", async (body, result) => {
    const { api, session } = await createClient("PUT", 200, result);
    await api.call({ body });
    expect(session.writes[0].outcome).toBe("done");
  });
});

describe("the outcome of a write whose success has a sign of failure", () => {
  const formatXml = (...statuses) => statuses.map((status) => `<status>HTTP/1.1 ${status} X</status>`).join("");

  it.each([
    ["unknown", 200, { success: false, message: "Declined", data: { amount: 5 } }, '"message":"Declined"'],
    ["unknown", 200, { code: 1062, msg: "Duplicate", data: null }, '{"code":1062,"msg":"Duplicate"}'],
    ["unknown", 200, { status: false, message: "Duplicate" }, '"status":false'],
    ["unknown", 200, { data: { add: null }, errors: [{ message: "Denied" }] }, "Denied"],
    ["unknown", 200, { meta: { code: 403 }, response: {} }, '{"code":403} in meta'],
    ["unknown", 200, { jsonrpc: "2.0", id: 1, result: { ok: false } }, '{"ok":false} in result'],
    ["unknown", 200, { response: { header: { resultCode: "30" } } }, '{"resultCode":"30"} in header'],
    ["partial", 200, { data: { rows: [{ ok: true }, { ok: false }] } }, "1 of 2 items"],
    ["unknown", 207, { total: 3, created: 0, failed: 3 }, '{"failed":3}'],
    ["unknown", 207, [{ status: 409 }, { status: 409 }], "2 of 2 items"],
    ["unknown", 207, { kept: ["a"], dropped: ["b"] }, "a separate result for each item"],
    ["partial", 207, [{ status: 200 }, { status: 423, detail: "Locked" }], '"Locked"} (1 of 2 items'],
    ["partial", 207, { success: false, imported: 5, failed: 1 }, '{"success":false,"failed":1}'],
    ["partial", 207, { results: [{ ok: true }, { ok: false }] }, "1 of 2 items"],
    ["partial", 200, { updated: 4, errors: [{ row: 2 }] }, '"errors":[{"row":2}]'],
    ["partial", 200, [...Array(3000).fill({ success: true }), { success: false }], "1 of 3001 items"],
    ["partial", 207, formatXml(200, 403), "the status 403 (1 of 2 items", "application/xml"],
    ["partial", 200, '{"success":false}\n{"success":true}\n', "1 of 2 items", LINES_TYPE],
    ["unknown", 200, '{"step":1}\n{"error":"No space"}\n', "No space", LINES_TYPE],
    ["unknown", 200, "data: a\n\nevent: error\ndata: Overloaded\n\n", "Overloaded", SSE_TYPE],
    ["unknown", 200, 'data: a\n\ndata: {"error":{"code":5}}\n\ndata: [DONE]\n\n', '{"code":5}', SSE_TYPE],
  ])("is %s for status %i: %#", async (outcome, status, body, quote, type = JSON_TYPE) => {
    const { api, session } = await createClient("POST", status, body, { type });
    await api.call();
    const receipt = formatReceipt(session.writes, 1000);
    expect(receipt).toContain(`${outcome} (${status}) with `);
    expect(receipt).toContain(quote);
    expect(reportWrites(session.writes, 1000, () => "")[1]).toContain(quote);
  });

  it.each([
    [207, [{ status: 201 }, { status: 200 }], JSON_TYPE],
    [207, formatXml(200, 204), "application/xml"],
    [200, 'data: {"text":"error"}\n\ndata: [DONE]\n\n', SSE_TYPE],
  ])("is plainly done if every item succeeded: %#", async (status, body, type) => {
    const { api, session } = await createClient("POST", status, body, { type });
    await api.call();
    expect(formatReceipt(session.writes, 1000)).toBe(`Receipt: call ×1 done (${status}).`);
  });

  it("is failed if its stream holds only an error", async () => {
    const { api, session } = await createClient("POST", 200, "event: error\ndata: Busy\n\n", { type: SSE_TYPE });
    await expect(api.call()).rejects.toThrow("Busy");
    expect(session.writes[0].outcome).toBe("failed");
  });

  it("is done after a 201 whose record has only undeclared fields", async () => {
    const body = { label: "nightly", status: "failed" };
    const { api, session } = await createClient("POST", 201, body, { fields: declareFields("name") });
    await api.call();
    expect(session.writes[0].outcome).toBe("done");
  });

  it("is unknown if its followed stream exceeds the size limit", async () => {
    const body = `data: ${"x".repeat(1000)}\n\n`.repeat(1200);
    const settings = { MAX_RESPONSE_MB: "1" };
    const { api, session } = await createClient("POST", 200, body, { type: SSE_TYPE, settings });
    await api.call({}, { follow: true });
    expect(formatReceipt(session.writes, 1000)).toContain("unknown (200) with an incomplete stream");
  });

  it("is unknown if the connection closes during its stream", async () => {
    const respond = (_, response) => {
      response.writeHead(200, { "content-type": SSE_TYPE }).write("data: step\n\n", () => response.destroy());
      return new Promise(() => {});
    };
    const { api, session } = await createTestClient({ "call POST /at": {} }, { respond });
    await getRejection(api.call());
    expect(session.writes[0]).toMatchObject({ outcome: "unknown", status: 200 });
  });

  it("is quoted without secrets", async () => {
    const settings = { TOKEN: "k8Jq2mZx91LpQw7v" };
    const { api, session } = await createClient("POST", 200, { id: 1, error: `Bad ${settings.TOKEN}` }, { settings });
    await api.call();
    expect(session.writes[0].evidence).toMatch(/^\{"error":"Bad (?!k8Jq)/);
  });
});

it("notes the error that ends a read's stream", async () => {
  const body = "data: a\n\ndata: b\n\nevent: error\ndata: Lost\n\n";
  const { api, notes } = await createClient("GET", 200, body, { type: SSE_TYPE });
  expect(await api.call()).toHaveLength(3);
  expect(notes).toEqual([expect.stringContaining('{"error":"Lost"} in its stream')]);
});

it.each([
  [{}, "", /202.*not ready/s],
  [{ "retry-after": "30" }, { progress: 40 }, /"progress":40.*delay of 30 s/s],
  [{ location: "/queue/8" }, "", /not ready.*path: "\/queue\/8"/s],
])("saves no file from a 202: %#", async (headers, body, message) => {
  const respond = (_, response) => sendMockResponse(response, 202, headers, body);
  const { api, directory } = await createFileTestClient({}, { respond });
  await expect(api.report({}, { saveTo: "report.zip" })).rejects.toThrow(message);
  expect(listEntriesRecursively(directory)).toEqual([]);
});

describe.each([
  [
    "a description",
    { responses: { 200: { ...declareFields("result").responses[200], description: "(streaming responses)" } } },
  ],
  ["a title", createResponses(createObjectSchema({ result: {} }, { title: "Stream result of Tick" }))],
  ["a media type", createResponses(createObjectSchema({ result: {} }), LINES_TYPE)],
])("a stream that is declared by %s and served as JSON", (_, fields) => {
  it.each([
    [0, 0],
    [1, 0],
    [2, 0],
    [1, 2],
    [2, 2],
  ])("is an array of %i messages, with indentation %i", async (count, indentation) => {
    const messages = Array.from({ length: count }, (_, tick) => ({ result: { tick } }));
    const body = messages.map((message) => `${JSON.stringify(message, null, indentation)}\n`).join("");
    const { api } = await createClient("GET", 200, body, { fields });
    expect(await api.call()).toEqual(messages);
  });

  it("is typed as an array", async () => {
    const { catalog } = await createClient("GET", 200, "", { fields });
    expect(catalog.getOperations().get("call").results[0].schema.type).toBe("array");
  });
});
